"""What a table holds, by its columns, and what to say of one that does not fit."""

from collections.abc import Sequence

from log_analysis import tables as schema
from log_analysis._foreign.converting import convert
from log_analysis._foreign.guessing import value_column
from log_analysis._foreign.recipe import Recipe
from log_analysis._foreign.suggesting import misfit, suggestion, with_columns
from log_analysis._foreign.values import OPTIONS
from log_analysis.tabular import TextTable
from protocol.errors import UserError

_SHAPES = (
    "is not a table of measurements (columns evaluation, model, condition, count, n), predictions "
    "(evaluation, model, method, condition, prediction), items (evaluation, model, item, outcome, "
    "prediction), models (model, weights) or splits (evaluation, unit, split)"
)


def kinds_in(text: TextTable) -> list[str]:
    """None unless it has every column that they need."""
    needs = _needs(text)
    return list(needs) if all(name in text.by_name for x in needs.values() for name in x) else []


def _needs(text: TextTable) -> dict[str, Sequence[str]]:
    """The kinds that its columns point to, and the columns that each must have."""
    columns = set(text.columns)
    if {"evaluation", "unit", "split"} <= columns and "model" not in columns:
        return {"splits": ()}
    by_item = "item" in columns or ("outcome" in columns and "condition" not in columns)
    unit = "item" if by_item else "condition"
    if unit not in columns and "model" in columns and columns.isdisjoint(["evaluation", *OPTIONS]):
        return {"models": ()} if len(columns & set(schema.MODELS)) > 1 else {}
    needs: dict[str, Sequence[str]] = {}
    if "prediction" in columns and columns & {unit, "method", "outcome"}:
        needs["predictions"] = ("evaluation", "model", *["method"] * (unit == "condition"), unit)
    of_items = by_item and "outcome" in columns and columns & {"item", "model"}
    if of_items or {"count", "n"} <= columns or (unit in columns and columns & {"count", "rate"}):
        needs["measurements"] = ("evaluation", "model", unit)
    return {**needs, "models": (), "evaluations": ()} if needs else {}


def is_meant_for_us(text: TextTable) -> bool:
    return bool(_needs(text))


def holds_results(text: TextTable) -> bool:
    """Whether it seems to have outcomes, in whatever shape."""
    return bool(len(text) and with_columns(text, Recipe()).outcome)


def not_ours(text: TextTable) -> UserError:
    """The error for a table without our columns."""
    if not text.columns:
        return UserError(f"{text.place} is empty. Check that it is the right file.")
    needed = dict.fromkeys(name for names in _needs(text).values() for name in names)
    by_item = _is_by_item(text) and (holds_results(text) or "item" in needed)
    if by_item and not needed:
        needed = dict.fromkeys(["evaluation", "model", "item", "outcome"])
    absent = " or ".join(", ".join(x for x in needed if x not in text.by_name).rsplit(", ", 1))
    cause = f": no column named {absent}" if absent else f" {_SHAPES}"
    problem = f"{text.place}{cause}. Its header holds: {text.header_in_words()}."
    if needed and not by_item:
        return UserError(f"{problem} Add a header row that names {', '.join(needed)}.")
    return misfit(text, [problem], Recipe())


def passed_over(text: TextTable) -> str:
    """The same as a note, for a file that was only found in a folder."""
    cause = str(not_ours(text)).partition("\n")[0]
    line = suggestion(text) if _is_by_item(text) else ""
    return f"Passed over {cause}" + f" To convert it: {line}" * bool(line)


def faulty(text: TextTable, problems: Sequence[str]) -> UserError:
    """The error for a table with our columns, whose cells `selfknow import` may be able to read."""
    problems = list(dict.fromkeys(problems))
    if "item" in text.by_name and _is_by_item(text):
        tried = convert(text, Recipe())
        if tried.problems or len(tried.table) < len(text):
            return misfit(text, problems, Recipe())
    return UserError("\n".join(problems))


def unread_columns(text: TextTable) -> list[str]:
    """A note on outcomes or predictions that stand under another name beside our columns."""
    if "item" not in text.by_name or not _is_by_item(text):
        return []
    ours = [*schema.MEASUREMENTS, *schema.PREDICTIONS, *OPTIONS]
    found = {role: value_column(text, role, ours) for role in OPTIONS if role not in text.by_name}
    return [
        f"{text.place}: {name} is not read, as only a column named {role} is. To have it read: "
        + suggestion(text)
        for role, name in found.items()
        if name and suggestion(text)
    ]


def _is_by_item(text: TextTable) -> bool:
    """Whether each row could be one trial, which is what `selfknow import` takes."""
    of_conditions = "condition" in text.by_name and "item" not in text.by_name
    is_stated = of_conditions and "prediction" in text.by_name and "outcome" not in text.by_name
    return not is_stated and text.by_name.keys().isdisjoint(["n", "count", "rate", "gives_rate"])
