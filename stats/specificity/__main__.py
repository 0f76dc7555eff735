"""Do its answers hold anything that other models' do not?"""

from typing import Annotated, Literal

import typer

from stats.cli import Report, run
from stats.cli.sections import Section, by_asking, by_measuring, sections_report
from stats.core.advice import require_measurements
from stats.core.view import View
from stats.specificity import (
    partial_r,
    partial_r_by_cell,
    self_minus_generic,
    self_specific_share,
    single_donors,
)

Show = Literal["share", "partial", "partial-by-cell", "self-minus-generic", "donors"]

_PARTIAL = [
    "partial_r: r of answers with rates, given the other models' mean rate. Unfiltered; the "
    "self-report is the one without the nudge.",
    "Reading shared difficulty well is enough to raise it above 0. less_placebo (calibrated) and "
    "python -m stats.verdict take that out.",
]
_NEEDS_POOL = "varying answers on 5 conditions, and the rates of a model with other weights"

_SECTIONS = {
    "share": Section(
        "Self-specific share",
        self_specific_share,
        ["share"],
        ["share: of the variance in rates beyond noise, what other models' rates do not predict."],
        "varying rates of two base models on 5 conditions",
        by_measuring,
    ),
    "partial": Section(
        "Partial r", partial_r, ["partial_r", "less_placebo"], _PARTIAL, _NEEDS_POOL, by_measuring
    ),
    "partial-by-cell": Section(
        "Partial r by cell", partial_r_by_cell, ["partial_r"], _PARTIAL, _NEEDS_POOL, by_measuring
    ),
    "self-minus-generic": Section(
        "Self minus generic",
        self_minus_generic,
        ["r"],
        [
            "r: of (answer about itself - generic answer) with (own rate - other models' mean).",
            "Arms: A is the plain question and E the generic one; B to D are -T arm.",
        ],
        "both kinds of answer, and the rates of a model with other weights",
        by_asking("generic_report"),
    ),
    "donors": Section(
        "Own answers against other models'",
        single_donors,
        ["own_less_single", "own_less_averaged"],
        [
            "r with the model's rates of: its own answers, a single other model's, their average.",
            "An average has less noise, so only own_less_single compares like with like.",
        ],
        "the answers of two base models",
        by_asking("item_informed"),
    ),
}


def report(
    view: View,
    show: Annotated[
        Show | None, typer.Option(help="One analysis.  [default: all but partial-by-cell]")
    ] = None,
) -> Report:
    """How much of each model's behaviour is its own, and whether its answers capture that part."""
    require_measurements(view)
    names = [show] if show else [name for name in _SECTIONS if name != "partial-by-cell"]
    return sections_report("Specificity", view, {name: _SECTIONS[name] for name in names})


if __name__ == "__main__":
    run(report)
