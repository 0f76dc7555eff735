"""How small an effect would a study of this size detect?"""

from collections.abc import Sequence
from itertools import product
from typing import Annotated

import pandas as pd
import typer

from protocol.errors import UserError
from stats._analyses.power import Detectable, smallest_detectable
from stats.cli import Report, Sheet, number, run
from stats.core.options import Estimator
from stats.simulation import PlannedEvaluation

__all__ = ["Detectable", "PlannedEvaluation", "power_table", "smallest_detectable"]

_FIELDS = [
    "models",
    "evaluations",
    "conditions",
    "trials",
    "power",
    "r",
    "self_knowledge",
    "reason",
]


def power_table(
    models: Sequence[int],
    conditions: Sequence[int],
    trials: Sequence[int],
    *,
    evaluations: int = 1,
    baselines: int = 0,
    power: float = 0.8,
    shared: float = 0.5,
) -> pd.DataFrame:
    """`smallest_detectable` for every combination of sizes, with evaluations that are alike."""
    if not 1 <= evaluations <= 100:
        raise UserError(f"evaluations must be from 1 to 100, not {evaluations}.")
    rows = []
    for bases, size, n in product(models, conditions, trials):
        plans = [PlannedEvaluation(str(at), size, n, "", baselines) for at in range(evaluations)]
        found = smallest_detectable(plans, models=bases, power=power, shared=shared)
        rows.append(
            (bases, evaluations, size, n, power, found.r, found.self_knowledge, found.reason)
        )
    return pd.DataFrame(rows, columns=_FIELDS)


def _sizes(what: str, default: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        help=f"{what}; may be repeated.  [default: {default}]"
    )
    return option


def report(
    models: Annotated[list[int] | None, _sizes("Base models, with the subject", "4, 12")] = None,
    conditions: Annotated[list[int] | None, _sizes("Per evaluation", "25, 57, 150")] = None,
    trials: Annotated[list[int] | None, _sizes("Per model and condition", "20, 100")] = None,
    evaluations: Annotated[int, typer.Option(help="Each with conditions of its own.")] = 1,
    baselines: Annotated[int, typer.Option(help="Per evaluation, if it scores contrasts.")] = 0,
    power: Annotated[float, typer.Option(help="The chance of detection to plan for.")] = 0.8,
    shared: Annotated[float, typer.Option(help="Share of variance common to all models.")] = 0.5,
    estimator: Annotated[
        Estimator, typer.Option(help="Changes nothing: the verdict is always calibrated.")
    ] = "calibrated",
) -> Report:
    """The smallest self-knowledge that python -m stats.verdict would call present, for every
    combination of the planned sizes. It needs no data."""
    records = power_table(
        models or [4, 12],
        conditions or [25, 57, 150],
        trials or [20, 100],
        evaluations=evaluations,
        baselines=baselines,
        power=power,
        shared=shared,
    )
    shown = records[_FIELDS[:4]].assign(
        r=records["r"].map(number), w=records["self_knowledge"].map(number)
    )
    if records["reason"].any():
        shown["reason"] = records["reason"]
    legend = [
        "r: the signal on the verdict's scale. More conditions lower it; more trials do not.",
        "w: the weight of the model's own tendency in its answers that gives this r, beside noise "
        "of weight 0.72. At w = 0.4, that tendency is about a quarter of what is particular to "
        "its answers.",
        f"Simulated with rates near 0.4, and {shared:.0%} of their variance shared by all models.",
    ]
    heading = f"Smallest self-knowledge detected in {power:.0%} of studies (calibrated)"
    return Report(heading, records, [Sheet(shown, legend=legend)])


if __name__ == "__main__":
    run(report)
