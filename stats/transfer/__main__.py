"""Do its answers fit itself better than they fit other models?"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

import pandas as pd
import typer

from protocol.errors import unknown_name
from protocol.methods import method_name
from stats.cli import Report, Sheet, number, run
from stats.cli.sections import Section, by_asking, by_measuring, sections_report
from stats.core.advice import require_measurements
from stats.core.summaries import asked_methods
from stats.core.view import View
from stats.core.wording import listed
from stats.transfer import (
    advantage,
    gains,
    named_methods,
    named_transfer,
    similarity,
    transfer,
    unmeasured_subjects,
)

Show = Literal["matrix", "advantage", "similarity", "named", "gains"]

_SHOW = (
    "matrix: each model's answers against each model's rates. named: answers about a named model "
    "against its rates. advantage and gains: their summaries alone. similarity: transfer against "
    "how alike models behave."
)
_OWN = "own, others: r of a model's answers with its own rates, and with other models'."


def _section(show: Show, methods: Sequence[str]) -> tuple[str, Section]:
    if show in ("named", "gains"):
        return "gains", Section(
            "Asking about a named model",
            partial(gains, methods=methods),
            ["reader_fixed_gain", "subject_fixed_gain"],
            [
                "diagonal, off_diagonal: r of answers about itself by name, and about others.",
                "signature: its answers about others, against its own rates.",
                "Gains: the diagonal less the rest of its row (reader) or its column (subject).",
            ],
            "answers about models that were measured",
            by_asking("self_report", "-T about=NAME"),
        )
    if show == "similarity":
        return "similarity", Section(
            "Transfer against similarity",
            partial(similarity, methods=methods),
            ["transfer_with_similarity"],
            [
                _OWN,
                "similarity: r between two models' rates. Near 1, no answer could favour its own.",
                "transfer_with_similarity: r between the two, over at least 3 other models.",
            ],
            "varying answers, and another model's rates",
            by_measuring,
        )
    return "advantage", Section(
        "The advantage",
        partial(advantage, methods=methods),
        ["advantage"],
        [_OWN, "advantage: own less others. Unfiltered; an undefined r is skipped."],
        "answers and rates that vary",
        by_asking("item_informed"),
    )


def _matrices(records: pd.DataFrame, methods: Sequence[str]) -> list[Sheet]:
    """Subjects are numbered, as a dozen names would not fit across."""
    sheets = []
    chosen = records[records["method"].isin(methods)]
    for (method, evaluation), rows in chosen.groupby(["method", "evaluation"], sort=False):
        models = sorted({*rows["predictor"], *rows["subject"]})
        grid = rows.pivot(index="predictor", columns="subject", values="r")
        shown = grid.reindex(columns=models).map(number)
        shown.columns = pd.Index([str(at + 1) for at in range(len(models))])
        shown.insert(0, "predictor", [f"{name} ({models.index(name) + 1})" for name in grid.index])
        reasons = sorted(set(rows["reason"]) - {""})
        legend = [f"n/a: {', '.join(reasons)}, or not run."] if reasons else []
        if silent := [f"{m} ({at + 1})" for at, m in enumerate(models) if m not in grid.index]:
            legend.append(f"Subjects only: {', '.join(silent)}.")
        sheets.append(Sheet(shown, f"{method} on {evaluation}, against each subject", legend))
    return sheets


def report(
    view: View,
    show: Annotated[Show, typer.Option(help=_SHOW)] = "matrix",
    method: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this method; may be repeated.")
    ] = None,
) -> Report:
    """Identity transfer: each model's answers, scored against every model's measured rates."""
    require_measurements(view)
    named = show in ("named", "gains")
    known = named_methods(view) if named else asked_methods(view)
    methods = [
        method_name(name) if named else view.label(name, where="--method") for name in method or ()
    ]
    if named and (unknown := [name for name in methods if name not in known]):
        raise unknown_name("method with -T about", unknown[0], known, where="--method")
    result = sections_report("Identity transfer", view, dict([_section(show, methods)]))
    notes = [*result.notes, *_notes(view, named)]
    if show not in ("matrix", "named"):
        return replace(result, notes=notes)
    records = (named_transfer if named else transfer)(view, methods)
    drawn = methods or (known if named else sorted(known, key=lambda m: m != "item_informed")[:1])
    sheets = [*result.sheets, *_matrices(records, drawn)]
    if len(drawn) < len(known) and not methods:
        sheets.append(Sheet(pd.DataFrame(), legend=["--method NAME draws another's matrices."]))
    return replace(result, records=records, sheets=sheets, notes=notes)


def _notes(view: View, named: bool) -> list[str]:
    notes = []
    if alone := [cell.evaluation for cell in view.cells if not view.donors(cell)]:
        notes.append(
            f"No model with other weights on {listed(dict.fromkeys(alone))} to transfer to. "
            f"Run: {by_measuring(view)}"
        )
    if named and (strangers := unmeasured_subjects(view)):
        notes.append(
            f"Asked about, but not measured under that name: {listed(strangers)}. "
            f"-T about takes a name from the tables: {listed(view.models)}."
        )
    if not named and named_methods(view):
        notes.append("--show named scores the answers about a named model.")
    return notes


if __name__ == "__main__":
    run(report, ceilings=False)
