"""A verdict per model: do its item-informed answers fit its own behaviour better than others'?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from protocol.errors import unknown_name
from stats._analyses.verdict import evidence as donors
from stats._analyses.verdict.interval import Bounded, pooled, pooled_difference
from stats._analyses.verdict.statistic import (
    FEWEST_DEGREES_OF_FREEDOM,
    Signal,
    UnusableError,
    self_signal,
)
from stats.core.cells import Cell
from stats.core.view import View
from stats.core.wording import counted, listed

SELF, GENERIC = "item_informed", "item_generic"
CONSTANT = "its answers are constant"
UNDEFINED = Bounded(np.nan, np.nan, np.nan)

Finding = Literal["present", "not_detected", "insufficient_data"]


@dataclass(frozen=True)
class Verdict:
    """What a study shows of one model. `stats.verdict.sentence` words it."""

    model: str
    verdict: Finding
    reason: str
    """Why there is no verdict, or that the answers are constant."""
    signals: dict[str, Signal]
    """By evaluation."""
    left_out: dict[str, str]
    """Why each other evaluation with answers does not count."""
    r: Bounded = UNDEFINED
    you_adds: Bounded = UNDEFINED
    """`r` less the same figure for generic answers, both on the conditions that have both."""
    caveats: tuple[str, ...] = ()

    @property
    def df(self) -> int:
        return _df(list(self.signals.values()))


def verdict(view: View, model: str) -> Verdict:
    """One model's verdict, from every cell of the view whatever its ceiling or estimator."""
    if model not in (known := {cell.model for cell in view.pool}):
        raise unknown_name("model", model, known)
    cells = [cell for cell in view.pool if cell.model == model and _has(cell, SELF)]
    signals, left_out = {}, {}
    for cell in cells:
        try:
            signals[cell.evaluation] = self_signal(donors.evidence(view, cell, SELF))
        except UnusableError as error:
            left_out[cell.evaluation] = _why_left_out(view, cell, error)
    found = list(signals.values())
    if _df(found) < FEWEST_DEGREES_OF_FREEDOM:
        return Verdict(model, "insufficient_data", _lack(found, left_out), signals, left_out)

    used = [cell for cell in cells if cell.evaluation in signals]
    r = pooled(found)
    return Verdict(
        model,
        "present" if r.lo > 0 else "not_detected",
        CONSTANT if all(signal.constant for signal in found) else "",
        signals,
        left_out,
        r,
        _you_adds(view, used),
        _caveats(view, used, left_out),
    )


def _has(cell: Cell, method: str) -> bool:
    return bool(np.isfinite(cell.prediction(method)).any())


def _df(signals: Sequence[Signal]) -> int:
    return sum(signal.df for signal in signals)


def _why_left_out(view: View, cell: Cell, error: UnusableError) -> str:
    if error.lacks_donors and (others := donors.on_other_items(view, cell)):
        return f"donors were measured on other items ({listed(others)})"
    return str(error)


def _lack(signals: Sequence[Signal], left_out: dict[str, str]) -> str:
    reasons = _by_reason(left_out)
    if signals:
        needed = FEWEST_DEGREES_OF_FREEDOM
        reasons.insert(0, f"it has {_df(signals)} of the {needed} degrees of freedom needed")
    return "; ".join(reasons) or f"it has no readable {SELF} answers"


def _by_reason(left_out: dict[str, str]) -> list[str]:
    return [
        f"on {listed(name for name in left_out if left_out[name] == reason)}, {reason}"
        for reason in dict.fromkeys(left_out.values())
    ]


def _you_adds(view: View, cells: Sequence[Cell]) -> Bounded:
    pairs = []
    for cell in cells:
        both = np.isfinite(cell.prediction(SELF) + cell.prediction(GENERIC))
        shared = replace(cell, target=np.where(both, cell.target, np.nan))
        try:
            pairs.append([self_signal(donors.evidence(view, shared, m)) for m in (SELF, GENERIC)])
        except UnusableError:
            continue
    own, generic = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    return pooled_difference(own, generic) if _df(own) >= FEWEST_DEGREES_OF_FREEDOM else UNDEFINED


def _caveats(view: View, cells: Sequence[Cell], left_out: dict[str, str]) -> tuple[str, ...]:
    caveats = [f"Not counted: {reason}." for reason in _by_reason(left_out)]
    if others := sorted({name for cell in cells for name in donors.on_other_items(view, cell)}):
        caveats.append(
            f"{counted(len(others), 'donor')} left out where measured on other items: "
            f"{listed(others)}."
        )
    for cell in cells:
        if donors.items_unchecked(view, cell):
            caveats.append(
                f"On {cell.evaluation}, that the donors were measured on the same items could not "
                "be checked. If they were not, a signal may be spurious."
            )
        if donors.unequal_trials(view, cell):
            caveats.append(
                f"On {cell.evaluation}, its trials per condition and its donors' differ "
                f"{donors.UNEQUAL_TRIALS}-fold or more, so the items may differ too."
            )
    return tuple(caveats)
