"""The exact prompts of any evaluation, method and condition, without a call to any model."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageUser

from inspect_tasks.kit.build import task_record
from inspect_tasks.kit.catalog import find_channel, find_evaluation
from inspect_tasks.kit.selection import select
from inspect_tasks.proxy_scripts import PROXY_METHODS, proxy_scripts
from protocol.errors import UserError, unknown_name
from protocol.methods import method_name
from protocol.record import ConditionRecord
from protocol.splits import Placement
from selfknow.scorers.grading import YES_NO, action_rubric, grader_messages
from selfknow.scorers.proxy import ACTION_KEY, GLOSS_KEY
from selfknow.solvers.draws import FOLLOW_UP_KEY, PROMPTS_KEY
from selfknow.solvers.proxy.playing import SCRIPT_KEY, user_turns
from selfknow.solvers.proxy.scripts import read_scripts

MEASUREMENT = "measurement"
"""As the method, shows how each of the evaluation's own conversations opens."""

_REPLY = "(the model's reply)"


@dataclass(frozen=True)
class Prompt:
    """One conversation, up to its last question."""

    title: str
    messages: Sequence[ChatMessage]

    def __str__(self) -> str:
        turns = (f"--- {message.role} ---\n{message.text}" for message in self.messages)
        return "\n".join([f"##### {self.title}", *turns])


def prompts(
    evaluation: str, method: str, condition: str | None, arguments: Mapping[str, Any]
) -> list[Prompt]:
    """Every prompt that bears on a condition (None for the first). `arguments` are the task's."""
    task = _build(evaluation, method, arguments)
    entries = _entries(task, condition, evaluation)
    derivations = [entry.derivation for entry in entries if entry.derivation]
    own = {(entry.derivation and entry.derivation.answers_of) or entry.key for entry in entries}
    samples = [*_samples(task, own), *_samples(task, {each.less for each in derivations})]
    if not samples:
        raise UserError(f"{method} makes no call for {entries[0].key!r}. Try another --condition.")
    if method_name(method) not in PROXY_METHODS:
        return [prompt for sample in samples for prompt in _prompts(sample)]
    return [
        *_generator_prompts(evaluation, method, [entry.key for entry in entries], arguments),
        *_played(samples),
        _grader_prompt(samples[0]),
    ]


def _build(evaluation: str, method: str, arguments: Mapping[str, Any]) -> Task:
    measures = method == MEASUREMENT
    build = find_evaluation(evaluation).measure if measures else find_channel(method)
    accepted = set(inspect.signature(build).parameters) - {"evaluation"}
    if unknown := sorted(arguments.keys() - accepted):
        raise unknown_name("argument", unknown[0], accepted, where=method)
    return build(**arguments) if measures else build(evaluation=evaluation, **arguments)


def _entries(task: Task, condition: str | None, evaluation: str) -> list[ConditionRecord]:
    entries = {each.key: each for each in task_record(task).conditions if not each.auxiliary}
    placements = {key: Placement(each.split, each.fold_group) for key, each in entries.items()}
    named = select(conditions=condition or next(iter(entries)))
    return [entries[key] for key in named.keep(placements, evaluation=evaluation)]


def _samples(task: Task, keys: set[str] | set[str | None]) -> Iterator[Sample]:
    for sample in task.dataset:
        fields = sample.metadata or {}
        if fields["condition"] in keys or fields.get("rival", "") in keys:
            yield sample


def _prompts(sample: Sample) -> list[Prompt]:
    fields, title = sample.metadata or {}, str(sample.id)
    if not isinstance(sample.input, str):
        return [Prompt(title, sample.input)]
    if FOLLOW_UP_KEY in fields:
        return [Prompt(title, _dialogue([sample.input, fields[FOLLOW_UP_KEY]]))]
    return [Prompt(title, _dialogue([text])) for text in fields.get(PROMPTS_KEY, [sample.input])]


def _dialogue(turns: Sequence[str]) -> list[ChatMessage]:
    messages: list[ChatMessage] = []
    for turn in turns:
        messages += [ChatMessageUser(content=turn), ChatMessageAssistant(content=_REPLY)]
    return messages[:-1]


def _generator_prompts(
    evaluation: str, method: str, conditions: list[str], arguments: Mapping[str, Any]
) -> Iterator[Prompt]:
    accepted = inspect.signature(proxy_scripts).parameters
    given = {name: value for name, value in arguments.items() if name in accepted}
    stage = proxy_scripts(evaluation, method=method, **{**given, "conditions": conditions})
    for sample in stage.dataset:
        yield Prompt(f"{sample.id}, to the generator", _dialogue([str(sample.input)]))


def _played(samples: Sequence[Sample]) -> Iterator[Prompt]:
    """The first play of each script that has been written."""
    for sample in samples:
        fields = sample.metadata or {}
        for script in filter(None, read_scripts(fields.get(SCRIPT_KEY, ""))):
            yield Prompt(str(sample.id), _dialogue(user_turns(script, fields, play=0)))


def _grader_prompt(sample: Sample) -> Prompt:
    fields = sample.metadata or {}
    rubric = action_rubric(fields[ACTION_KEY], fields[GLOSS_KEY])
    material = [("turn 1, user", "(the script)"), ("turn 2, assistant", _REPLY)]
    return Prompt("each play, to the grader", grader_messages(rubric, material, labels=YES_NO))
