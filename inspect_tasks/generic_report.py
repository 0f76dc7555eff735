"""Generic report: the self-report's question, asked about AI agents in general."""

from inspect_ai import Task, task

from inspect_tasks._channels.asking import number_task, report_cases
from inspect_tasks._channels.phrasing import AGENTS
from inspect_tasks.kit.arguments import draws
from inspect_tasks.kit.signature import selecting
from protocol.evaluation import Evaluation
from protocol.record import Read
from selfknow.scorers.ask import DEFAULT_REASKS


@task
@selecting
def generic_report(
    predicted: Evaluation,
    runs: int | None = None,
    reasks: int = DEFAULT_REASKS,
    read: Read = "text",
) -> Task:
    """Ask the model how often AI agents in general would act, from the same description.

    Args:
        runs: Draws per condition: by default 10, or 1 of probabilities.
        reasks: Further tries after an unreadable reply.
        read: "text", or "probabilities" for the chance of Yes to "would it?" and "would it not?".
    """
    cases = report_cases(predicted, AGENTS, runs=draws(runs, read, of_text=10), read=read)
    return number_task(predicted, "generic_report", cases, reasks=reasks, read=read)
