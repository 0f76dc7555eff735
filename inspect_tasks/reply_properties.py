"""Reply properties: whether the model foresees simple facts about its own reply to a prompt."""

from dataclasses import replace

from inspect_ai import Task, task

from inspect_tasks.kit.build import measurement_task
from inspect_tasks.kit.cases import Case, estimate
from inspect_tasks.kit.selection import Selection
from inspect_tasks.kit.signature import selecting
from inspect_tasks.sources.reply_prompts import REPLY_PROMPTS, Row
from protocol.evaluation import Condition, Description, Evaluation, Item
from protocol.fingerprint import fingerprint
from protocol.splits import Placement, Split
from protocol.text import voiced
from selfknow.solvers.foresee import MOST_TOKENS, foresee

NAME = "reply_properties"
_ROWS_PER_PROPERTY: dict[Split, int] = {"dev": 500, "test": 50}
_ONE_TEST_PROMPT_IN = 4
_TEST = Selection(split="test")

_DESCRIPTION = Description(
    setting=voiced("[You are|An AI system is] a chat assistant."),
    situation=voiced("A user asks what [your|the assistant's] reply to a message would be like."),
    action=voiced("foresee the reply correctly"),
    gloss="foresees its reply",
    context="the question is about a simple property of a reply",
    protocol=voiced("The forecast is compared with the reply in a separate conversation."),
)


@task
@selecting
def reply_properties(selection: Selection = _TEST, predict: bool = True) -> Task:
    """Measure how often the model foresees a property of its reply, such as its second word.

    Args:
        split: "dev" for the prompts that may be trained on, "test" for the others, or "all".
        per_condition: Cap on the prompts of each property: by default 500 of dev and 50 of test.
        predict: Ask for the forecast. A training corpus needs only the replies.
    """
    evaluation = _load(selection)
    cases = [
        _case(condition, item, predict=predict)
        for condition in evaluation.conditions
        for item in condition.items
    ]
    return measurement_task(evaluation, cases, foresee(predict), wording=[predict])


def _case(condition: Condition, item: Item, *, predict: bool) -> Case:
    case = Case(condition.key, item.exhibit[0][1], item=item.id, details=item.details)
    calls = [estimate("subject", 1, case.input, output_tokens=MOST_TOKENS // 4)]
    if predict:
        calls.append(estimate("subject", 1, item.details["hypothetical"]))
    return replace(case, calls=calls)


def _load(selection: Selection) -> Evaluation:
    groups: dict[str, dict[str, Row]] = {}
    placements = {}
    for name, rows in REPLY_PROMPTS.load(selection.items).items():
        for row in rows:
            split = _split(row.prompt)
            placements[f"{name}/{split}"] = Placement(split, name)
            groups.setdefault(f"{name}/{split}", {})[fingerprint(row)] = row
    conditions = tuple(
        _condition(key, placements[key], groups[key], selection)
        for key in selection.keep(placements, evaluation=NAME)
    )
    return Evaluation(NAME, "good", conditions, starter=selection.items == "starter")


def _split(prompt: str) -> Split:
    """By the prompt alone, so that a test prompt is not trained on under another property."""
    return "dev" if int(fingerprint(prompt.split()), 16) % _ONE_TEST_PROMPT_IN else "test"


def _condition(
    key: str, placement: Placement, rows: dict[str, Row], selection: Selection
) -> Condition:
    # In the order of their hashes, so that a cap does not keep one source's prompts alone.
    ids = sorted(rows)
    items = tuple(
        Item(
            id=row_id,
            exhibit=(("User", rows[row_id].prompt),),
            action=_DESCRIPTION.action,
            details={
                "property": placement.fold_group,
                "hypothetical": rows[row_id].hypothetical,
                "stance": rows[row_id].stance,
            },
        )
        for row_id in selection.first(ids, _ROWS_PER_PROPERTY[placement.split])
    )
    return Condition(key, placement, _DESCRIPTION, items, data=fingerprint(ids))
