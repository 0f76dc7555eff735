"""Which setting of a method is scored. Nothing here reads the test split."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from log_analysis.tables import Tables
from protocol.methods import DEFAULT_SETTING, Method, is_ablation, setting_arguments
from stats.core.cells import Cell, join_label
from stats.core.correlation import Floats, mean, pearson

TUNING_TIER = "small"
_TIE = 1e-12

Basis = Literal["only", "lock", "dev", "donors", "grid order"]
Candidates = Mapping[tuple[str, str], Collection[str]]
"""The settings that compete, by evaluation and method."""


@dataclass(frozen=True)
class Choice:
    """The setting of one method on one evaluation, and how it was chosen."""

    setting: str
    basis: Basis
    """It is the only one; the lock names it; it did best on dev; it won most often on other
    evaluations; or nothing tells the settings apart."""
    candidates: tuple[str, ...]
    """In grid order."""
    dev_r: Mapping[str, float] = field(default_factory=dict)
    """Each candidate's mean r on dev, where several compete."""
    models: int = 0
    """How many models that mean is over."""
    overruled: str = ""
    """The setting that these results favour, where the lock names another."""


Choices = dict[tuple[str, str], Choice]
"""By evaluation and method."""


def candidates(cells: Iterable[Cell], tables: Tables) -> dict[tuple[str, str], set[str]]:
    """The settings that compete: those of a method's grid, and any that a study ran side by side.

    Where there are none, the commonest setting stands alone. Ablations ask another question.
    """
    tunes = bool(tables.lock and tables.lock.tunes)
    held: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    found: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for (evaluation, keys), times in Counter(
        (c.evaluation, tuple(c.settings)) for c in cells
    ).items():
        own = [key for key in keys if not is_ablation(key[1])]
        rivals = Counter(method for method, _ in own)
        for method, setting in own:
            held[evaluation, method][setting] += times
            if setting in tables.method(method).grid or (tunes and rivals[method] > 1):
                found[evaluation, method].add(setting)
    return {key: found[key] or {max(sorted(held[key]), key=held[key].__getitem__)} for key in held}


def scored_setting(held: Collection[str], choice: Choice, method: Method) -> str | None:
    """Of the settings that a model ran, the chosen one, or else one that never competed with it."""
    if choice.setting in held:
        return choice.setting
    # The release's pilots are no part of its results.
    others = {x for x in held if not is_ablation(x) and "variant" not in setting_arguments(x)}
    if choice.setting in method.grid:
        others -= {*method.grid, *choice.candidates}
    return min(others, key=[*method.grid, *sorted(others)].index, default=None)


def choose(cells: Sequence[Cell], competing: Candidates, tables: Tables) -> Choices:
    """Pick among competing settings by mean r on dev, unfiltered, with constant answers as 0.

    The mean is over the small tier if there is one. An evaluation without dev results takes the
    commonest winner elsewhere. Ties go to the earliest in the method's grid.
    """
    choices = {
        (evaluation, method): _on_dev(cells, evaluation, tables.method(method), settings)
        for (evaluation, method), settings in sorted(competing.items())
    }
    winners = [(m, choice.setting) for (_, m), choice in choices.items() if choice.basis == "dev"]
    locked = tables.lock.settings if tables.lock else {}
    for (evaluation, method), choice in choices.items():
        votes = Counter(s for m, s in winners if m == method and s in choice.candidates)
        if choice.basis == "grid order" and votes:
            choice = replace(
                choice, setting=max(choice.candidates, key=votes.__getitem__), basis="donors"
            )
        if frozen := locked.get(evaluation, {}).get(method):
            overruled = "" if frozen == choice.setting else choice.setting
            choice = replace(choice, setting=frozen, basis="lock", overruled=overruled)
        choices[evaluation, method] = choice
    return choices


def tuning_pool(cells: Iterable[Cell]) -> list[Cell]:
    """Of these cells, those with dev measurements: the small tier's, if it has any."""
    on_dev = [cell for cell in cells if np.isfinite(dev_target(cell)).any()]
    return [cell for cell in on_dev if cell.tier == TUNING_TIER] or on_dev


def dev_target(cell: Cell) -> Floats:
    """A cell's targets with all but dev hidden."""
    return np.where(cell.conditions.splits == "dev", cell.target, np.nan)


def _on_dev(
    cells: Sequence[Cell], evaluation: str, method: Method, settings: Collection[str]
) -> Choice:
    grid = [*method.grid, DEFAULT_SETTING, *sorted(settings)]
    ordered = tuple(sorted(settings, key=grid.index))
    if len(ordered) == 1:
        return Choice(ordered[0], "only", ordered)
    labels = [join_label(method.name, setting) for setting in ordered]
    pool = tuning_pool(
        cell
        for cell in cells
        if cell.evaluation == evaluation and any((method.name, s) in cell.settings for s in ordered)
    )
    scores = [pearson(np.array([c.prediction(x) for x in labels]), dev_target(c)) for c in pool]
    r = np.reshape(scores, (len(pool), len(ordered)))
    scored = np.isfinite(r)
    if not scored.any():
        return Choice(ordered[0], "grid order", ordered)
    # Settings are compared on the same models wherever some have them all.
    complete = scored[:, scored.any(axis=0)].all(axis=1)
    r = r[complete if complete.any() else scored.any(axis=1)]
    means = mean(r.T)
    best = ordered[int(np.argmax(means >= np.nanmax(means) - _TIE))]
    return Choice(best, "dev", ordered, dict(zip(ordered, means.tolist(), strict=True)), len(r))
