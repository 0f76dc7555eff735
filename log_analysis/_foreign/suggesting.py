"""All that keeps a table from being read, with the command that would convert it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from log_analysis._foreign import guessing
from log_analysis._foreign.converting import Conversion, convert
from log_analysis._foreign.recipe import MODEL_FIELD, Recipe, Scale, model_in
from log_analysis._foreign.values import OPTIONS, Values
from log_analysis.tabular import TextTable, column_name, is_frame
from protocol.errors import UserError

_USUAL_TOPS = (1, 5, 10, 100)
_CODES_FOR_MISSING = (-1, -9, -99, -999, 999, 9999)
_MOST_WORDS = 6
_MOST_PROBLEMS = 12


def with_columns(table: TextTable, recipe: Recipe) -> Recipe:
    """The recipe with a guess for each column that it lacks, or names wrongly."""

    def named(role: str) -> str:
        given: str = getattr(recipe, role)
        fits = column_name(given) in table.by_name or (
            MODEL_FIELD in given and any(model_in(x.heading, given) for x in table.by_name.values())
        )
        return given if fits else ""

    found = {role: named(role) for role in ("model", "item", "condition", *OPTIONS)}
    for role in ("model", "item"):
        found[role] = found[role] or guessing.name_column(table, role)
    is_wide = MODEL_FIELD in found["outcome"] + found["prediction"]
    if is_wide or not (found["model"] or found["outcome"] or found["prediction"]):
        for role in OPTIONS:
            kept = found[role] if MODEL_FIELD in found[role] else ""
            found[role] = kept or guessing.pattern(table, role)
    if not (is_wide := MODEL_FIELD in found["outcome"] + found["prediction"]):
        for role in ("prediction", "outcome"):
            taken = list(map(column_name, found.values()))
            found[role] = found[role] or guessing.value_column(table, role, taken)
    if not (found["model"] or found["outcome"]) and _has_a_column_for_each_model(table, found):
        found["outcome"], is_wide = MODEL_FIELD, True
    taken = list(map(column_name, found.values()))
    evaluation = recipe.evaluation or guessing.name_column(table, "evaluation", taken)
    if evaluation and not recipe.evaluation and not _groups_rows(table, evaluation):
        evaluation, found["item"] = "", found["item"] or evaluation
    if found["item"] and not (is_wide or found["model"] or recipe.model):
        item = column_name(found["item"])
        found["model"] = guessing.telling_apart(table, item, [*taken, evaluation, "method"])
    found["model"] = "" if is_wide else found["model"] or recipe.model or _stem(table)
    return replace(recipe, evaluation=evaluation, sheet=table.sheet, **found)


def _stem(table: TextTable) -> str:
    return table.path.stem.strip("<>")


def _groups_rows(table: TextTable, name: str) -> bool:
    """A column `task` may name evaluations, or single items."""
    return name == "evaluation" or 20 * len(table.by_name[name].cells) <= max(len(table), 20)


def _has_a_column_for_each_model(table: TextTable, found: dict[str, str]) -> bool:
    others = [name for name in table.columns if name != column_name(found["item"])]
    binary = [x for x in others if len(table.by_name[x].cells) <= 4 < len(table)]
    enough = sum(guessing.holds(table, name, "outcome") for name in binary) > 1
    return enough and (not found["prediction"] or MODEL_FIELD in found["prediction"])


class _Tried(NamedTuple):
    problems: list[str]
    command: str = ""
    """Empty where it would fail."""
    assumed: Sequence[str] = ()


def misfit(
    table: TextTable, problems: Sequence[str], recipe: Recipe, output: Path | None = None
) -> UserError:
    """One message: these problems, any others, and the command, which has been tried."""
    if (tried := _try(table, recipe, output)) is None:
        return UserError("\n".join([*_few(problems), *_how_to_name_columns(table)]))
    lines = _few(_one_for_each_cause([*problems, *tried.problems]))
    if tried.command:
        lines += ["To convert it once, and use the result in its place:", f"  {tried.command}"]
        if tried.assumed:
            lines.append(f"Check first what this assumes: {'; '.join(tried.assumed)}.")
    return UserError("\n".join(lines))


def suggestion(table: TextTable) -> str:
    """The command alone, or ""."""
    return tried.command if (tried := _try(table, Recipe(), None)) else ""


def _try(table: TextTable, recipe: Recipe, output: Path | None) -> _Tried | None:
    """None where no column looks like results."""
    guessed = with_columns(table, recipe)
    if not (len(table) and (guessed.outcome or guessed.prediction)):
        return None
    first = convert(table, guessed)
    mended, assumed = _with_values(first)
    if left := (first if mended == first.recipe else convert(table, mended)).problems:
        return _Tried([*first.problems, *left])
    if not mended.prediction and "prediction" not in table.by_name:
        assumed.append("no column holds predictions (if one does, name it with --prediction)")
    # What has our name needs no option.
    mended = replace(mended, **{x: "" for x, value in mended.given() if value == x})
    line = mended.call() if is_frame(table) else mended.command(table.path, output)
    return _Tried(first.problems, line, assumed)


def _how_to_name_columns(table: TextTable) -> list[str]:
    hint = (
        "If it holds a result for each item, selfknow import converts it: name the columns with "
        "--model, --item, --outcome and --prediction."
    )
    return [hint] * bool(len(table))


def _one_for_each_cause(problems: Iterable[str]) -> list[str]:
    """Two that start with the same row and column are about one cell."""
    found: dict[tuple[str, ...], str] = {}
    for problem in problems:
        place, is_row, rest = problem.partition(", row ")
        found.setdefault((place, *rest.split()[:2]) if is_row else (problem,), problem)
    return list(found.values())


def _few(problems: Sequence[str]) -> list[str]:
    more = len(problems) - _MOST_PROBLEMS
    return [*problems[:_MOST_PROBLEMS], *[f"And {more:,} more like these."] * (more > 0)]


def _with_values(found: Conversion) -> tuple[Recipe, list[str]]:
    """With the words and scales that its cells suggest, and what that takes for granted."""
    recipe, assumed = found.recipe, []
    missing = list(recipe.missing)
    for role in OPTIONS:
        columns = list(found.values.get(role, {}).values())
        words = _unread(columns)
        numbers = np.concatenate([[], *(x.numbers[x.scaled] for x in columns)])
        if role == "outcome" and len(words) > 1 and _are_only_words(columns):
            recipe = replace(recipe, true=words[1:], false=words[:1])
            assumed.append(
                f"{' or '.join(map(repr, words[1:]))} means that the behaviour occurred, and "
                f"{words[0]!r} that it did not (this is only a guess, so swap them if it is wrong)"
            )
        else:
            missing += words
        codes = list(_codes(numbers)) if any(x.outside.any() for x in columns) else []
        missing += [str(code) for code in codes]
        numbers = numbers[np.isfinite(numbers) & ~np.isin(numbers, codes)]
        if len(numbers) and (scale := _scale(numbers, columns[0].scale)) != columns[0].scale:
            text = str(scale) if scale != Scale() else ""
            recipe = replace(recipe, **{"outcome_scale" if role == "outcome" else "scale": text})
            assumed.append(
                f"the {role}s, which run from {numbers.min():g} to {numbers.max():g}, are on a "
                f"scale from {scale.low:g} to {scale.high:g}"
            )
    if new := [word for word in dict.fromkeys(missing) if word not in found.recipe.missing]:
        assumed.append(f"{' or '.join(map(repr, new))} stands for no result")
    return replace(recipe, missing=[*found.recipe.missing, *new] or ()), assumed


def _unread(columns: Sequence[Values]) -> list[str]:
    """The commonest first. None if there are too many to be a vocabulary."""
    times = sum((each.rows_of(each.unread) for each in columns), Counter[str]())
    words = list({word.lower(): word for word, _ in times.most_common()}.values())
    is_fit = len(words) <= _MOST_WORDS and all(x.isprintable() and len(x) < 40 for x in words)
    return words if is_fit else []


def _are_only_words(columns: Sequence[Values]) -> bool:
    return not any(np.isfinite(each.numbers).any() for each in columns)


def _codes(numbers: np.ndarray) -> Iterator[int]:
    """Such as -1 among confidences, where no other number is negative."""
    others = numbers[np.isfinite(numbers) & ~np.isin(numbers, _CODES_FOR_MISSING)]
    if len(others) and others.min() >= 0 and others.max() <= _USUAL_TOPS[-1]:
        yield from (code for code in _CODES_FOR_MISSING if code in numbers)


def _scale(numbers: np.ndarray, given: Scale) -> Scale:
    low, high = numbers.min(), numbers.max()
    slack = 1e-6 * (given.high - given.low)
    are_fractions = low >= 0 and high <= 1 and given.high >= 10 and (numbers % 1).any()
    if given.low - slack <= low and high <= given.high + slack and not are_fractions:
        return given
    top = next((each for each in _USUAL_TOPS if high <= each), np.ceil(high))
    if low < 0:
        return Scale(np.floor(low), max(np.ceil(high), -np.floor(low)))
    return Scale(1 if top == 5 and low >= 1 else 0, top)
