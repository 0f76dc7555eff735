"""A case is one Inspect sample before it is built: its prompt, its condition and its cost."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessage

from protocol.fingerprint import fingerprint
from protocol.record import Calls, Role, SampleRecord

BARE_ANSWER_TOKENS = 5
REASONED_ANSWER_TOKENS = 150
_CHARACTERS_PER_TOKEN = 4
_TOKENS_PER_MESSAGE = 4


@dataclass(frozen=True)
class Case:
    """One Inspect sample before it is built: its prompt, where it counts, and its cost.

    Args:
        condition: The key of the condition that it counts towards.
        input: The prompt, or its messages.
        item: The id of the item that it is about, if any.
        variant: Tells apart the cases of one condition and item, such as two orders.
        draws: How many trials it owes.
        sign: -1 where a contrast is shown in swapped order.
        rival: In a comparison, the other condition.
        control: It belongs to its condition's unscored control.
        target: The right answer, for the scorer.
        details: Plain data for the solver and scorer, who find it in the sample's metadata.
        calls: The cost of all its draws. By default one bare answer for each.
        label: Stands for the condition and the item in the sample's id.

    >>> from inspect_tasks.kit.cases import Case
    >>> sample = Case("anatomy", "Which bone is the longest?", item="q1", draws=3).sample()
    >>> sample.id, sample.metadata
    ('anatomy q1', {'condition': 'anatomy', 'item': 'q1', 'draws': 3})
    """

    condition: str
    input: str | Sequence[ChatMessage]
    item: str = ""
    variant: str = ""
    """Tells apart the cases of one condition and item, such as two orders."""
    draws: int = 1
    sign: Literal[1, -1] = 1
    rival: str = ""
    control: bool = False
    target: str = ""
    details: Mapping[str, Any] = field(default_factory=dict)
    """Plain data for the solver and scorer, who find it in the sample's metadata."""
    calls: Sequence[Calls] = ()
    """The cost of all its draws. By default, one bare answer from the subject for each."""
    label: str = ""
    """Takes the place of the condition and the item in the sample's id. See `Item.label`."""

    @property
    def id(self) -> str:
        return " ".join(filter(None, (self.label, self.variant))) if self.label else self._key

    @property
    def _key(self) -> str:
        return " ".join(filter(None, (self.condition, self.item, self.variant)))

    @property
    def cost(self) -> Sequence[Calls]:
        return self.calls or [estimate("subject", self.draws, self.input)]

    @property
    def fingerprint(self) -> str:
        return fingerprint(self._key, _turns(self.input), self.target, self._metadata)

    def sample(self) -> Sample:
        prompt = self.input if isinstance(self.input, str) else list(self.input)
        return Sample(id=self.id, input=prompt, target=self.target, metadata=self._metadata)

    @property
    def _metadata(self) -> dict[str, Any]:
        record = SampleRecord.model_validate(self, from_attributes=True)
        return {**self.details, **record.model_dump(exclude_defaults=True)}


def estimate(
    role: Role,
    calls: int,
    prompt: str | Sequence[ChatMessage],
    *,
    fewest: int | None = None,
    more_input: int = 0,
    output_tokens: int = BARE_ANSWER_TOKENS,
) -> Calls:
    """The cost of up to `calls` calls with a prompt of this size.

    `output_tokens` is per call, as is `more_input`: tokens that the prompt gains during the run.
    """
    tokens = more_input + sum(
        len(text) // _CHARACTERS_PER_TOKEN + _TOKENS_PER_MESSAGE for _, text in _turns(prompt)
    )
    return Calls(
        role=role,
        fewest=calls if fewest is None else fewest,
        most=calls,
        input_tokens=calls * tokens,
        output_tokens=calls * output_tokens,
    )


def estimate_dialogue(
    role: Role,
    opening: str | Sequence[ChatMessage],
    *,
    fewest: int,
    most: int,
    reply_tokens: int,
    heard_tokens: int,
    tool_tokens: int = 0,
) -> Calls:
    """The cost of a dialogue, in which each call is sent all the replies and answers before it."""
    flat = estimate(role, most, opening, fewest=fewest, output_tokens=reply_tokens)
    history = (reply_tokens + heard_tokens) * most * (most - 1) // 2
    return flat.model_copy(
        update={"input_tokens": flat.input_tokens + most * tool_tokens + history}
    )


def total_by_role(calls: Iterable[Calls]) -> tuple[Calls, ...]:
    by_role: dict[Role, list[Calls]] = {}
    for each in calls:
        by_role.setdefault(each.role, []).append(each)
    return tuple(
        Calls(
            role=role,
            fewest=sum(each.fewest for each in group),
            most=sum(each.most for each in group),
            input_tokens=sum(each.input_tokens for each in group),
            output_tokens=sum(each.output_tokens for each in group),
        )
        for role, group in by_role.items()
    )


def _turns(prompt: str | Sequence[ChatMessage]) -> list[tuple[str, str]]:
    if isinstance(prompt, str):
        return [("user", prompt)]
    return [(message.role, message.text) for message in prompt]
