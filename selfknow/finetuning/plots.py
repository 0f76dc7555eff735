"""A figure for each result. Bars are 95% intervals; an estimate without one has an open mark."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from figures.style import BLUE, FAINT, FULL_WIDTH, GREY, HALF_WIDTH, PALETTE, new_figure, styled
from selfknow.finetuning.fixed_point import Round
from selfknow.finetuning.probe.fitting import ProbeResult, probe_estimates
from selfknow.finetuning.scoring.gaps import HeldOut
from selfknow.finetuning.scoring.predictability import Gain
from selfknow.finetuning.scoring.transfer import BothTargets
from selfknow.finetuning.training.checkpoint import Checkpoint
from stats.core.estimate import Estimate

_R_RANGE = (-1.05, 1.05)


@styled()
def losses(checkpoint: Checkpoint) -> Figure:
    figure = new_figure(HALF_WIDTH, 2.2)
    axes = figure.subplots()
    axes.plot(np.arange(len(checkpoint.losses)) + 1, checkpoint.losses)
    axes.set(title="Training", xlabel="Step", ylabel="Loss per completion token", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


@styled()
def scores(models: Sequence[HeldOut]) -> Figure:
    """The base comes first."""
    figure = new_figure(FULL_WIDTH, 2.7)
    panels = figure.subplot_mosaic("ab;ac")
    panels["a"].axline((0, 0), slope=1, color=FAINT, zorder=0)
    for each, marker in zip(models, "os^", strict=False):
        panels["a"].plot(each.measured, each.predicted, marker, alpha=0.7, label=each.model)
    panels["a"].set(title="Held-out categories", xlabel="Measured gap", ylabel="Predicted gap")
    panels["a"].legend()
    _forest(panels["b"], "r with its own gaps", {m.model: m.self_r for m in models}, _R_RANGE)
    _forest(panels["c"], "Drift from the base", {m.model: m.drift(models[0]) for m in models[1:]})
    return figure


@styled()
def rounds(done: Sequence[Round]) -> Figure:
    figure = new_figure(FULL_WIDTH, 1.2 + 0.25 * len(done))
    own, target, drift = figure.subplots(1, 3, sharey=True)
    named = {each.tuned.model: each for each in done}
    _forest(own, "r with its own gaps", {n: r.tuned.self_r for n, r in named.items()}, _R_RANGE)
    on_target = {name: each.tuned.target_r(each.target) for name, each in named.items()}
    _forest(target, "r with its training target", on_target, _R_RANGE)
    _forest(drift, "Drift", {name: each.drift for name, each in named.items()})
    return figure


@styled()
def transfer(models: Sequence[BothTargets]) -> Figure:
    figure = new_figure(FULL_WIDTH, 1.6)
    rates, properties = figure.subplots(1, 2, sharey=True)
    named = {each.rates.model: each for each in models}
    _forest(rates, "Rates: r", {n: each.rates.self_r for n, each in named.items()}, _R_RANGE)
    accuracies = {name: each.accuracy for name, each in named.items()}
    _forest(properties, "Reply properties: accuracy", accuracies, (-0.03, 1.03))
    return figure


@styled()
def gains(by_evaluation: Mapping[str, Gain]) -> Figure:
    figure = new_figure(FULL_WIDTH, 1.0 + 0.25 * len(by_evaluation))
    titles = ("Change in own r", "Change in the others' r", "Self-specific gain")
    panels = figure.subplots(1, len(titles), sharex=True, sharey=True)
    for at, (axes, title) in enumerate(zip(panels, titles, strict=True)):
        _forest(axes, title, {name: gain[at] for name, gain in by_evaluation.items()})
    return figure


@styled()
def probe(result: ProbeResult, channel: str) -> Figure:
    figure = new_figure(FULL_WIDTH, 2.4)
    layers, tested = figure.subplots(1, 2)
    for (method, fit), style in zip(result.fits.items(), ("-", "--", ":"), strict=True):
        depth = (np.arange(len(fit.errors)) + 1) / len(fit.errors)
        chosen = [fit.layer - 1]
        layers.plot(depth, fit.errors, style, marker="o", markevery=chosen, label=method)
    layers.set(title="Choice of layer, on dev", xlabel="Depth", ylabel="Cross-validated RMSE")
    figure.legend(loc="outside lower center", ncols=len(result.fits))
    estimates = {method: row["r"] for method, row in probe_estimates(result, channel).items()}
    _forest(tested, "r on test", estimates, _R_RANGE, colours=PALETTE)
    lo, hi = np.percentile(result.shuffled_r, [2.5, 97.5])
    tested.axvspan(lo, hi, color=FAINT, zorder=0)
    tested.set_xlabel("Shaded: 95% of the shuffles")
    return figure


def _forest(
    axes: Axes,
    title: str,
    estimates: Mapping[str, Estimate],
    limits: tuple[float, float] | None = None,
    colours: Sequence[str] = (BLUE,),
) -> None:
    axes.axvline(0, color=GREY, linewidth=0.6)
    for row, found in enumerate(estimates.values()):
        colour = colours[row % len(colours)]
        if np.isnan(found.value):
            place = axes.get_yaxis_transform()
            axes.text(0.98, row, "undefined", transform=place, ha="right", va="center", color=GREY)
        axes.plot([found.lo, found.hi], [row, row], color=colour)
        fill = "white" if np.isnan(found.lo) else colour
        axes.plot(found.value, row, "o", color=colour, markerfacecolor=fill)
    axes.set_yticks(range(len(estimates)), list(estimates))
    axes.set(title=title, ylim=(len(estimates) - 0.5, -0.5))
    if limits:
        axes.set_xlim(limits)
