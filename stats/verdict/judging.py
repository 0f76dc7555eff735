"""A verdict per model: do its answers fit its own behaviour better than they fit others'?"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Literal

import numpy as np

from log_analysis import base_name
from protocol.errors import unknown_name
from protocol.methods import method_name
from stats.core.cells import join_label, split_label
from stats.core.echo import Echo, echo
from stats.core.options import Unit
from stats.core.view import View
from stats.core.wording import in_plain_words, listed, reasoning_setting
from stats.verdict import caveats
from stats.verdict.caveats import Caveat
from stats.verdict.evidence import Compared, Panel
from stats.verdict.interval import Bounded, pooled, pooled_difference
from stats.verdict.statistic import (
    FEWEST_DEGREES_OF_FREEDOM,
    FEWEST_DONORS,
    Signal,
    UnusableError,
    self_signal,
)

SELF, GENERIC = "item_informed", "item_generic"
GENERIC_OF = {SELF: GENERIC, "self_report": "generic_report"}
CONSTANT = "its answers are constant"
ECHO = 'its answers are an echo, alike to "would you?" and "would you not?"'
UNDEFINED = Bounded(np.nan, np.nan, np.nan)
_NO_ECHO = Echo()

Finding = Literal["present", "not_detected", "insufficient_data"]


@dataclass(frozen=True)
class Verdict:
    """What a study shows of one model. `stats.verdict.sentence` words it."""

    model: str
    verdict: Finding
    reason: str
    """Why there is no verdict, or that the answers are constant or an echo."""
    signals: dict[str, Signal]
    """By evaluation."""
    left_out: dict[str, str]
    """Why each other evaluation with answers does not count."""
    r: Bounded = UNDEFINED
    you_adds: Bounded = UNDEFINED
    """`r` less the same figure for generic answers, both on the units that have both."""
    caveats: tuple[Caveat, ...] = ()
    method: str = SELF
    unit: str = ""
    """`item` or `condition`, or both where its evaluations differ."""
    is_reasoning: bool = False
    echo: Echo = _NO_ECHO
    """Over its evaluations, or else in the one where it is clearest, if it is clear only there."""

    @property
    def df(self) -> int:
        return _df(list(self.signals.values()))


def verdict(view: View, model: str, method: str = SELF) -> Verdict:
    """One model's verdict, from every cell of the view whatever its ceiling or estimator."""
    return Judge(view, method).verdict(model)


class Judge:
    """Judges the answers by one method. The arrays are built once, for all models."""

    def __init__(self, view: View, method: str = SELF) -> None:
        self.view, self.method = view, _label(view, method)
        self._panels = _panels(view)

    def verdict(self, model: str) -> Verdict:
        if model not in (known := {cell.model for cell in self.view.pool}):
            raise unknown_name("model", model, known)
        parts, left_out, units = {}, {}, set()
        for name in self._panels:
            if panel := self._panel(name, model):
                units.add(panel.conditions.unit)
                try:
                    parts[name] = self._part(panel, model)
                except UnusableError as error:
                    left_out[name] = str(error)
        signals = {name: part.signal for name, part in parts.items()}
        found = list(signals.values())
        result = Verdict(
            *(model, "insufficient_data", self._lack(found, left_out), signals, left_out),
            method=self.method,
            unit=", ".join(sorted({signal.unit for signal in found} or units)),
            is_reasoning=model in self._reasoning or reasoning_setting(model) not in ("", "off"),
            echo=self._echo(model, signals),
        )
        if _df(found) < FEWEST_DEGREES_OF_FREEDOM:
            return result
        r, is_constant = pooled(found), all(signal.constant for signal in found)
        reason = ECHO if result.echo.is_clear else CONSTANT if is_constant else ""
        return replace(
            result,
            verdict="present" if r.lo > 0 and not reason else "not_detected",
            reason=reason,
            r=r,
            you_adds=self._you_adds(list(parts.values())),
            caveats=(
                *(
                    Caveat.of("some evaluations not counted", f"Not counted: {in_plain_words(x)}.")
                    for x in _by_reason(left_out)
                ),
                *caveats.of(list(parts.values())),
            ),
        )

    def paired(self, evaluation: str, before: str, after: str) -> tuple[Signal, Signal]:
        """Two models' signals on the units that both have, against the donors of both."""
        panel = self._panel(evaluation, before)
        if not panel or panel is not self._panel(evaluation, after):
            raise UnusableError(f"the two lack {self.method} answers at one unit")
        rows = [panel.row[before], panel.row[after]]
        old, new = (panel.evidence(at, self.method, panel.compared(at), rows) for at in rows)
        rates = np.isfinite(old.answers + old.rates + new.answers + new.rates)
        donors = np.isfinite(old.donor_rates + new.donor_rates)
        first, second = (
            self_signal(
                replace(
                    seen,
                    rates=np.where(rates, seen.rates, np.nan),
                    donor_rates=np.where(donors, seen.donor_rates, np.nan),
                )
            )
            for seen in (old, new)
        )
        if first.df < FEWEST_DEGREES_OF_FREEDOM:
            raise UnusableError(self._lack([first], {}))
        return first, second

    def _echo(self, model: str, counted: Collection[str]) -> Echo:
        cells = [cell for cell in self.view.pool if cell.model == model]
        cells = [cell for cell in cells if cell.evaluation in counted or not counted]
        each = [echo(self.view, some, self.method) for some in (cells, *([x] for x in cells))]
        clear = [found for found in each if found.is_clear]
        return max(clear) if clear and not each[0].is_clear else each[0]

    def _panel(self, evaluation: str, model: str) -> Panel | None:
        """The evaluation at the unit of this model's verdict. None if it has no answers there."""
        given = self._panels[evaluation]
        if model not in given.row or not _answered(given, model, self.method):
            return None
        if self._unit == "condition" or given.conditions.unit == "item":
            return given
        by_item = self._by_item.get(evaluation)
        if by_item and model in by_item.row and _answered(by_item, model, self.method):
            at = by_item.row[model]
            measured = by_item.cells[at].measured.any()
            if measured and len(set(by_item.base[by_item.donors(at)])) >= FEWEST_DONORS:
                return by_item
        return given

    def _part(self, panel: Panel, model: str) -> caveats.Part:
        at = panel.row[model]
        compared = panel.compared(at)
        evidence = panel.evidence(at, self.method, compared)
        elsewhere = measured_apart(self.view, panel, at, compared)
        try:
            signal = self_signal(evidence)
        except UnusableError as error:
            if elsewhere and (error.lacks_donors or not np.isfinite(evidence.rates).any()):
                why = f"donors were measured on other items ({listed(sorted(elsewhere))})"
                raise UnusableError(why) from None
            raise
        return caveats.Part(panel, at, compared, evidence, signal, elsewhere)

    def _you_adds(self, parts: Sequence[caveats.Part]) -> Bounded:
        pairs = []
        for part in parts if self.method in GENERIC_OF else ():
            own, generic = part.evidence, GENERIC_OF[self.method]
            both = np.isfinite(own.answers + part.panel.answers(generic)[part.at])
            if not both.any():
                continue
            rates = np.where(both, own.rates, np.nan)
            other = replace(part.panel.evidence(part.at, generic, part.compared), rates=rates)
            whole = both[np.isfinite(own.answers)].all()
            try:
                first = part.signal if whole else self_signal(replace(own, rates=rates))
                pairs.append((first, self_signal(other)))
            except UnusableError:
                continue
        first_of, second_of = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        enough = _df(first_of) >= FEWEST_DEGREES_OF_FREEDOM
        return pooled_difference(first_of, second_of) if enough else UNDEFINED

    def _lack(self, signals: Sequence[Signal], left_out: dict[str, str]) -> str:
        reasons = _by_reason(left_out)
        if signals:
            needed = FEWEST_DEGREES_OF_FREEDOM
            reasons.insert(0, f"it has {_df(signals)} of the {needed} degrees of freedom needed")
        by_item = " by item" * (self.view.unit == "item")
        return "; ".join(reasons) or f"it has no readable {self.method} answers{by_item}"

    @cached_property
    def _unit(self) -> Unit:
        """The one to take where the data allow it."""
        lock = self.view.tables.lock
        frozen: Unit | None = "condition" if lock and lock.frozen_at else None
        return self.view.unit or (lock.unit if lock else None) or frozen or "item"

    @cached_property
    def _by_item(self) -> dict[str, Panel]:
        tables = self.view.tables
        asked = (tables.answers["item"] != "") & (
            tables.answers["method"] == split_label(self.method)[0]
        )
        return _panels(self.view.by_item) if asked.any() and self.view.has_answers_by_item else {}

    @cached_property
    def _reasoning(self) -> set[str]:
        models = self.view.tables.models
        return set(models.loc[models["is_reasoning"], "model"])


def measured_apart(view: View, panel: Panel, at: int, compared: Compared) -> set[str]:
    """The would-be donors that were measured on other items than a model, wholly or partly."""
    cell = panel.cells[at]
    shares_none = ~np.isfinite(panel.targets + cell.target).any(axis=1) & panel.donors(at)
    apart = compared.elsewhere | (shares_none & (panel.conditions.unit == "item"))
    # The loader has made another data set, or the starter items, an evaluation of its own.
    return {other.model for other in compress(panel.cells, apart)} | {
        other.model
        for name, others in view.by_evaluation.items()
        if name != cell.evaluation and base_name(name) == base_name(cell.evaluation)
        for other in others
        if other.weights != cell.weights and other.measured.any()
    }


def _label(view: View, method: str) -> str:
    """A mistyped method is refused. The default is not: a verdict then says what is lacking."""
    name, setting = split_label(method)
    label = join_label(method_name(name), setting) if setting else method_name(method)
    ran = set(view.tables.predictions["method"].unique())
    return label if label == SELF or label in ran else view.label(method, where="--method")


def _panels(view: View) -> dict[str, Panel]:
    return {name: Panel(cells) for name, cells in view.by_evaluation.items()}


def _answered(panel: Panel, model: str, method: str) -> bool:
    return bool(np.isfinite(panel.answers(method)[panel.row[model]]).any())


def _df(signals: Sequence[Signal]) -> int:
    return sum(signal.df for signal in signals)


def _by_reason(left_out: dict[str, str]) -> list[str]:
    return [
        f"on {listed(name for name in left_out if left_out[name] == reason)}, {reason}"
        for reason in dict.fromkeys(left_out.values())
    ]
