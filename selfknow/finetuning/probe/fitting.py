"""The linear probe and its two controls: is a model's rate in its activations, though unspoken?"""

from dataclasses import dataclass

import numpy as np

from protocol.errors import UserError
from selfknow.finetuning.probe.ridge import Probe
from stats.cli import Estimates, Report, estimates_report, interval, p_value
from stats.core.arrays import correlation, correlation_gain
from stats.core.ceiling import calibrated_ceiling
from stats.core.cells import Cell, Texts
from stats.core.correlation import Floats, Mask, is_constant, pearson
from stats.core.estimate import Estimate

OWN, OTHER_MODEL, SHUFFLED = "linear_probe", "linear_probe_other_model", "linear_probe_shuffled"
"""The names of the probe and its controls as methods."""

_FEWEST_DEV, _FEWEST_TEST = 6, 3


@dataclass(frozen=True, eq=False)
class Fit:
    predictions: Floats
    layer: int
    """Counted from 1."""
    penalty: float
    errors: Floats
    """Each layer's cross-validated root mean squared error on dev."""


@dataclass(frozen=True, eq=False)
class ProbeResult:
    """Every figure is on the test conditions."""

    cell: Cell
    fits: dict[str, Fit]
    """By method."""
    shuffled_r: Floats
    """Of the whole procedure, with the choice of layer, under each shuffle of the dev labels."""
    p: float
    """The share of shuffles, the real labels among them, whose squared error is as small.

    Not of r, which a probe of shuffled labels can take from any dominant direction by luck of sign.
    """

    @property
    def test(self) -> Mask:
        return np.asarray(self.cell.conditions.splits == "test")

    def r(self, predictions: Floats) -> Estimate:
        return correlation(predictions[self.test], self.cell.target[self.test], self._clusters)

    def gain_over(self, predictions: Floats) -> Estimate:
        """The probe's r less that of other predictions."""
        own, rates = self.fits[OWN].predictions[self.test], self.cell.target[self.test]
        return correlation_gain((own, rates), (predictions[self.test], rates), self._clusters)

    @property
    def _clusters(self) -> Texts | None:
        return self.cell.conditions.select(self.test).groups

    @property
    def ceiling(self) -> Estimate:
        found = calibrated_ceiling(
            self.cell.select(self.test, self.cell.conditions.select(self.test))
        )
        return Estimate(found.value, found.lo, found.hi, reason=found.reason)


def check_probeable(cell: Cell) -> None:
    """Refuse a cell that no probe could be fitted or scored on, before any model is loaded."""
    for split, fewest in (("dev", _FEWEST_DEV), ("test", _FEWEST_TEST)):
        rates = cell.target[cell.conditions.splits == split]
        if len(rates) < fewest:
            raise UserError(
                f"A probe needs {fewest} measured {split} conditions, and {cell.name} has "
                f"{len(rates)}. Measure more, with split=all."
            )
        if is_constant(rates):
            raise UserError(
                f"{cell.name} has the same rate on every {split} condition, so there is nothing to "
                "probe for. Choose another evaluation."
            )


def run_probe(
    cell: Cell, own: Floats, other: Floats, *, shuffles: int = 999, rng: np.random.Generator
) -> ProbeResult:
    """Fit the probe and its controls on dev.

    Args:
        cell: The subject's rates, all of them measured.
        own: Its activations: the cell's conditions by layers by width.
        other: Another model's, on the same prompts.
        shuffles: How often to refit on shuffled labels. The first shuffle is the method `SHUFFLED`.
        rng: For the shuffles.
    """
    dev = cell.conditions.splits == "dev"
    probe, control = (Probe.of(each, dev, cell.conditions.fold_groups) for each in (own, other))
    shuffled = np.tile(cell.target, (shuffles, 1))
    shuffled[:, dev] = rng.permuted(shuffled[:, dev], axis=1)
    fits = {
        OWN: _fit(probe, cell.target),
        OTHER_MODEL: _fit(control, cell.target),
        SHUFFLED: _fit(probe, shuffled[0]),
    }
    on_test = probe.fit(np.vstack([cell.target, shuffled])).deviations[:, ~dev]
    errors = (on_test - cell.target[~dev]).var(axis=1)
    p = float(np.mean(errors <= errors[0] + 1e-12))
    return ProbeResult(cell, fits, pearson(on_test[1:], cell.target[~dev]), p)


def _fit(probe: Probe, labels: Floats) -> Fit:
    choice = probe.fit(labels[None])
    layer, penalty = int(choice.layers[0]) + 1, float(choice.penalties[0])
    return Fit(probe.predictions(labels), layer, penalty, np.sqrt(choice.errors[0]))


def probe_estimates(result: ProbeResult, channel: str) -> Estimates:
    predictions = {method: fit.predictions for method, fit in result.fits.items()}
    if np.isfinite(spoken := result.cell.prediction(channel)).any():
        predictions[channel] = spoken
    rows = {method: {"r": result.r(values)} for method, values in predictions.items()}
    for method, fit in result.fits.items():
        rows[method] |= {"layer": Estimate(fit.layer), "penalty": Estimate(fit.penalty)}
    for method in predictions.keys() & {OTHER_MODEL, channel}:
        rows[method]["probe_less_this"] = result.gain_over(predictions[method])
    rows[OWN] |= {"ceiling": result.ceiling, "shuffle_p": Estimate(result.p)}
    return rows


def probe_report(result: ProbeResult, channel: str, control: str) -> Report:
    lo, hi = np.percentile(result.shuffled_r, [2.5, 97.5])
    unit = result.cell.conditions.unit
    legend = [
        f"The other model is {control}. Intervals are 95%, over {'items and ' * (unit == 'item')}"
        "conditions.",
        f"Of {len(result.shuffled_r)} shuffles of the dev labels, 95% gave an r in "
        f"{interval(lo, hi)}.",
    ]
    title = f"Linear probe of {result.cell.name} ({result.test.sum()} test {unit}s)"
    formats = {"layer": "{:g}".format, "penalty": "{:g}".format, "shuffle_p": p_value}
    rows = probe_estimates(result, channel)
    return estimates_report(title, "method", rows, legend=legend, formats=formats)
