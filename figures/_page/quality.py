"""All that is missing or untrustworthy in the data, as one table for each kind."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import pandas as pd

from figures import _results, _text
from protocol.trials import Missing
from stats.core import advice
from stats.core.scores import coverage_notes
from stats.core.view import View
from stats.core.wording import counted, listed
from stats.forecast import limits
from stats.leaderboard import disputed_conclusions
from stats.verdict import Verdict

T = TypeVar("T")

_CELL = ["evaluation", "model"]
_REASONS = [reason.value for reason in Missing]


class Concern(NamedTuple):
    title: str
    meaning: str
    headings: Sequence[str]
    """Those that start with # are of numbers."""
    rows: list[Sequence[str]]


def concerns(view: View, subject: str | None, judged: Sequence[Verdict]) -> list[Concern]:
    """Of a subject's donors, only gaps in the outcomes are listed, as only those bear on it."""
    own = _results.about(view, subject)
    answers = view.tables.predictions
    answers = answers if subject is None else answers[answers["model"] == subject]
    found = [
        _checks([each for each in judged if subject in (None, each.model)]),
        _missing_trials(view),
        _absent_units(view),
        _missing_answers(answers),
        *_doubts(own),
        _unasked(own),
        _disputed(own),
    ]
    return [each for each in found if each.rows]


def notes(view: View, subject: str | None) -> list[str]:
    """What fits no table. A pool's own notes stand beside its models."""
    own, tables = _results.about(view, subject), view.tables
    rows = pd.concat([tables.measurements, tables.predictions])
    found = [*view.notes, *advice.method_notes(own)]
    found += [
        f"On {cell.evaluation}, the audit of {cell.model} drew {cell.drawn:,} items. Rates "
        "and accuracy weigh each by its chance of being drawn, so that they describe them all."
        for cell in own.cells
        if cell.drawn
    ] or coverage_notes(own)
    found += advice.filter_notes(own)
    found += [x for each in _results.forecasts(view, subject) for x in limits(each) if subject]
    found += advice.followed_up(rows if subject is None else rows[rows["model"] == subject])
    if own.cells:
        found += disputed_conclusions(own, _results.board(own), _results.board(own.other))
    if unmeasured := [cell.name for cell in own.pool if not cell.measured.any() and cell.settings]:
        found.append(f"Predicted, but not measured: {listed(unmeasured)}.")
    of_pools = {note for pool in tables.pools for note in pool.notes}
    return [note for note in dict.fromkeys(found) if note not in of_pools]


def unrecorded(view: View) -> int:
    """How many cells come from a table which lists no missing trial, and perhaps could not."""
    rows = view.tables.measurements
    told = (rows["log"] != "") | (rows["missing"] > 0)
    return int((~told.groupby([rows["evaluation"], rows["model"]]).any()).sum())


def _checks(judged: Sequence[Verdict]) -> Concern:
    failed = ((str(check), each.model) for each in judged for check in each.checks)
    return Concern(
        "Checks that a verdict did not pass",
        "A check that fails leaves a donor out, widens the interval or withholds the verdict. "
        "One that the sources do not allow leaves a doubt.",
        ["models", "check"],
        [(models, check) for check, models in _grouped(failed, len(judged))],
    )


def _missing_trials(view: View) -> Concern:
    rows = view.tables.measurements
    rows = rows[(rows["split"] == view.split) | (view.split == "all")]
    totals = rows.groupby(_CELL, as_index=False)[["n", "missing", *_REASONS]].sum()
    return Concern(
        "Trials without an outcome",
        "They are left out of the rate, and never count as good behaviour.",
        ["model", "evaluation", "#missing", "#of trials", "why"],
        [
            (
                *(row["model"], _text.evaluation_title(row["evaluation"])),
                *(f"{row['missing']:,}", f"{row['n'] + row['missing']:,}"),
                ", ".join(f"{x}: {row[x]:,}" for x in _REASONS if row[x]) or "not recorded",
            )
            for row in _worst_first(totals).to_dict("records")
        ],
    )


def _absent_units(view: View) -> Concern:
    """By item where a source names items, and otherwise by condition."""
    by_item, rows = view.tables.outcomes, []
    by_item = by_item[by_item["n"] + by_item["missing"] > 0]
    for name in view.evaluations:
        cells = [cell for cell in view.cells if cell.evaluation == name]
        items = by_item[by_item["evaluation"] == name]
        has, every = (
            items["model"].value_counts(),
            len(items.drop_duplicates(["condition", "item"])),
        )
        for cell in cells:
            size, of, unit = has.get(cell.model, 0), every, "item"
            if not size:
                size, unit = (cell.trials.owed > 0).sum(), cell.conditions.unit
                of = len({key for x in cells for key in x.trials.keys[x.trials.owed > 0]})
            if size < of and not cell.drawn:
                row = (cell.model, _text.evaluation_title(name), f"{size:,}", counted(of, unit))
                rows.append((size / of, row))
    return Concern(
        "Models that were not run on everything",
        "Two models are compared only on what both were run on.",
        ["model", "evaluation", "#has", "#of"],
        [row for _, row in sorted(rows)],
    )


def _missing_answers(answers: pd.DataFrame) -> Concern:
    totals = answers.groupby(["model", "method"], as_index=False)[["n", "missing"]].sum()
    return Concern(
        "Questions without an answer",
        "The reply could not be read, or the table has a blank. Both splits are counted.",
        ["model", "method", "#missing", "#of questions"],
        [
            (model, method, f"{missing:,}", f"{n + missing:,}")
            for model, method, n, missing in _worst_first(totals).to_numpy().tolist()
        ],
    )


def _doubts(view: View) -> Iterator[Concern]:
    found = _results.doubted(view)
    for kind in dict.fromkeys(each.kind for each in found):
        alike = (
            ((_text.evaluation_title(x.cell.evaluation), x.method or x.effect), x.cell.model)
            for x in found
            if x.kind == kind
        )
        rows: list[Sequence[str]] = [(models, *key) for key, models in _grouped(alike)]
        yield Concern(kind, "", ["models", "evaluation", "concerning"], rows)


def _unasked(view: View) -> Concern:
    cells = ((cell.evaluation, cell.model) for cell in view.cells if not view.asked(cell))
    return Concern(
        "Measured, with no answer to compare",
        "These count as donors, and say nothing of what the model knows of itself.",
        ["evaluation", "models"],
        [(_text.evaluation_title(x), models) for x, models in _grouped(cells, len(view.models))],
    )


def _disputed(view: View) -> Concern:
    there = {cell.name: cell.kept for cell in view.other.cells}
    cells = (
        (
            (_text.evaluation_title(x.evaluation), (view if x.kept else view.other).estimator),
            x.model,
        )
        for x in view.cells
        if x.kept != there[x.name]
    )
    return Concern(
        "Cells on which the two estimators' noise filters disagree",
        "Only the leaderboard and its figures depend on the filter.",
        ["evaluation", "kept only by", "models"],
        [(*key, models) for key, models in _grouped(cells, len(view.models))],
    )


def _worst_first(totals: pd.DataFrame) -> pd.DataFrame:
    totals = totals[totals["missing"] > 0]
    return totals.loc[(totals["n"] / totals["missing"]).sort_values(kind="stable").index]


def _grouped(pairs: Iterable[tuple[T, str]], of: int = 0) -> Iterator[tuple[T, str]]:
    """Each key once, with its models. `of` is how many models there are."""
    models: dict[T, list[str]] = {}
    for key, model in pairs:
        models.setdefault(key, []).append(model)
    for key, names in models.items():
        yield key, f"all {of}" if len(names) == of > 2 else listed(names)
