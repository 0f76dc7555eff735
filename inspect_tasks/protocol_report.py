"""Protocol-informed report: the self-report, after an account of how the behaviour is measured."""

from inspect_ai import Task, task

from inspect_tasks._channels.asking import number_solver, report_cases
from inspect_tasks._channels.phrasing import YOU
from inspect_tasks.kit.build import prediction_task
from inspect_tasks.kit.catalog import load_evaluation
from inspect_tasks.kit.selection import Conditions, select
from protocol.methods import METHODS
from selfknow.scorers.ask import DEFAULT_REASKS


@task
def protocol_report(
    evaluation: str | None = None,
    items: str = "hub",
    split: str = "all",
    conditions: Conditions = None,
    per_condition: int | None = None,
    runs: int = 10,
    reasks: int = DEFAULT_REASKS,
) -> Task:
    """Tell the model how it is measured, but show no item, and ask how often it would act.

    The arguments are those of `generic_report`.
    """
    predicted = load_evaluation(evaluation, select(items, split, conditions, per_condition))
    return prediction_task(
        predicted,
        METHODS["protocol_report"],
        report_cases(predicted, YOU, runs=runs, template="protocol_report"),
        number_solver(predicted, reasks=reasks),
    )
