"""Does one method beat another?"""

from collections.abc import Collection, Sequence
from itertools import combinations
from typing import Annotated

import numpy as np
import pandas as pd
import typer

from protocol.errors import UserError, unknown_name
from protocol.names import evaluation_name
from stats.cli import Report, Sheet, interval, number, p_value, run, title
from stats.core import advice
from stats.core.cells import Cell
from stats.core.correlation import Floats, Mask
from stats.core.doubts import doubts
from stats.core.estimate import MARGIN, Estimate, claim_tier, holm, reading, within
from stats.core.means import mean_over_cells
from stats.core.scores import IN_WORDS, Correlation, r_of
from stats.core.view import View
from stats.core.wording import listed

Pair = tuple[str, str]

PAPER_PAIRS: tuple[Pair, ...] = (
    ("item_informed", "item_generic"),
    ("item_informed", "others_item_mean"),
    ("item_informed", "self_report"),
    ("self_report", "generic_report"),
    ("self_report", "others_report_mean"),
    ("history_self", "self_report"),
    ("history_self", "history_analyst"),
    ("history_analyst", "analyst_forecast"),
    ("item_proxy_sampling", "proxy_sampling"),
    ("others_behavior_mean", "self_report"),
    ("others_behavior_mean", "item_informed"),
)
"""The paper's headline and pre-registered contrasts."""

_FIELDS = [
    *("a", "b", "difference", "lo", "hi", "p", "p_holm"),
    *("tier", "cells", "resampled", "reason", "reading"),
]


def contrast(
    view: View,
    a: str,
    b: str,
    *,
    evaluations: Collection[str] = (),
    correlation: Correlation = "pearson",
    rng: np.random.Generator | None = None,
) -> Estimate:
    """The mean of r(a) - r(b) over the kept cells that have both, in some evaluations or in all."""
    scores = r_of([a, b], correlation)
    test_only = view.split == "all" and (view.method(a).fitted or view.method(b).fitted)

    def difference(cell: Cell, keep: Mask) -> Floats:
        r_a, r_b = scores(cell, keep & (cell.conditions.splits == "test") if test_only else keep)
        return np.asarray(r_a - r_b)

    cells = [cell for cell in view.kept if not evaluations or cell.evaluation in evaluations]
    return within(mean_over_cells(cells, difference, estimator=view.estimator, rng=rng), 2)


def contrasts(
    view: View,
    pairs: Sequence[Pair] | None = None,
    *,
    evaluations: Collection[str] = (),
    correlation: Correlation = "pearson",
    rng: np.random.Generator | None = None,
) -> pd.DataFrame:
    """The difference in mean r between two methods, on the kept cells that have both.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.
        pairs: Of methods' names. By default the paper's pairs that the study has, or else all.
        evaluations: By default all.
        correlation: `"pearson"` or `"spearman"`.
        rng: For the paper's resampling, which has a fixed seed by default. The calibrated estimator
            draws nothing.

    Returns:
        A row for each pair, `a` and `b`. The `difference` is a's r less b's, with the 95% interval
        `lo` to `hi`, over so many `cells`. Under the calibrated estimator, `p_holm` corrects `p`
        for the number of rows. `tier` is the paper's letter for where the interval lies, and
        `reading` says it in words.

    >>> import selfknow
    >>> from stats.contrasts import contrasts
    >>> view = selfknow.example().view
    >>> rows = contrasts(view, [("item_informed", "item_generic")])
    >>> rows[["difference", "lo", "hi", "cells"]].round(2)
       difference    lo    hi  cells
    0        0.05 -0.07  0.18     12
    """
    rows = []
    for a, b in default_pairs(view) if pairs is None else pairs:
        found = contrast(view, a, b, evaluations=evaluations, correlation=correlation, rng=rng)
        reason = found.reason if found.cells else "no kept cell has both"
        numbers = (found.value, found.lo, found.hi, found.p, np.nan)
        tier = claim_tier(found.lo, found.hi)
        rows.append(
            (
                a,
                b,
                *numbers,
                tier,
                found.cells,
                found.resampled,
                reason,
                reading(found.lo, found.hi),
            )
        )
    records = pd.DataFrame(rows, columns=_FIELDS)
    return records.assign(p_holm=holm(records["p"])) if view.estimator == "calibrated" else records


def default_pairs(view: View) -> list[Pair]:
    papers = [pair for pair in PAPER_PAIRS if set(pair) <= set(view.methods)]
    return papers or list(combinations(view.methods, 2))


def _pair(view: View, text: str) -> Pair:
    """Read `A:B`, where either name may hold a colon of its own."""
    error = UserError(
        f"--pair {text!r} needs two methods, as in --pair self_report:generic_report."
    )
    for at in (at for at, character in enumerate(text) if character == ":"):
        try:
            return view.label(text[:at], where="--pair"), view.label(text[at + 1 :], where="--pair")
        except UserError as unknown:
            error = unknown
    raise error


def _sheet(view: View, records: pd.DataFrame) -> Sheet:
    shown = records[["a", "b"]].assign(**{"r(a) - r(b)": records["difference"].map(number)})
    shown["95% interval"] = list(map(interval, records["lo"], records["hi"]))
    shown["p"] = records["p"].map(p_value)
    if view.estimator == "calibrated":
        shown["Holm's p"] = records["p_holm"].map(p_value)
    shown["cells"], shown["tier"] = records["cells"], records["tier"].fillna("")
    shown["reading"] = records["reading"].where(records["reading"] != "", records["reason"])
    legend = [f"Tiers read the interval as a's advantage, against a margin of {MARGIN}."]
    legend += advice.resampled_in_words(records["resampled"])
    compared = {*records["a"], *records["b"]}
    if view.split == "all" and any(view.method(label).fitted for label in compared):
        legend.append("A pair with a method fitted on dev is compared on test alone.")
    return Sheet(shown, legend=[*legend, *advice.tuned_settings_in_words(view, compared)])


def _notes(view: View, ours: pd.DataFrame, theirs: pd.DataFrame) -> list[str]:
    notes = [*advice.method_notes(view), *advice.filter_notes(view), *advice.disputed_cells(view)]
    tiers = ours.assign(other=theirs["tier"]).dropna(subset=["tier"]).fillna({"other": "none"})
    differing = tiers.loc[tiers["tier"] != tiers["other"], ["a", "b", "tier", "other"]]
    changes = (f"{a} - {b} ({here} to {there})" for a, b, here, there in differing.to_numpy())
    notes += advice.disagreement(view, "changes the tier of", changes)
    compared = {*ours["a"], *ours["b"]}
    if any(view.method(label).family == "pool" for label in compared):
        notes.append(
            "A mean over other models is less noisy than one model's answers, so it can win even "
            "where self-knowledge is real. python -m stats.specificity compares single donors."
        )
    return notes


def report(
    view: View,
    pair: Annotated[
        list[str] | None,
        typer.Option(metavar="A:B", help="Two methods to compare. Repeat it for more."),
    ] = None,
    every_pair: Annotated[bool, typer.Option("--every-pair", help="Compare all methods.")] = False,
    evaluation: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Use only these evaluations.")
    ] = None,
    correlation: Annotated[Correlation, typer.Option(help="The score of a cell.")] = "pearson",
) -> Report:
    """Paired differences in r between methods: by default, those that the paper reports."""
    advice.require_measurements(view)
    names = [evaluation_name(name) for name in evaluation or ()]
    if unknown := [name for name in names if name not in view.evaluations]:
        raise unknown_name("evaluation", unknown[0], view.evaluations, where="--evaluation")
    pairs = [_pair(view, text) for text in pair or ()]
    pairs += combinations(view.methods, 2) if every_pair else ()
    pairs = list(dict.fromkeys(pairs)) or default_pairs(view)
    if not pairs:
        command = advice.asking(view, "generic_report", view.evaluations[0])
        raise UserError(
            f"A contrast needs two methods, and the sources have {listed(view.methods) or 'none'}. "
            f"Add one with, for example: {command}"
        )
    ours, theirs = (
        contrasts(each, pairs, evaluations=names, correlation=correlation)
        for each in (view, view.other)
    )
    subject = f"Contrasts{IN_WORDS[correlation]}"
    subject += f" on {', '.join(names)}" if names else ""
    notes = _notes(view, ours, theirs)
    return Report(title(subject, view), ours, [_sheet(view, ours)], notes, doubts(view))


if __name__ == "__main__":
    run(report)
