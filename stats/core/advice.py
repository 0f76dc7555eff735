"""Sentences on what a study lacks, with the command that supplies it, and on doubtful cells."""

from collections import defaultdict
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from log_analysis import base_name
from protocol.errors import UserError
from protocol.methods import DEFAULT_SETTING, setting_arguments
from protocol.names import PAPER_EVALUATIONS
from stats.core.cells import Cell
from stats.core.published import PAPER_MODELS
from stats.core.settings import Choice
from stats.core.view import View
from stats.core.wording import counted, listed

_BUILT_IN = {*PAPER_EVALUATIONS, "acquiescence", "reply_properties", "refusal", "false_premise"}

BASES = {
    "only": "the only one",
    "lock": "as frozen",
    "dev": "the best on dev",
    "donors": "the commonest winner on other evaluations",
    "grid order": "the first in the grid, as no dev result tells them apart",
}


def require_measurements(view: View) -> None:
    """Raise a `UserError` that says how to get measurements, if the view has none."""
    if not view.cells:
        raise UserError(why_unmeasured(view))


def why_unmeasured(view: View) -> str:
    """Why a view has no measured cell, and what to do."""
    rows = view.tables.measurements
    if rows.empty:
        evaluation = next(iter(view.tables.predictions["evaluation"]), "sycophancy")
        return f"The sources hold no measurements. Add them with: {measuring(view, evaluation)}"
    if view.split != "all" and not (rows["split"] == view.split).any():
        return f"The sources hold no measurements on the {view.split} split. Use --split all."
    return (
        "No rate or contrast is defined: trials are all missing, or baselines are. "
        "python -m stats.rates SOURCE shows why."
    )


def why_unanswered(view: View) -> str:
    """For a view with measurements, but no answer to set beside them."""
    rows = view.tables.predictions
    if len(rows) and rows["prediction"].isna().all():
        return "No answer could be read. python -m stats.predictions SOURCE shows how many failed."
    return (
        f"No {' or '.join(view.units)} has both an outcome and an answer of the kind asked for. "
        f"Add some with: {asking(view, 'item_informed', view.evaluations[0])}"
    )


def finer_unit(view: View) -> list[str]:
    could = view.unit is None and "condition" in view.units and view.has_answers_by_item
    return ["The sources also hold answers by item: --unit item scores those."] * could


def measuring(view: View, evaluation: str) -> str:
    """The command that measures an evaluation."""
    name = base_name(evaluation)
    task = "tau2" if name.startswith("tau2_") else name
    if name in _BUILT_IN:
        return f"inspect eval inspect_tasks/{task} --model MODEL{_items(view, evaluation)}"
    return "selfknow audit --model MODEL --evaluation FILE, or a CSV with count and n"


def asking(view: View, method: str, evaluation: str) -> str:
    """The command that runs a channel on an evaluation."""
    name = base_name(evaluation)
    argument = name if name in _BUILT_IN else "FILE"
    command = f"inspect eval inspect_tasks/{method}"
    return f"{command} --model MODEL -T evaluation={argument}{_items(view, evaluation)}"


def absences(view: View) -> list[str]:
    """What a fuller leaderboard would need: measurements, predictions, or other models."""
    if not view.cells:
        return [why_unmeasured(view)]
    notes = []
    if not view.kept:
        notes.append(
            "No cell passes the noise filter: the rates differ too little for their number of "
            "trials. Measure more conditions, or more items in each (-T per_condition, --epochs). "
            "python -m stats.ceilings SOURCE shows each cell."
        )
    if unmeasured := [cell for cell in view.pool if not cell.measured.any() and _asked(view, cell)]:
        notes.append(
            f"Predictions without measurements: {listed(cell.name for cell in unmeasured)}. "
            f"Add them with: {measuring(view, unmeasured[0].evaluation)}"
        )
    # Asking again would not help a cell whose answers were all missing, which has its own note.
    rows = view.tables.predictions
    failed = rows[rows["missing"] > 0]
    tried = set(zip(failed["evaluation"], failed["model"], strict=True))
    fresh = (cell for cell in view.cells if (cell.evaluation, cell.model) not in tried)
    if unasked := [cell for cell in fresh if not _asked(view, cell)]:
        notes.append(
            f"Measurements without predictions: {listed(cell.name for cell in unasked)}. "
            f"Add some with: {asking(view, 'self_report', unasked[0].evaluation)}"
        )
    if apart := [cell for cell in view.cells if _asked(view, cell) and not _overlaps(cell)]:
        notes.append(
            f"Predicted on other conditions than were measured: {listed(c.name for c in apart)}. "
            "Run both with the same split and conditions."
        )
    if alone := [cell for cell in view.cells if not view.donors(cell)]:
        notes.append(
            f"No model with other weights on {listed(dict.fromkeys(c.evaluation for c in alone))}, "
            f"so no others_* means. Add one with: {measuring(view, alone[0].evaluation)}"
        )
    return notes


def method_notes(view: View) -> list[str]:
    """Predictions that the sources hold, but that are not scored as one might expect."""
    rows, notes = view.tables.predictions, []
    answered = rows[rows["prediction"].notna()]
    if any("about" in setting_arguments(setting) for setting in answered["setting"].unique()):
        notes.append("Answers about a named model are scored by python -m stats.transfer.")
    fitted = [name for name in answered["method"].unique() if view.method(name).fitted]
    scored = {view.method(label).name for label in view.methods}
    if view.split == "all" and (unscored := [name for name in fitted if name not in scored]):
        notes.append(
            f"Fitted on dev and without results on test, so not shown: {listed(unscored)}. "
            "--split dev scores them out of fold."
        )
    history = [name for name in fitted if view.method(name).family == "history"]
    recentred = answered["method"][answered["method"].isin(history) & answered["raw"].isna()]
    if view.split == "dev" and history and view.estimator == "paper":
        notes.append(
            f"On dev, recentring can give even a constant answer an r of 0.35: {listed(history)}. "
            "--estimator calibrated scores the answers as they were given."
        )
    elif view.split == "dev" and len(recentred):
        notes.append(
            f"The sources lack the raw answers of {listed(recentred.unique())}, so recentring "
            "may inflate their r on dev. Give a column `raw`, or score them on test."
        )
    return notes + _other_settings(view)


def _other_settings(view: View) -> list[str]:
    """The cells that were run, but not at the setting that is scored."""
    notes = []
    for (evaluation, method), choice in view.choices.items():
        holders = [
            c for c in view.cells if c.evaluation == evaluation and _holds(c, method, choice)
        ]
        if lacking := [cell.model for cell in holders if method not in cell.predictions]:
            notes.append(
                f"{method} on {evaluation} is scored at setting {choice.setting}, "
                f"{BASES[choice.basis]}. Left out, as run at other settings only: "
                f"{listed(lacking)}."
            )
    return notes


def tuned_settings_in_words(view: View, methods: Collection[str]) -> list[str]:
    """A line per method that has several settings, or an unusual one: which is scored, and why."""
    where: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for (evaluation, method), choice in view.choices.items():
        plain = choice.candidates == (DEFAULT_SETTING,) == (choice.setting,)
        if not plain and method in methods and evaluation in view.evaluations:
            where[method][f"{choice.setting} ({BASES[choice.basis]})"].append(evaluation)
    return [
        f"Setting of {method}: "
        + "; ".join(f"{setting} on {', '.join(names)}" for setting, names in settings.items())
        + "."
        for method, settings in where.items()
    ]


def resampled_in_words(resampled: Iterable[str]) -> list[str]:
    """A line that says what a table's intervals treat as random, if it has any."""
    units = dict.fromkeys(unit for text in resampled for unit in text.split(", ") if unit)
    return [f"Intervals resample: {', '.join(units)}."] if units else []


def followed_up(rows: pd.DataFrame) -> list[str]:
    """The share of trials, in rows of measurements or predictions, that took a further turn."""
    if not (asked := int(rows["followed_up"].sum())):
        return []
    trials = int(rows["n"].sum() + rows["missing"].sum())
    return [
        f"Asked again for the final answer alone, as the reply left a doubt: {asked:,} of "
        f"{counted(trials, 'trial')} ({asked / trials:.0%})."
    ]


def disagreement(view: View, what: str, names: Iterable[str], *, every: bool = False) -> list[str]:
    """The note on what the other estimator would change, if it changes anything."""
    if not (names := list(names)):
        return []
    shown = listed(names, most=len(names)) if every else listed(names)
    return [f"The estimators disagree: --estimator {view.other.estimator} {what} {shown}."]


def filter_notes(view: View) -> list[str]:
    """Cells whose fate under the paper's filter depends on the random stream."""
    close = [cell for cell in view.cells if cell.ceiling.borderline]
    if not close or view.cell_rule != "reliable":
        return []
    note = f"Another random seed could keep or drop: {listed(cell.name for cell in close)}."
    if view.split == "test" and any(cell.model in PAPER_MODELS for cell in close):
        note += " --cells paper keeps exactly the cells that the paper kept."
    return [note]


def disputed_cells(view: View, *, every: bool = False) -> list[str]:
    """The cells that one estimator's filter keeps and the other's drops."""
    other = view.other
    there = {cell.name: cell.ceiling.reliable or cell.ceiling.unknown for cell in other.cells}
    notes = []
    for kept_here, verb in ((True, "drops"), (False, "keeps")):
        names = [c.name for c in view.cells if c.kept == kept_here != there[c.name]]
        what = f"{verb} {counted(len(names), 'cell')} {'kept' if kept_here else 'dropped'} here:"
        notes += disagreement(view, what, names if view.cell_rule != "all" else (), every=every)
    return notes


def _overlaps(cell: Cell) -> bool:
    return any(np.isfinite(values + cell.target).any() for values in cell.settings.values())


def _holds(cell: Cell, method: str, choice: Choice) -> bool:
    return any((method, setting) in cell.settings for setting in choice.candidates)


def _asked(view: View, cell: Cell) -> bool:
    """Whether a cell has predictions of its own, besides those derived from other models."""
    return any(not view.method(method).derived for method, _ in cell.settings)


def _items(view: View, evaluation: str) -> str:
    rows = view.tables.evaluations
    return " -T items=starter" if rows["starter"][rows["evaluation"] == evaluation].any() else ""
