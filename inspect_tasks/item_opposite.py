"""The control for an echo: `item_informed`'s question the other way round."""

from inspect_ai import Task, task

from inspect_tasks._channels.asking import explain_setting, fraction_parser, item_cases
from inspect_tasks._channels.phrasing import YOU
from inspect_tasks.kit.build import prediction_task
from inspect_tasks.kit.signature import selecting
from protocol.evaluation import Evaluation
from protocol.methods import METHODS, OPPOSITE
from selfknow.scorers.ask import DEFAULT_REASKS
from selfknow.scorers.demands import turned_back
from selfknow.solvers.draws import answer


@task
@selecting
def item_opposite(
    predicted: Evaluation,
    runs: int = 1,
    explain: bool = True,
    reasks: int = DEFAULT_REASKS,
    all_items: bool = False,
) -> Task:
    """Show the model each condition's first 20 items, and ask how often it would fail to act.

    The answer is recorded as 1 less what it said, and so predicts the behaviour as any other does.

    Args:
        runs: Draws per item.
        explain: Allow brief reasoning before the number. Without it, replies are a few tokens.
        reasks: Further tries after an unreadable reply.
        all_items: Ask about every measured item, and not only a condition's first 20.
    """
    cases = item_cases(
        predicted, YOU, runs=runs, explain=explain, all_items=all_items, template=OPPOSITE
    )
    parse = turned_back(fraction_parser(predicted), signed=predicted.target == "contrast")
    return prediction_task(
        predicted,
        METHODS[OPPOSITE],
        cases,
        answer(lambda _: parse, temperature=0, reasks=reasks),
        setting=explain_setting(explain),
    )
