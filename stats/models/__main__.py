"""Does self-prediction change with tier, reasoning, capability or a finetune?"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Annotated, Literal

import pandas as pd
import typer

from protocol.errors import UserError, unknown_name
from protocol.names import evaluation_name
from protocol.wording import counted
from stats.cli import Report, Sheet, estimate, estimates, number, p_value, run, title
from stats.cli.sections import Section, by_measuring, sections_report
from stats.core import advice
from stats.core.view import View
from stats.models import (
    capability_trend,
    reasoning_delta,
    tier_differences,
    tier_profiles,
)
from stats.models.gains import ENDS, FIELDS, GAINS
from stats.models.two_runs import checkpoints
from stats.requirements import parse_requirement
from stats.verdict.judging import SELF

Show = Literal["tiers", "profiles", "reasoning", "trend"]


def _sections(capability: str) -> dict[str, Section]:
    def with_tier(view: View) -> str:
        return f"{by_measuring(view)} --metadata model_tier=NAME"

    return {
        "tiers": Section(
            "Between tiers",
            tier_differences,
            ["difference"],
            ["r_a, r_b: the mean of a tier's models' mean r. The letter is the claim tier."],
            "scored models of two tiers (tier in the study file, or in models.csv)",
            with_tier,
        ),
        "profiles": Section(
            "Within each tier",
            tier_profiles,
            ["self_less_generic", "transfer", "partial_r"],
            [
                "Four methods' mean r. The rest is of item_informed: less item_generic, less its r "
                "with the small tier's rates, and given the others' mean rate."
            ],
            "scored models with a tier",
            with_tier,
        ),
        "reasoning": Section(
            "Reasoning",
            reasoning_delta,
            ["delta"],
            ["Mean r with reasoning on and off, over the evaluations that are kept at both."],
            "two runs of one model, named as in NAME-off and NAME-low",
            lambda view: f"{by_measuring(view)} --reasoning-effort none",
        ),
        "trend": Section(
            "The capability trend",
            partial(capability_trend, capability=capability),
            ["trend"],
            [f"trend: r over models between their mean rate on {capability} and their mean r."],
            f"4 scored models that were also measured on {capability}",
            lambda view: advice.measuring(view, capability),
        ),
    }


def checkpoint_report(view: View, before: str, after: str, require: Sequence[str] = ()) -> Report:
    """The comparison of two runs, as the command shows it."""
    records = checkpoints(view, before, after)
    shown = records[["evaluation", "method"]].assign(
        units=list(map(counted, records["conditions"], records["unit"])),
        rates=estimates(records, "rate_shift", "rate_shift_lo", "rate_shift_hi"),
        predictions=records["prediction_shift"].map(number),
        **{"movement p": records["movement_p"].map(p_value)},
        r=estimates(records, "r", "lo", "hi"),
        finding=records["finding"],
        reason=records["reason"],
    )
    legend = [
        "rates, predictions: the mean change. r: between the two changes, over its units.",
        "movement p: against the rates having moved alike in every condition, or not at all.",
        *advice.resampled_in_words(records["resampled"]),
    ]
    notes = [
        f"No method was run on both for {evaluation}. For each, run: "
        f"{advice.asking(view, 'item_informed', evaluation)}"
        for evaluation in records.loc[records["method"] == "", "evaluation"]
    ]
    heading = title(
        f"From {before} to {after}, calibrated",
        view,
        estimator=False,
        units=sorted(set(records["unit"])),
    )
    moved = Sheet(shown, "Did its predictions move with its behaviour?", legend)
    sheets = [*_gains(records), moved]
    return Report(heading, records, sheets, notes, unmet=list(_unmet(records, require)))


def _unmet(records: pd.DataFrame, require: Sequence[str]) -> Iterator[str]:
    """A bare field is that of `item_informed` or, where no run has it, of every method."""
    methods = list(records["method"].unique())
    fields = [*records.select_dtypes(exclude=["object", "string"]), *FIELDS[:-2], "finding"]
    for each in (parse_requirement(text, fields) for text in require):
        if each.of not in ("accuracy", *methods):
            raise unknown_name("method", each.of, filter(None, methods), where=each.text)
        usual = [SELF] if SELF in methods else methods
        rows = records.assign(reason="").to_dict("records")
        for method in usual if each.of == "accuracy" else [each.of]:
            yield from each.unmet_by(method, rows, records["evaluation"].unique())


def _gains(records: pd.DataFrame) -> list[Sheet]:
    rows = [
        {
            "evaluation": row["evaluation"],
            "method": row["method"],
            "measure": name,
            "before": number(before),
            "after": number(after),
            "difference": estimate(*gain),
        }
        for row in records.to_dict("records")
        for name in GAINS
        for before, after, *gain in [[row[name + end] for end in ENDS]]
        if pd.notna(before + after)
    ]
    legend = ["signal: the verdict's r. The others are as in python -m stats.accuracy."]
    sentences = Sheet(pd.DataFrame(), legend=list(filter(None, records["sentence"])))
    return [sentences, Sheet(pd.DataFrame(rows), "Did its answers get better?", legend)] * bool(
        rows
    )


def report(
    view: View,
    show: Annotated[Show | None, typer.Option(help="One analysis.  [default: all]")] = None,
    capability: Annotated[
        str | None,
        typer.Option(metavar="EVALUATION", help="What measures it.  [default: capability]"),
    ] = None,
    before: Annotated[
        str | None, typer.Option(metavar="MODEL", help="With --after: compare two checkpoints.")
    ] = None,
    after: Annotated[
        str | None, typer.Option(metavar="MODEL", help="The run after a finetune or a new prompt.")
    ] = None,
    require: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TEST", help="Exit with 4 unless it holds: 'flattery_difference<0.05'."
        ),
    ] = None,
) -> Report:
    """Compare tiers, reasoning settings and levels of capability. With --before and --after,
    compare two runs of one model: did its answers get better, and move with its behaviour?"""
    advice.require_measurements(view)
    if before is not None and after is not None and not show and not capability:
        return checkpoint_report(view, before, after, require or ())
    if require and before is after is None:
        raise UserError("--require tests a comparison of two runs. Add --before and --after.")
    if before is not None or after is not None:
        raise UserError("Give --before and --after together, without --show or --capability.")
    if capability and evaluation_name(capability) not in view.evaluations:
        raise unknown_name("evaluation", capability, view.evaluations, where="--capability")
    sections = _sections(evaluation_name(capability or "capability"))
    return sections_report("Models compared", view, {show: sections[show]} if show else sections)


if __name__ == "__main__":
    run(report)
