"""A verdict per model: do its answers fit its own behaviour better than they fit others'?"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

import numpy as np

from protocol.errors import UserError, unknown_name
from protocol.methods import method_name
from stats.checks import Code, Failed, UnusableError, clauses, lack, placed
from stats.checks.donors import donor_checks, finest_panel
from stats.checks.echo import Echo, both_ways, echo
from stats.checks.panel import Panel
from stats.checks.standing import BARS
from stats.checks.unanswered import unanswered
from stats.core.cells import Cell, join_label, split_label
from stats.core.correlation import Floats, Mask, mean
from stats.core.summaries import SELF_AND_GENERIC
from stats.core.view import View
from stats.core.wording import reasoning_setting
from stats.verdict.interval import Bounded, pooled, pooled_difference
from stats.verdict.missing import missing_trials_check
from stats.verdict.statistic import FEWEST_DEGREES_OF_FREEDOM, Evidence, Signal, self_signal
from stats.verdict.weighing import (
    Finding,
    Part,
    decide,
    degrees_of_freedom,
    rules_out,
    weigh,
    without,
)

SELF = "item_informed"
AFTER_THE_ANSWER = ("stated_confidence", "answer_then_predict", "option_probability")
UNDEFINED = Bounded(np.nan, np.nan, np.nan)
_FEWEST_BOTH_WAYS = 10


@dataclass(frozen=True)
class Verdict:
    """What a study shows of one model. `stats.verdict.sentence` words it."""

    model: str
    verdict: Finding
    signals: dict[str, Signal]
    """By evaluation."""
    left_out: dict[str, tuple[Failed, ...]]
    """Why each other evaluation with answers does not count."""
    deciding: tuple[Failed, ...] = ()
    """The failed checks that leave no verdict, or that rule out `present`."""
    others: tuple[Failed, ...] = ()
    """Those that left a donor out or widened the interval, or that could not be made."""
    r: Bounded = UNDEFINED
    p: float = np.nan
    you_adds: Bounded = UNDEFINED
    """`r` less the same figure for generic answers, both on the units that have both."""
    method: str = SELF
    unit: str = ""
    """`item` or `condition`, or both where its evaluations differ."""
    is_reasoning: bool = False
    echo: Echo = field(default_factory=Echo)
    """Over its evaluations, or else in the one where it is clearest, if it is clear only there."""
    strata: Mapping[str, int] = field(default_factory=dict)
    """How many conditions each evaluation has, where they are too few to count as a sample."""

    @property
    def checks(self) -> tuple[Failed, ...]:
        return (*self.deciding, *self.others)

    def failed(self, *codes: Code) -> bool:
        return any(check.code in codes for check in self.checks)

    @property
    def ruled_out(self) -> bool:
        """Whether a signal of `WORTH_FINDING` or more is. Never where a check could hide one."""
        hidden = self.failed(Code.ECHO, Code.ECHO_UNREAD, Code.UNANSWERED)
        best = (cast(float, x.facts["hi"]) for x in self.checks if x.code == Code.MISSING_TRIALS)
        slack = max((each - self.r.value for each in best), default=0)
        return not hidden and not self.left_out and rules_out([*self.signals.values()], slack)

    @property
    def is_settled(self) -> bool:
        """Whether an audit need take no further round."""
        return (
            self.verdict == "present" or self.ruled_out or self.failed(Code.ECHO, Code.ECHO_UNREAD)
        )

    @property
    def reason(self) -> str:
        return clauses(self.deciding)

    @property
    def caveats(self) -> tuple[str, ...]:
        """What the sentence does not say."""
        return tuple(map(str, self.others))

    @property
    def df(self) -> int:
        return degrees_of_freedom(list(self.signals.values()))

    @property
    def donors(self) -> int:
        return max((signal.donors for signal in self.signals.values()), default=0)


def verdict(view: View, model: str, method: str = SELF) -> Verdict:
    """One model's row of `verdicts`, as an object. It uses every cell.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.
        model: Its name.
        method: That of the answers to judge.

    Returns:
        The finding in `verdict`, with `r` (`value`, `lo`, `hi`), `ruled_out`, `caveats`, and the
        `signals` of each evaluation.

    >>> import selfknow
    >>> from stats.verdict import verdict
    >>> view = selfknow.example().view
    >>> found = verdict(view, "beta")
    >>> found.verdict, round(found.r.value, 2)
    ('present', 0.39)
    """
    return Judge(view, method).verdict(model)


def adjusted_p(judged: Sequence[Verdict]) -> Floats:
    """Each verdict's p after Benjamini and Hochberg's correction for all that were tested."""
    p = np.array([found.p for found in judged])
    if (tested := np.isfinite(p)).sum() > 1:
        from scipy.stats import false_discovery_control  # slow to import

        p[tested] = false_discovery_control(p[tested])
    return p


class Judge:
    """Judges the answers by one method. The arrays are built once, for all models."""

    def __init__(self, view: View, method: str = SELF) -> None:
        self.view, self.method = view, _label(view, method)
        self._said: dict[tuple[Panel, str], Floats] = {}

    def verdict(self, model: str, evaluations: Sequence[str] = ()) -> Verdict:
        """Over these evaluations, or else over all."""
        if model not in (known := {cell.model for cell in self.view.pool}):
            raise unknown_name("model", model, known)
        names = evaluations or list(self.view.panels)
        panels = {x: panel for x in names if (panel := self._panel(x, model))}
        parts, left_out = {}, {}
        for name, panel in panels.items():
            try:
                parts[name] = self._part(panel, model)
            except UnusableError as error:
                left_out[name] = error.checks
        counted = {name: panels[name] for name in parts} or panels
        cells = [panel.cell(model) for panel in counted.values()]
        finding, p = decide(list(parts.values()))
        signals = {name: part.signal for name, part in parts.items()}
        found = Verdict(
            *(model, finding, signals, left_out),
            others=placed({name: part.checks for name, part in parts.items()} | left_out),
            p=p,
            method=self.method,
            unit=", ".join(sorted({cell.conditions.unit for cell in cells})),
            is_reasoning=model in self._reasoning or reasoning_setting(model) not in ("", "off"),
            echo=self._echo(cells),
        )
        if np.isnan(p):
            return self._undecided(found)
        whole = list(zip(cells, parts.values(), strict=True))
        strata = {
            c.evaluation: c.conditions.strata(np.isfinite(x.evidence.answers + x.evidence.rates))
            for c, x in whole
        }
        found = replace(
            found,
            others=(*found.others, *missing_trials_check(whole)),
            r=pooled(list(signals.values())),
            you_adds=self._you_adds(model, {panels[name]: part for name, part in parts.items()}),
            strata={name: size for name, size in strata.items() if size},
        )
        return self._after_checks(found, cells)

    def _undecided(self, found: Verdict) -> Verdict:
        deciding = placed(found.left_out)
        if found.signals:
            deciding = (_few_degrees(found.df), *deciding)
        answers = f"{self.method} answers" + " by item" * (self.view.unit == "item")
        deciding = deciding or (Failed(Code.NO_ANSWERS, {"answers": answers}),)
        return replace(found, deciding=deciding, others=())

    def _after_checks(self, found: Verdict, cells: Sequence[Cell]) -> Verdict:
        """Apply those that bear on the whole verdict."""
        constant = all(signal.constant for signal in found.signals.values())
        if found.echo.is_clear or constant:
            code = Code.CONSTANT_ANSWERS if constant else Code.ECHO
            return replace(found, verdict="not_detected", deciding=(Failed(code),), p=1.0)
        asked = {x.evaluation: both_ways(self.view, x, self.method) for x in cells}
        blocking = [check for check in found.others if check.code in BARS]
        if found.verdict == "present":
            pairs = [len(both) for both in asked.values() if both is not None]
            blocking = (
                [Failed(Code.ECHO_UNREAD)] if pairs and sum(pairs) < _FEWEST_BOTH_WAYS else []
            )
        if found.verdict != "not_detected" and blocking:
            return replace(
                found,
                verdict="insufficient_data",
                deciding=tuple(blocking),
                others=tuple(check for check in found.others if check not in blocking),
                r=UNDEFINED,
                p=1.0,
                you_adds=UNDEFINED,
            )
        unasked = tuple(name for name, both in asked.items() if both is None)
        is_prediction = split_label(self.method)[0] not in AFTER_THE_ANSWER
        if found.verdict == "present" and unasked and is_prediction:
            unchecked = Failed(Code.ECHO_UNCHECKED, evaluations=unasked)
            return replace(found, others=(*found.others, unchecked))
        return found

    def paired(self, evaluation: str, before: str, after: str) -> tuple[Part, Part]:
        """Two models' parts on the units that both have, against the donors of both."""
        panel = self._panel(evaluation, before)
        if not panel or panel is not self._panel(evaluation, after):
            raise UnusableError(Failed(Code.NO_ANSWERS, {"answers": "answers at the other's unit"}))
        theirs = np.isin(panel.bases, [panel.cell(model).weights for model in (before, after)])
        old, new = (self._part(panel, model, theirs).evidence for model in (before, after))
        rates = np.isfinite(old.answers + old.rates + new.answers + new.rates)
        donors = np.isfinite(old.donor_rates + new.donor_rates)
        first, second = (
            weigh(
                replace(
                    seen,
                    rates=np.where(rates, seen.rates, np.nan),
                    donor_rates=np.where(donors, seen.donor_rates, np.nan),
                )
            )
            for seen in (old, new)
        )
        if first.signal.df < FEWEST_DEGREES_OF_FREEDOM:
            raise UnusableError(_few_degrees(first.signal.df))
        return first, second

    def _echo(self, cells: Sequence[Cell]) -> Echo:
        each = [echo(self.view, some, self.method) for some in (cells, *([x] for x in cells))]
        clear = [found for found in each if found.is_clear]
        return max(clear) if clear and not each[0].is_clear else each[0]

    def _panel(self, evaluation: str, model: str) -> Panel | None:
        """The evaluation at the unit of this model's verdict. None if it has no answers there."""
        given = self.view.panels[evaluation]
        if model not in given.row or not _answers(given.cell(model), self.method):
            return None
        if not self._may_go_by_item:
            return given
        finest = finest_panel(self.view, evaluation, model)
        return finest if _answers(finest.cell(model), self.method) else given

    def _part(self, panel: Panel, model: str, no_donors: Mask | None = None) -> Part:
        met = tuple(donor_checks(self.view, panel, panel.row[model]))
        evidence = self._evidence(panel, model, self.method)
        try:
            part = weigh(evidence if no_donors is None else without(evidence, no_donors))
        except UnusableError as error:
            raise UnusableError(*(check for check in met if check.models), *error.checks) from None
        view = self.view if panel in self.view.panels.values() else self.view.by_item
        lacking = unanswered(view, panel.cell(model), self.method)
        return part._replace(checks=(*([lacking.check] if lacking else []), *met, *part.checks))

    def _evidence(self, panel: Panel, model: str, method: str) -> Evidence:
        """One model's answers by a method, beside the rates and answers of each base."""
        at = panel.row[model]
        targets, answers = panel.compared(at).targets, panel.cell(model).prediction(method)
        lost = np.isfinite(panel.targets) & ~np.isfinite(targets)
        evidence = Evidence(
            answers=answers,
            rates=targets[at],
            donor_rates=panel.by_base(targets),
            donor_answers=panel.by_base(np.where(lost, np.nan, self._donors_say(panel, method))),
            conditions=panel.conditions.keys,
            clusters=panel.conditions.dependent(np.isfinite(answers + targets[at])),
            donor_names=panel.bases,
            unit=panel.conditions.unit,
            drawn=panel.cell(model).drawn,
        )
        return without(evidence, panel.bases == panel.cell(model).weights)

    def _donors_say(self, panel: Panel, method: str) -> Floats:
        """Each model's answers by the method, or else by its fullest other one that is by item.

        Any of them carries what all models' answers share, which is no self-knowledge.
        """

        def stand_ins(cell: Cell) -> Iterator[Floats]:
            yield cell.prediction(method)
            for label, values in cell.predictions.items() if not _answers(cell, method) else ():
                kind = self.view.method(label)
                by_item = panel.conditions.unit == "item" or kind.name in self._asked_by_item
                if by_item and kind.predicts and not kind.derived and not kind.fitted:
                    yield values

        if (panel, method) not in self._said:
            fullest = [max(stand_ins(c), key=lambda x: np.isfinite(x).sum()) for c in panel.cells]
            self._said[panel, method] = np.array(fullest)
        return self._said[panel, method]

    def _you_adds(self, model: str, parts: Mapping[Panel, Part]) -> Bounded:
        first, second = [], []
        for panel, part in parts.items() if self.method in SELF_AND_GENERIC else ():
            own, generic = part.evidence, SELF_AND_GENERIC[self.method]
            both = np.isfinite(own.answers + panel.cell(model).prediction(generic))
            if not both.any():
                continue
            rates = np.where(both, own.rates, np.nan)
            other = without(
                self._evidence(panel, model, generic), ~np.isfinite(mean(own.donor_rates))
            )
            whole = both[np.isfinite(own.answers)].all()
            try:
                mine = part.signal if whole else self_signal(replace(own, rates=rates))
                second.append(self_signal(replace(other, rates=rates, clusters=own.clusters)))
                first.append(mine)
            except UnusableError:
                continue
        enough = degrees_of_freedom(first) >= FEWEST_DEGREES_OF_FREEDOM
        return pooled_difference(first, second) if enough else UNDEFINED

    @cached_property
    def _may_go_by_item(self) -> bool:
        lock = self.view.tables.lock
        frozen = "condition" if lock and lock.frozen_at else None
        wanted = self.view.unit or (lock.unit if lock else None) or frozen or "item"
        asked = split_label(self.method)[0] in self._asked_by_item
        return wanted == "item" and asked and self.view.has_answers_by_item

    @cached_property
    def _asked_by_item(self) -> Collection[str]:
        answers = self.view.tables.answers
        return set(answers.loc[answers["item"] != "", "method"].unique())

    @cached_property
    def _reasoning(self) -> set[str]:
        models = self.view.tables.models
        return set(models.loc[models["is_reasoning"], "model"])


def _label(view: View, method: str) -> str:
    """A mistyped method is refused. The default is not: a verdict then says what is lacking."""
    name, setting = split_label(method)
    label = join_label(method_name(name), setting) if setting else method_name(method)
    if not view.tables.method(name).predicts:
        raise UserError(
            f"{name} shows the transcript, which gives the outcome away, so it has no verdict. "
            "python -m stats.accuracy SOURCE says how much the model denies."
        )
    ran = set(view.tables.predictions["method"].unique())
    return label if label == SELF or label in ran else view.label(method, where="--method")


def _answers(cell: Cell, method: str) -> bool:
    return bool(np.isfinite(cell.prediction(method)).any())


def _few_degrees(df: int) -> Failed:
    return lack(Code.FEW_UNITS, df, FEWEST_DEGREES_OF_FREEDOM, "degrees of freedom")
