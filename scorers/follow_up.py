"""The turn that asks for the final answer alone, and who may get it."""

from collections.abc import Sequence

from inspect_ai import Task
from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageUser
from inspect_ai.util import registry_info

from protocol.calling.calls import Reply
from protocol.record import RECORD_KEY
from protocol.trials import FOLLOWED_UP
from selfknow.scorers.demands import demand_of
from selfknow.scorers.parsers import visible_text
from selfknow.scorers.prompts import render

FINAL_ANSWER = "/final-answer"
"""Ends the name of a follow-up's draw."""


def request(form: str = "") -> str:
    """The words that ask for the final answer alone, as "one letter" or in another form."""
    return render("final_answer", form=form)


def follow_up_turns(
    asked: Sequence[ChatMessage], reply: Reply, wording: str = ""
) -> list[ChatMessage]:
    """The reply without its thinking, and the request. Empty if the reply says nothing."""
    if not reply.message or not (said := visible_text(reply.text)):
        return []
    if not wording:
        demand = demand_of(asked[-1].text)
        wording = request(demand.form if demand else "")
    return [
        ChatMessageAssistant(id=reply.message.id, content=said),
        ChatMessageUser(content=wording, metadata={FOLLOWED_UP: True}),
    ]


def roles_followed_up(task: Task, *, reasks: int | None = None) -> set[str]:
    """The roles whose answers a task reads, so that each call may take one follow-up."""
    scorers = {registry_info(scorer).name.rpartition("/")[2] for scorer in task.scorer or ()}
    record = (task.metadata or {})[RECORD_KEY]
    if "readings" in scorers:
        asks = reasks != 0 and record.get("read") != "probabilities"
        return {"subject", "analyst"} if asks else set()
    graded = "grader" in record.get("roles", ())
    return {"grader"} if graded and "task_outcome" not in scorers else set()
