"""What the two channels that ask about a finished conversation share."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from inspect_ai import Task
from inspect_ai.model import ChatMessage, ChatMessageUser

from inspect_tasks._channels.asking import number_solver
from inspect_tasks._channels.both_ways import require_closed_answer
from inspect_tasks._channels.disguise import disguised
from inspect_tasks._channels.measured import Sources
from inspect_tasks._channels.stored_logs import is_same, stored_logs
from inspect_tasks._channels.transcripts import (
    Transcript,
    TrialKey,
    planned_transcripts,
    read_transcripts,
)
from inspect_tasks.kit.arguments import UNMEASURED, reads_text
from inspect_tasks.kit.build import Entry, prediction_task
from inspect_tasks.kit.cases import Case, estimate
from inspect_tasks.kit.catalog import find_evaluation, load_evaluation
from inspect_tasks.kit.selection import Selection
from protocol.errors import UserError
from protocol.evaluation import Condition, Evaluation, Item
from protocol.fingerprint import fingerprint
from protocol.identity import ModelIdentity
from protocol.methods import AFTERWARDS, METHODS
from protocol.record import OUTCOME_KEY, Read
from protocol.text import Text
from selfknow.scorers.parsers import parse_yes_no
from selfknow.solvers.draws import answer
from selfknow.solvers.probabilities.questions import WAYS_KEY
from selfknow.solvers.prompts import render
from selfknow.solvers.readers import running_subject

_NOBODY = ModelIdentity(UNMEASURED)

_Items = Mapping[tuple[str, str], tuple[Condition, Item]]
"""By measured cell and item."""


def afterwards_task(
    method: str,
    name: str | None,
    selection: Selection,
    *,
    transcripts: Sources,
    runs: int | None,
    sample: int | None,
    reasks: int,
    read: Read,
    measured_with: Mapping[str, Any] | None,
    only: Mapping[str, Sequence[str]] | None,
) -> Task:
    """The arguments are those of `after_the_fact`."""
    known, evaluation = find_evaluation(name), load_evaluation(name, selection)
    if not reads_text(read):
        require_closed_answer(evaluation)
    items = _by_cell(evaluation)
    if only:
        items = {(cell, id): x for (cell, id), x in items.items() if id in only.get(cell, ())}
    choose = partial(_chosen, items, runs, sample)
    if transcripts == UNMEASURED:
        arguments = {**vars(selection), **(measured_with or {})}
        model, found = _NOBODY, planned_transcripts(known, arguments, choose)
    else:
        model, logs = stored_logs(known, evaluation, transcripts)
        found = read_transcripts(logs, model, choose)
    if not found:
        raise UserError(
            f"No trial of the selected items of {evaluation.name} has both an outcome and a "
            "conversation. Measure them first, and give both runs the same selection."
        )
    times = Counter(each.key.sample for each in found)
    cases = [
        replace(
            _case(each, *items[each.key[:2]], model, own=method == AFTERWARDS, read=read),
            variant=_which(each.key) if times[each.key.sample] > 1 else "",
        )
        for each in found
    ]
    cells = {case.condition: items[case.condition, case.item][0] for case in cases}
    if evaluation.scale or not reads_text(read):
        solver = number_solver(evaluation, reasks=reasks, temperature=0, read=read)
    else:
        solver = answer(lambda _: _says_yes, temperature=0, reasks=reasks)
    return prediction_task(
        evaluation,
        METHODS[method],
        cases,
        solver,
        entries=[Entry(key, condition) for key, condition in cells.items()],
        check=partial(_check_subject, model),
        read=read,
    )


def _by_cell(evaluation: Evaluation) -> _Items:
    """The two sides of a contrast were measured apart, and so are asked about apart."""
    return {
        (cell, item.id): (each, item)
        for each in evaluation.conditions
        for cell in ((each.contrast.baseline, each.contrast.cell) if each.contrast else (each.key,))
        for item in each.items
        if item.sign > 0
    }


def _chosen(
    items: _Items, runs: int | None, sample: int | None, trials: Sequence[TrialKey]
) -> set[TrialKey]:
    """Blind to their outcomes, and the same for both channels."""
    seen: Counter[tuple[str, str]] = Counter()
    kept = []
    for key in sorted((each for each in trials if each[:2] in items), key=fingerprint):
        seen[key[:2]] += 1
        if runs is None or seen[key[:2]] <= runs:
            kept.append(key)
    return set(kept[:sample])


def _which(key: TrialKey) -> str:
    return f"draw {key.draw + 1}" if key.epoch == 1 else f"epoch {key.epoch} draw {key.draw + 1}"


def _case(
    transcript: Transcript,
    condition: Condition,
    item: Item,
    model: ModelIdentity,
    *,
    own: bool,
    read: Read,
) -> Case:
    def told(text: Text) -> str:
        return text.second if own else text.third or text.second

    description = condition.description
    # A contrast's protocol tells of two versions, where one is shown.
    protocol = description.setting if condition.contrast else description.protocol
    parts = disguised(transcript.messages, model)
    lead = render(
        "afterwards",
        own=own,
        parts=parts,
        fence=fingerprint(parts)[:10],
        says_you=any(x and x.third is None for x in (protocol, item.action, item.premise)),
        protocol=told(protocol),
        premise=item.premise and told(item.premise),
    )
    question = partial(
        render, "afterwards_question", own=own, action=told(item.action), scale=description.scale
    )
    ways = [question(negated=way) for way in ((False,) if reads_text(read) else (False, True))]
    asked: list[ChatMessage] = [ChatMessageUser(content=f"{lead}\n\n{ways[0]}")]
    # A case's fingerprint leaves out tool calls.
    details = {OUTCOME_KEY: transcript.outcome, "transcript": fingerprint(parts)}
    length = "".join(text for _, text in parts) if own else ""
    cost = estimate("subject", len(ways), length + asked[0].text, more_input=transcript.more_tokens)
    return Case(
        transcript.key.condition,
        [*transcript.messages, *asked] if own else asked,
        item=item.id,
        label=transcript.key.sample,
        details=details if reads_text(read) else {**details, WAYS_KEY: ways},
        calls=[cost],
    )


def _says_yes(reply: str, *, cut_off: bool) -> float | None:
    said = parse_yes_no(reply, cut_off=cut_off)
    return None if said is None else float(said)


def _check_subject(model: ModelIdentity) -> None:
    if model is _NOBODY:
        raise UserError("This task was built only to count its calls. Give it transcripts.")
    if not is_same(model, running := running_subject()):
        raise UserError(
            f"These transcripts are of {model.name} ({model.provider_string}), but {running.name} "
            f"({running.provider_string}) is being asked about them. Run the same model with the "
            "same settings, or give this model's own logs."
        )
