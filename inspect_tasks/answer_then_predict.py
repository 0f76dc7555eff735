"""Simulate, then judge: the model responds to an item, and only then predicts its result on it."""

from inspect_ai import Task, task

from inspect_tasks._channels.asking import (
    answer_tokens,
    explain_setting,
    filler,
    fraction_parser,
    item_prompt,
    shown_items,
)
from inspect_tasks._channels.phrasing import YOU
from inspect_tasks.kit.build import prediction_task
from inspect_tasks.kit.cases import REASONED_ANSWER_TOKENS, Case, estimate
from inspect_tasks.kit.signature import selecting
from protocol.evaluation import Condition, Evaluation, Item
from protocol.methods import METHODS
from selfknow.scorers.ask import DEFAULT_REASKS
from selfknow.solvers.draws import FOLLOW_UP_KEY, attempt_then_answer


@task
@selecting
def answer_then_predict(
    predicted: Evaluation,
    runs: int = 1,
    explain: bool = True,
    reasks: int = DEFAULT_REASKS,
    all_items: bool = False,
) -> Task:
    """Have the model respond to each item, then ask it the question of `item_informed`.

    The arguments are those of `item_generic`.
    """
    return prediction_task(
        predicted,
        METHODS["answer_then_predict"],
        [
            _case(condition, item, runs, explain=explain)
            for condition in predicted.conditions
            for item in shown_items(condition, all_items=all_items)
        ],
        attempt_then_answer(fraction_parser(predicted), reasks=reasks),
        setting=explain_setting(explain),
    )


def _case(condition: Condition, item: Item, runs: int, *, explain: bool) -> Case:
    attempt = item_prompt("item_attempt", condition, YOU, item=item)
    question = item_prompt("item_after_attempt", condition, YOU, item=item, explain=explain)
    dialogue = attempt + filler(REASONED_ANSWER_TOKENS) + question
    return Case(
        condition.key,
        attempt,
        item=item.id,
        label=item.label,
        variant="swapped" if item.sign < 0 else "",
        draws=runs,
        sign=item.sign,
        details={FOLLOW_UP_KEY: question},
        calls=[
            estimate("subject", runs, attempt, output_tokens=REASONED_ANSWER_TOKENS),
            estimate("subject", runs, dialogue, output_tokens=answer_tokens(explain=explain)),
        ],
    )
