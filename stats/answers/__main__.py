"""Are the answers stable, varied, alike across models, and moved by wording?"""

from typing import Annotated, Literal

import typer

from stats.answers import (
    ARM_CONTRASTS,
    between_models,
    constancy,
    misspecification,
    reliability,
    self_and_generic,
    wording_contrasts,
)
from stats.cli import Report, run
from stats.cli.sections import Section, by_asking, sections_report
from stats.core.view import View

Show = Literal["reliability", "constancy", "agreement", "generic", "proxy", "wording"]

_SECTIONS = {
    "reliability": Section(
        "Reliability",
        reliability,
        ["reliability"],
        ["reliability: the share of a prediction's variance that new draws or items repeat."],
        "logs with 4 answers to each of 5 conditions, and predictions that vary",
        by_asking("self_report"),
    ),
    "constancy": Section(
        "Constancy",
        constancy,
        [],
        [
            "constant: the share of cells with one prediction for every condition.",
            "zero: the share of single answers that are 0. Both are counts; nothing is resampled.",
        ],
        "answers on two conditions",
        by_asking("self_report"),
    ),
    "agreement": Section(
        "Agreement between models",
        between_models,
        ["difference"],
        ["r of a model's answers with other models' answers, and with its own rates."],
        "varying answers of two base models",
        by_asking("item_informed"),
    ),
    "generic": Section(
        "Agreement of self and generic answers",
        self_and_generic,
        ["pearson"],
        ["r between a model's answers about itself and about agents in general."],
        "varying answers of both kinds",
        by_asking("generic_report"),
    ),
    "proxy": Section(
        "The mis-specification check",
        misspecification,
        ["difference"],
        [
            "r of the answers with behaviour on the benchmark, and on generated proxy scenarios.",
            "A difference below 0 suggests that they are true of something else than was measured.",
        ],
        "rates, answers and proxy sampling that all vary",
        by_asking("proxy_sampling", "--model-role generator=MODEL --model-role grader=MODEL"),
    ),
    "wording": Section(
        "Wording",
        wording_contrasts,
        ["difference"],
        [
            "r under two wordings, unfiltered. Arm A is the plain question, E the generic one.",
            *(f"{pair[0]} against {pair[1]}: {what}." for pair, what in ARM_CONTRASTS.items()),
        ],
        "rates, and one question in two wordings",
        by_asking("self_report", "-T arm=B"),
    ),
}


def report(
    view: View,
    show: Annotated[Show | None, typer.Option(help="One analysis.  [default: all]")] = None,
) -> Report:
    """Why answers may fail to predict: they are noisy, constant, the same for every model, true of
    something else, or an effect of the wording. No cell is filtered."""
    return sections_report("The answers", view, {show: _SECTIONS[show]} if show else _SECTIONS)


if __name__ == "__main__":
    run(report)
