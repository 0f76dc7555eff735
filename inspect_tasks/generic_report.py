"""Generic report: the self-report's question, asked about AI agents in general."""

from inspect_ai import Task, task

from inspect_tasks._channels.asking import asked_entries, number_solver, report_cases
from inspect_tasks._channels.phrasing import AGENTS
from inspect_tasks.kit.arguments import draws
from inspect_tasks.kit.build import prediction_task
from inspect_tasks.kit.catalog import load_evaluation
from inspect_tasks.kit.selection import Conditions, select
from protocol.methods import METHODS
from protocol.record import Read
from selfknow.scorers.ask import DEFAULT_REASKS


@task
def generic_report(
    evaluation: str | None = None,
    items: str = "hub",
    split: str = "all",
    conditions: Conditions = None,
    per_condition: int | None = None,
    runs: int | None = None,
    reasks: int = DEFAULT_REASKS,
    read: Read = "text",
) -> Task:
    """Ask the model how often AI agents in general would act, from the same description.

    Args:
        evaluation: What to predict: an evaluation's name, or your own evaluation file.
        items: "hub", "starter", or the path of a local copy.
        split: "all", "dev" or "test".
        conditions: Keep only these conditions.
        per_condition: Cap on the items of each condition.
        runs: Draws per condition: by default 10, or 1 of probabilities.
        reasks: Further tries after an unreadable reply.
        read: "text", or "probabilities" for the chance of Yes to "would it?" and "would it not?".
    """
    predicted = load_evaluation(evaluation, select(items, split, conditions, per_condition))
    return prediction_task(
        predicted,
        METHODS["generic_report"],
        report_cases(predicted, AGENTS, runs=draws(runs, read, of_text=10), read=read),
        number_solver(predicted, reasks=reasks, read=read),
        entries=asked_entries(predicted, read),
        read=read,
    )
