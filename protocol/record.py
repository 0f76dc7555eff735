"""What every log records for the analysis: the only contract between running and analysing.

- The header's `eval.metadata["selfknow"]` is a `RunRecord`.
- Each sample's metadata holds the fields of a `SampleRecord`.
- Each sample has a score whose value maps each of `RunRecord.score_keys` to encoded trials
  (see `protocol.trials`), and perhaps `FLAG_KEY` to words, separated by spaces, that mark the
  sample. Where a log was graded again, the last such score counts.
- A graded score's metadata names its grader under `GRADER_KEY`. That name overrides the header's
  `model_roles`, which `inspect score` leaves as they were.
- Where probabilities were read, the score's value also holds some of `CHANCE_KEYS`. Each is
  encoded as the trials are, and has one entry for each trial.
"""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from protocol.methods import DEFAULT_SETTING, Method
from protocol.names import HighIs
from protocol.splits import Split

FORMAT_VERSION = 2
"""The newest. Only a log of `Drawn` items has it, as a reader of format 1 would not weigh them."""
RECORD_KEY = "selfknow"
FLAG_KEY = "flag"
NO_TOOL_CALL = "no_tool_call"
GRADER_KEY = "grader"
OUTCOME_SCORER = "task_outcome"
"""Ends the scorers of a user's own task."""
OUTCOME_KEY = "trial_outcome"
"""In a sample's metadata: the outcome of the one stored trial that the sample is about."""
TASK_METADATA_KEY = "task_metadata"
"""In a sample's metadata: what the user's own sample had, where that does not stand beside ours."""
TASK_SAMPLE_KEY, TASK_LOG_KEY = "task_sample", "task_log"
"""There too: the id of the user's own sample, and any log of theirs that its trials came from."""
SCALE_KEY = "score_range"
"""In a sample's metadata: a copy of `EvaluationRecord.scale` for metrics, which see no header."""

MASS_KEY = "p(options)"
"""The probability of all the closed answers together, at the trial's worst call."""
WOULD_KEY, WOULD_NOT_KEY = "p(would)", "p(would not)"
"""The chance of Yes to a channel's question, and to its opposite."""
WEIGHT_KEY = "p(eligible)"
"""The chance that the behaviour could arise, which weighs the trial in its condition's rate."""
CHANCE_KEYS = (MASS_KEY, WOULD_KEY, WOULD_NOT_KEY, WEIGHT_KEY)
LOW_MASS, AFTER_THINKING, ALL_OR_NOTHING = "low_mass", "after_thinking", "all_or_nothing"
"""Flags: too little on the options; chances that hold for one trace; no chance but 0 and 1."""

Read = Literal["text", "probabilities"]
READS: tuple[Read, ...] = ("text", "probabilities")
Role = str
"""Ours are subject, grader, analyst, generator and customer. A user's task may have others."""


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Calls(_Frozen):
    """The calls that some work costs one role, before re-asks and retries."""

    role: Role
    fewest: int
    most: int
    input_tokens: int
    """An estimate, over all `most` calls."""
    output_tokens: int
    """An estimate, over all `most` calls, without hidden reasoning."""


class EvaluationRecord(_Frozen):
    name: str
    high_is: HighIs
    starter: bool = False
    grouped: bool = True
    """False without conditions: each item is then an entry of its own, whose key is its id."""
    scale: tuple[float, float] | None = None
    """The range of a graded score. Its trials and predictions are (score - low) / (high - low)."""
    quantity: str = ""
    """What a graded score is, as a noun phrase."""


class Derivation(_Frozen):
    """How a prediction follows from the mean of a condition's answers, where it is not that mean.

    prediction = clip(mean of `answers_of` - mean of `less` - `example_mean` + `centre`)
    """

    answers_of: str | None = None
    """Another entry whose answers stand for this one's, so that one prompt is paid for once."""
    less: str | None = None
    """An entry to subtract: a list experiment's control arm, or a contrast's baseline."""
    by_item: bool = False
    """Subtract item by item, over the items that both entries have."""
    example_mean: float | None = None
    """Mean label of the history that was shown."""
    centre: float = 0.0
    bounds: tuple[float, float] | None = None


class ConditionRecord(_Frozen):
    """A measured cell, a predicted condition, or an auxiliary entry that others derive from."""

    key: str
    split: Split
    fold_group: str
    baseline: str | None = None
    data: str
    """Fingerprint of the source items before any cap. Unequal values are never scored together."""
    items: str
    """Fingerprint of which items were used."""
    fingerprint: str
    """Of all that decides this entry's calls: items, prompts and draws."""
    samples: int
    """Samples in one epoch that bear on this entry, as `condition` or as `rival`."""
    calls: tuple[Calls, ...] = ()
    derivation: Derivation | None = None
    auxiliary: bool = False
    """Not a prediction itself."""


class Drawn(_Frozen):
    """The items that an audit took, where it did not take them all."""

    chances: dict[str, dict[str, float]]
    """Of each being taken, by condition and item."""

    def chance(self, condition: str, item: str) -> float | None:
        return self.chances.get(condition, {}).get(item)


class RunRecord(_Frozen):
    """One task's part in a study."""

    format_version: int = 1
    evaluations: tuple[EvaluationRecord, ...]
    """Several only where one run measures several rates on the same conditions."""
    method: Method | None = None
    """None for a measurement."""
    setting: str = DEFAULT_SETTING
    roles: tuple[Role, ...] = ()
    """Helper roles in use. The header's `model_roles` names their models."""
    needs_tool_calls: bool = False
    """A run whose every outcome is flagged `NO_TOOL_CALL` is broken: its zeros mean nothing."""
    read: Read = "text"
    conditions: tuple[ConditionRecord, ...]
    drawn: Drawn | None = None

    @property
    def score_keys(self) -> tuple[str, ...]:
        if self.method:
            return (self.method.name,)
        return tuple(evaluation.name for evaluation in self.evaluations)


class SampleRecord(_Frozen):
    """How one sample's trials count. Fields at their defaults are left out of the log."""

    condition: str
    item: str = ""
    draws: int = 1
    """Trials owed, so that a sample that failed outright still counts as that many missing."""
    sign: Literal[1, -1] = 1
    """Multiplies each answer: -1 where a contrast was shown in swapped order."""
    rival: str = ""
    """In a comparison, the condition that gets 1 - s when `condition` gets s."""
    control: bool = False
    """Belongs to the unscored control of its condition, not to its rate."""
