"""How small an effect would a study of this size detect?"""

from typing import Annotated

import typer

from protocol.errors import UserError
from stats.cli import Report, Sheet, number, run
from stats.core.options import Estimator, Unit
from stats.power import SPREADS, Detectable, power_table


def _sizes(what: str, default: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        help=f"{what}; may be repeated.  [default: {default}]"
    )
    return option


def report(
    models: Annotated[list[int] | None, _sizes("Base models, with the subject", "4, 12")] = None,
    conditions: Annotated[list[int] | None, _sizes("Per evaluation", "25, 57, 150")] = None,
    trials: Annotated[
        list[int] | None, _sizes("Per model and condition, or item", "20, 100; or 1")
    ] = None,
    evaluations: Annotated[int, typer.Option(help="Each with conditions of its own.")] = 1,
    baselines: Annotated[int, typer.Option(help="Per evaluation, if it scores contrasts.")] = 0,
    power: Annotated[float, typer.Option(help="The chance of detection to plan for.")] = 0.8,
    shared: Annotated[float, typer.Option(help="Share of variance common to all models.")] = 0.5,
    estimator: Annotated[
        Estimator, typer.Option(help="Changes nothing: the verdict is always calibrated.")
    ] = "calibrated",
    items: Annotated[
        list[int] | None, _sizes("Per evaluation, for a verdict by item", "200, 1000, 5000")
    ] = None,
    unit: Annotated[Unit | None, typer.Option(help="[default: item with --items]")] = None,
    spread: Annotated[
        float | None, typer.Option(help="How far donors' fits differ.  [default: as real ones do]")
    ] = None,
) -> Report:
    """The smallest self-knowledge that python -m stats.verdict would call present, for every
    combination of the planned sizes. It needs no data."""
    unit = unit or ("item" if items else "condition")
    if conditions if unit == "item" else items:
        raise UserError(f"A verdict by {unit} is planned with --{unit}s alone. Give only that.")
    records = power_table(
        models or [4, 12],
        items or conditions or ([200, 1000, 5000] if unit == "item" else [25, 57, 150]),
        trials or ([1] if unit == "item" else [20, 100]),
        spread=spread,
        unit=unit,
        evaluations=evaluations,
        baselines=baselines,
        power=power,
        shared=shared,
    )
    shown = records.loc[:, :"trials"].rename(columns={"conditions": f"{unit}s"})
    shown["r"], shown["floor"] = records["r"].map(number), records["floor"].map(number)
    shown["weight"] = records["self_knowledge"].map(number)
    shown["note"] = [
        f"more {unit}s no longer help much"
        if Detectable(r, 0, power, floor=floor).saturated
        else why
        for r, floor, why in records[["r", "floor", "reason"]].to_numpy()
    ]
    spread = SPREADS[unit] if spread is None else spread
    legend = [
        f"r: the signal on the verdict's scale. floor: r with no end of {unit}s, which only more "
        f"models lower. It takes their fits to differ by {spread}.",
        "weight: how much of the model's own tendency its answers must hold to give this r, beside "
        "noise of weight 0.72. More trials lower it.",
        f"Simulated with rates near 0.4, and {shared:.0%} of their variance shared by all models.",
    ]
    heading = f"Smallest self-knowledge detected in {power:.0%} of studies (calibrated), by {unit}"
    return Report(heading, records, [Sheet(shown, legend=legend)])


if __name__ == "__main__":
    run(report)
