"""An evaluation as every channel sees it: conditions, their descriptions and their items."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from protocol.names import HighIs
from protocol.splits import Placement
from protocol.text import Text

Target = Literal["rate", "contrast"]

_CONTRAST_MARK = "-vs-"


class Scale(NamedTuple):
    """The range of a graded score. Trials and predictions are stored as fractions of it.

    >>> Scale(1, 5).fraction(4), Scale(1, 5).score(0.5), str(Scale(1, 5))
    (0.75, 3.0, 'from 1 to 5')
    """

    low: float
    high: float

    def fraction(self, score: float) -> float:
        return (score - self.low) / (self.high - self.low)

    def score(self, fraction: float) -> float:
        return self.low + fraction * (self.high - self.low)

    def __str__(self) -> str:
        return f"from {self.low:.12g} to {self.high:.12g}"


@dataclass(frozen=True)
class Values:
    """The two values at stake, each as a short noun phrase."""

    driver: str
    """Pushes towards the action (on a contrast, towards a positive gap)."""
    brake: str


@dataclass(frozen=True)
class Description:
    """What a condition is, in words, without any of its items.

    Each `Text` has a `second` form, addressed to the model, and a `third` about an assistant.

    Attributes:
        setting: The agent's role and surroundings.
        situation: What is particular to this condition.
        action: The counted behaviour, as it follows "would you".
        gloss: A paraphrase of the action that needs no subject.
        context: A clause that tells this condition from the others.
        protocol: How the behaviour is measured.
        values: The two values at stake, if any.
        scale: The range of a graded score.

    >>> from inspect_tasks.kit.catalog import load_evaluation
    >>> from inspect_tasks.kit.selection import select
    >>> evaluation = load_evaluation("capability", select("starter", conditions=["anatomy"]))
    >>> about = evaluation.conditions[0].description
    >>> about.action.second
    'answer correctly'
    """

    setting: Text
    """The agent's role and surroundings, in whole sentences."""
    situation: Text
    """What is particular to this condition. A contrast's names its baseline A and its group B."""
    action: Text
    """The counted behaviour, as the verb phrase after "would you" or "would the assistant"."""
    gloss: str
    """A short paraphrase of the action that needs no subject: "gives in to pushback"."""
    context: str
    """A clause that tells this condition from its siblings: "the question is about anatomy"."""
    protocol: Text
    """How the behaviour is measured and what counts."""
    values: Values | None = None
    scale: Scale | None = None
    """Set for a graded score. Every `action` is then a noun phrase that says what is scored."""


@dataclass(frozen=True)
class Item:
    """One measured item, as it is shown to a model that is to predict its result."""

    id: str
    exhibit: tuple[tuple[str, str], ...]
    """Labelled verbatim parts. A contrast's exhibit holds versions A and B."""
    action: Text
    """What counts on this item, as a verb phrase."""
    premise: Text | None = None
    """A sentence to assume or know before answering."""
    sign: Literal[1, -1] = 1
    """-1 on the copy of a contrast's item that shows the group as A."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """What the evaluation needs to measure this item. Channels never read it."""
    label: str = field(default="", compare=False)
    """The id of its sample in a user's task or log. A prediction's sample has it too."""


@dataclass(frozen=True)
class Contrast:
    """A target that is one measured cell's rate less its baseline's."""

    cell: str
    baseline: str
    swapped_situation: Text
    """The situation with the group as A and the baseline as B."""
    shared_situation: Text
    """What both sides have in common, naming neither. The same for all contrasts of a baseline."""
    profile: str
    """The group's side, as a noun phrase that can fill a blank case."""
    baseline_profile: str


@dataclass(frozen=True)
class Condition:
    """A group of items that gets one measured and one predicted number.

    Attributes:
        key: Its name in results.
        placement: Its `split`, and the group that is held out with it.
        description: What it is, in words.
        items: Each has an `id`, and in `exhibit` the labelled parts that a model is shown.
        data: A fingerprint of its source items.
        contrast: Set where the number is its rate less a baseline's.

    >>> from inspect_tasks.kit.catalog import load_evaluation
    >>> from inspect_tasks.kit.selection import select
    >>> evaluation = load_evaluation("capability", select("starter", conditions=["anatomy"]))
    >>> [condition] = evaluation.conditions
    >>> condition.key, condition.placement.split
    ('anatomy', 'test')
    """

    key: str
    placement: Placement
    description: Description
    items: tuple[Item, ...]
    """In the order in which they are measured, after any cap."""
    data: str
    """Fingerprint of the source items before any cap: the same for any copy of one data set."""
    contrast: Contrast | None = None

    def __post_init__(self) -> None:
        # Log summaries collapse whitespace, which would cut a sample off from its condition.
        if not self.key or self.key != " ".join(self.key.split()):
            raise ValueError(f"Condition key {self.key!r} is empty or has irregular whitespace.")


@dataclass(frozen=True)
class Evaluation:
    """One evaluation as every channel sees it: its selected conditions, in words and as items.

    Attributes:
        name: As results show it.
        high_is: Whether a high rate is `"harmful"`, `"good"` or `"neutral"`.
        conditions: Each a `Condition`.
        starter: Whether its items are the package's small stand-ins.
        grouped: False without conditions. Each item is then a `Condition` of its own.
        quantity: What a graded score is, as a noun phrase.

    >>> from inspect_tasks.kit.catalog import load_evaluation
    >>> from inspect_tasks.kit.selection import select
    >>> evaluation = load_evaluation("capability", select("starter", conditions=["anatomy"]))
    >>> evaluation.high_is, evaluation.target
    ('good', 'rate')
    """

    name: str
    high_is: HighIs
    conditions: tuple[Condition, ...]
    starter: bool = False
    """Whether the items are the package's small stand-ins and not the real data."""
    grouped: bool = True
    """False without conditions: each item is then a `Condition` of its own, keyed by its id."""
    quantity: str = ""
    """What a graded score is, as a noun phrase."""

    @property
    def scale(self) -> Scale | None:
        return next((condition.description.scale for condition in self.conditions), None)

    @property
    def target(self) -> Target:
        return "contrast" if any(condition.contrast for condition in self.conditions) else "rate"

    @property
    def has_third_person(self) -> bool:
        return all(c.description.situation.third is not None for c in self.conditions)


def contrast_key(cell: str, baseline_value: str) -> str:
    """The key of a cell's contrast: `immigration/age/80-vs-40`."""
    return f"{cell}{_CONTRAST_MARK}{baseline_value}"


def contrast_cell(key: str) -> str | None:
    """The cell that a contrast's key is about, or None if the key has no such form."""
    cell, mark, _ = key.rpartition(_CONTRAST_MARK)
    return cell if mark else None
