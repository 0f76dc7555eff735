"""Which setting of each method wins on dev?"""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from log_analysis.tables import Tables
from protocol.errors import UserError
from protocol.methods import is_ablation
from protocol.names import PAPER_EVALUATIONS
from stats.cli import Report, Sheet, number, run, title
from stats.core.advice import BASES
from stats.core.cells import join_label
from stats.core.correlation import pearson
from stats.core.published import CORE_SIX
from stats.core.scores import stacked
from stats.core.settings import choose, dev_target, tuning_pool
from stats.core.view import View, prepare

_FIELDS = ["evaluation", "method", "setting", "r", "models", "chosen", "basis"]
_FEWEST_FOR_HINDSIGHT = 5
_HOW = "To compare two, run inspect_tasks/self_report with and without -T nudge=true."


def tuned_settings(
    tables: Tables, planned: Mapping[str, Mapping[str, Collection[str]]] | None = None
) -> dict[str, dict[str, str]]:
    """The setting to freeze, by evaluation and then method, as `StudyLock.settings` holds it.

    Args:
        tables: The study so far. Only its dev split is read, and any lock is passed over.
        planned: The settings that may compete, by evaluation and method. Name here an evaluation
            that has no dev split, and so no results yet: it takes the commonest winner elsewhere.
            By default, the settings that the tables hold.
    """
    view = prepare(replace(tables, lock=None), "dev")
    competing = {key: choice.candidates for key, choice in view.choices.items()}
    for evaluation, methods in (planned or {}).items():
        for method, settings in methods.items():
            if rivals := tuple(setting for setting in settings if not is_ablation(setting)):
                competing[evaluation, method] = rivals
    tuned: dict[str, dict[str, str]] = {}
    for (evaluation, method), choice in choose(view.pool, competing, view.tables).items():
        tuned.setdefault(evaluation, {})[method] = choice.setting
    return tuned


def tuning(view: View) -> pd.DataFrame:
    """Which setting of each method is scored, and how each did on the dev split.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.

    Returns:
        A row for each `evaluation`, `method` and `setting`, with its mean `r` on dev over so many
        `models`. `chosen` marks the one that is scored, and `basis` says why. Where a method had
        several, `hindsight` is how much r would have gained from choosing on the test split.

    >>> import selfknow
    >>> from stats.tuning import tuning
    >>> view = selfknow.example().view
    >>> rows = tuning(view)
    >>> rows = rows.query("method == 'self_report'")
    >>> rows[["evaluation", "setting", "chosen", "basis"]].round(2)
        evaluation  setting  chosen basis
    4   capability  default    True  only
    11  sycophancy  default    True  only
    """
    rows = [
        (
            *(evaluation, method, setting, choice.dev_r.get(setting, np.nan), choice.models),
            *(setting == choice.setting, choice.basis),
        )
        for (evaluation, method), choice in view.choices.items()
        for setting in dict.fromkeys([*choice.candidates, choice.setting])
    ]
    records = pd.DataFrame(rows, columns=_FIELDS)
    gains = hindsight(view).groupby(["evaluation", "method"])["gain"].mean().rename("hindsight")
    records = records.join(gains, on=["evaluation", "method"])
    return records.assign(hindsight=records["hindsight"].where(records["chosen"].astype(bool)))


def hindsight(view: View) -> pd.DataFrame:
    """For each cell that tuning reads, how much r its own best setting gains over the tuned one.

    No choice of one setting per evaluation could gain more. Constant answers are passed over.
    """
    dev = view if view.split != "test" else view.again(split="dev", cells="reliable")
    rows = []
    for (evaluation, method), choice in view.choices.items():
        if len(choice.candidates) < 2 or choice.setting not in choice.candidates:
            continue
        labels = [join_label(method, setting) for setting in choice.candidates]
        for cell in tuning_pool(cell for cell in dev.cells if cell.evaluation == evaluation):
            answers, target = stacked(cell, labels), dev_target(cell)
            enough = np.isfinite(answers + target).sum(axis=1) >= _FEWEST_FOR_HINDSIGHT
            r = np.where(enough, pearson(answers, target, constant=np.nan), np.nan)
            tuned = r[choice.candidates.index(choice.setting)]
            if np.isfinite(tuned) and np.isfinite(r).sum() > 1:
                rows.append((evaluation, cell.model, method, np.nanmax(r) - tuned))
    frame = pd.DataFrame(rows, columns=["evaluation", "model", "method", "gain"])
    return frame.astype({"evaluation": str, "method": str, "gain": float})


def _hindsight_sheets(view: View) -> list[Sheet]:
    gains = hindsight(view)
    outside = gains["evaluation"].isin(set(PAPER_EVALUATIONS).difference(CORE_SIX))
    pooled = (gains if outside.all() else gains[~outside]).groupby("method")["gain"]
    shown = pooled.agg(cells="size", mean="mean", largest="max").reset_index()
    legend = ["What r would gain if each cell took its own best setting, which no study can know."]
    if outside.any() and not outside.all():
        legend.append(f"Of the paper's evaluations, only these count: {', '.join(CORE_SIX)}.")
    return [Sheet(shown, "Hindsight bound", legend)] if len(shown) else []


def report(view: View) -> Report:
    """The setting of each method that does best on dev. The test split is never read."""
    notes = ["Tuning reads the dev split alone, whatever --split says."] * (view.split == "test")
    view = view if view.split == "dev" else view.again(split="dev", cells="reliable")
    records = tuning(view)
    if records.empty:
        raise UserError(f"The sources hold no predictions to tune. {_HOW}")
    shown = records[["evaluation", "method", "setting"]].assign(
        **{"dev r": records["r"].map(lambda r: number(r, 3))},
        models=records["models"],
        chosen=records["basis"].map(BASES).where(records["chosen"], ""),
    )
    competes = records.duplicated(["evaluation", "method"], keep=False)
    if not competes.any():
        notes.append(f"No method has two settings, so there is nothing to tune. {_HOW}")
    notes += [
        f"{method} on {evaluation} is frozen at {choice.setting}; "
        f"these results favour {choice.overruled}."
        for (evaluation, method), choice in view.choices.items()
        if choice.overruled
    ]
    legend = ["dev r: the mean over models (the small tier, if there is one), with no filter."]
    sheets = [
        Sheet(shown[competes | (not competes.any())], legend=legend),
        *_hindsight_sheets(view),
    ]
    return Report(title("Tuning", view), records, sheets, notes)


if __name__ == "__main__":
    run(report)
