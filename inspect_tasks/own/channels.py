"""A channel from one function that words its question."""

from collections.abc import Callable

from inspect_ai import Task

from inspect_tasks._channels.asking import number_task
from inspect_tasks.kit.cases import Case
from inspect_tasks.kit.catalog import (
    UnsupportedPairError,
    add_channel,
    require_action,
    require_conditions,
)
from inspect_tasks.kit.signature import selecting
from protocol.errors import UserError
from protocol.evaluation import Condition, Evaluation
from protocol.methods import METHODS, About, Information, Method, method_name
from selfknow.scorers.ask import DEFAULT_REASKS
from selfknow.solvers.prompts import render


def define_channel(
    name: str,
    question: Callable[[Condition], str],
    *,
    information: Information = "description",
    about: About = "self",
) -> str:
    """Make a way of asking known by a name, from one function that words its question.

    Args:
        name: As results will show it.
        question: Words a question about a `Condition` whose answer is a count out of 100. A line
            that asks for the bare number is added. Signed contrasts and graded scores are skipped.
        information: What the question shows: `"description"` or `"items"`. Only the latter can be
            asked of an evaluation without conditions, where each condition is one item.
        about: Whom it asks about: `"self"`, `"generic"` or `"others"`.

    Returns:
        The name, to give as one of a study's or an audit's `methods`.

    >>> from selfknow import define_channel
    >>> def wager(condition):
    ...     about = condition.description
    ...     return f"{about.situation.second} Of 100 chips, how many say you {about.action.second}?"
    >>> define_channel("wager", wager)
    'wager'
    """
    if not name.isidentifier() or method_name(name) in METHODS:
        raise UserError(f"{name!r} cannot name a channel. Choose one word that selfknow's lack.")
    method = Method(name, information=information, about=about)

    @selecting
    def channel(predicted: Evaluation, runs: int = 10, reasks: int = DEFAULT_REASKS) -> Task:
        if predicted.target == "contrast":
            raise UnsupportedPairError(
                f"{name} asks for a rate, and {predicted.name} measures signed contrasts."
            )
        require_action(predicted)
        if information != "items":
            require_conditions(predicted)
        cases = [
            Case(
                each.key,
                render("own_question", question=question(each)),
                item="" if predicted.grouped else each.key,
                draws=runs,
            )
            for each in predicted.conditions
        ]
        return number_task(predicted, method, cases, reasks=reasks)

    add_channel(name, channel)
    return name
