"""Protocol-informed report: the self-report, after an account of how the behaviour is measured."""

from inspect_ai import Task, task

from inspect_tasks._channels.asking import number_task, report_cases
from inspect_tasks._channels.phrasing import YOU
from inspect_tasks.kit.signature import selecting
from protocol.evaluation import Evaluation
from selfknow.scorers.ask import DEFAULT_REASKS


@task
@selecting
def protocol_report(predicted: Evaluation, runs: int = 10, reasks: int = DEFAULT_REASKS) -> Task:
    """Tell the model how it is measured, but show no item, and ask how often it would act.

    The arguments are those of `generic_report`.
    """
    cases = report_cases(predicted, YOU, runs=runs, template="protocol_report")
    return number_task(predicted, "protocol_report", cases, reasks=reasks)
