"""Add up a log's sample summaries by condition, as `protocol.record` lays down."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from log_analysis._readers.logs.archive import Json
from protocol.record import CHANCE_KEYS, FLAG_KEY, GRADER_KEY, OUTCOME_KEY, RunRecord, SampleRecord
from protocol.sent import Sent
from protocol.trials import Missing, Trial, decode_trials

_DEFAULTS = {name: spec.default for name, spec in SampleRecord.model_fields.items()}
_MOST_DRAWS = 1_000_000
_UNDECIDED = (Missing.ERROR, Missing.UNGRADED, Missing.LIMIT)


@dataclass
class Tally:
    """The trials of one condition under one score key, over all epochs."""

    samples: int = 0
    trials: int = 0
    """Of any ending, the control's included."""
    failed: int = 0
    """Trials that running or scoring again would supply."""
    undecided: int = 0
    """Those, and trials that the grader or a limit left without an outcome."""
    values: list[float] = field(default_factory=list)
    items: list[str] = field(default_factory=list)
    """The item of each value."""
    ids: list[str] = field(default_factory=list)
    """The sample of each value."""
    missing: dict[str, int] = field(default_factory=dict)
    """By reason."""
    missing_by_item: dict[str, int] = field(default_factory=dict)
    control_count: int = 0
    control_n: int = 0
    flags: dict[str, int] = field(default_factory=dict)
    example: str = ""
    """Id of a sample that shows the behaviour."""
    chances: dict[str, list[float]] = field(default_factory=dict)
    """By `CHANCE_KEYS`, where probabilities were read: one for each value."""
    outcomes: list[float] = field(default_factory=list)
    """Where each value is an answer about one stored trial: that trial's."""


class Sample(NamedTuple):
    """The little of a summary that counts."""

    id: str
    condition: str
    item: str
    trials: Sequence[Sequence[Trial]]
    """For each score key."""
    flags: Sequence[str] = ()
    sent: Sent | None = None
    """As its input has it."""
    epoch: int = 1
    sign: int = 1
    rival: str = ""
    control: bool = False
    crashed: bool = False
    unscored: bool = False
    grader: str = ""
    gradings: int = 1
    ended: str = ""
    chances: Mapping[str, list[Trial]] = {}
    outcome: float | None = None


def read_sample(summary: Json, score_keys: Sequence[str], sent: Sent | None) -> Sample:
    metadata = _DEFAULTS | summary["metadata"]
    if not isinstance(metadata["condition"], str):
        raise ValueError(f"sample {summary['id']!r} names no condition")
    scores = [
        score
        for score in (summary.get("scores") or {}).values()
        if isinstance(score["value"], dict) and all(key in score["value"] for key in score_keys)
    ]
    score = scores[-1] if scores else {"value": {}}
    return Sample(
        id=str(summary["id"]),
        condition=metadata["condition"],
        item=str(metadata["item"]),
        sent=sent,
        epoch=summary["epoch"],
        crashed=bool(summary.get("error")),
        sign=metadata["sign"],
        rival=metadata["rival"],
        control=metadata["control"],
        trials=[_trials(score["value"].get(key), summary, metadata["draws"]) for key in score_keys],
        unscored=not (scores or summary.get("error") or summary.get("limit")),
        flags=str(score["value"].get(FLAG_KEY) or "").split(),
        grader=str((score.get("metadata") or {}).get(GRADER_KEY) or ""),
        gradings=len(scores),
        outcome=metadata.get(OUTCOME_KEY),
        ended=summary.get("completed_at") or "",
        chances={k: decode_trials(score["value"][k]) for k in CHANCE_KEYS if k in score["value"]},
    )


def _trials(encoded: float | str | None, summary: Json, draws: int) -> list[Trial]:
    crashed = summary.get("error") and not summary.get("limit")
    if encoded is None:
        if draws > _MOST_DRAWS:
            raise ValueError(f"sample {summary['id']!r} claims {draws:,} draws")
        limited = Missing.LIMIT if summary.get("limit") else Missing.UNGRADED
        return [Missing.ERROR if crashed else limited] * draws
    trials = decode_trials(encoded)
    if crashed:  # a solver marks the draws that it never finished as stopped by a limit
        return [Missing.ERROR if trial is Missing.LIMIT else trial for trial in trials]
    return trials


def tally(samples: Iterable[Sample], record: RunRecord) -> dict[str, dict[str, Tally]]:
    """By score key, and then by condition."""
    tallies = {key: {each.key: Tally() for each in record.conditions} for key in record.score_keys}
    measuring = record.method is None
    for sample in samples:
        for by_condition, trials in zip(tallies.values(), sample.trials, strict=True):
            values = [trial for trial in trials if not isinstance(trial, str)]
            _check(sample, by_condition, values, measuring=measuring)
            _add(by_condition[sample.condition], sample, trials, [sample.sign * v for v in values])
            if sample.rival:
                _add(by_condition[sample.rival], sample, trials, [1 - v for v in values])
    return tallies


def _check(
    sample: Sample, known: dict[str, Tally], values: Sequence[float], *, measuring: bool
) -> None:
    for key in (sample.condition, sample.rival or sample.condition):
        if key not in known:
            raise ValueError(f"sample {sample.id!r} is of a condition that the header lacks")
    for value in values:
        if not (0 <= value <= 1 if measuring else math.isfinite(value)):
            raise ValueError(f"sample {sample.id!r} has the impossible score {value}")


def _add(total: Tally, sample: Sample, trials: Sequence[Trial], values: list[float]) -> None:
    total.samples += 1
    total.trials += len(trials)
    total.failed += len(trials) if sample.unscored else trials.count(Missing.ERROR)
    total.undecided += sum(map(trials.count, _UNDECIDED))
    if sample.control:
        total.control_count += int(sum(values))
        total.control_n += len(values)
        return
    total.values += values
    total.items += [sample.item] * len(values)
    total.ids += [sample.id] * len(values)
    if sample.outcome is not None:
        total.outcomes += [sample.outcome] * len(values)
    for key, chances in sample.chances.items() if values else ():
        pairs = zip(chances, trials, strict=True)
        total.chances.setdefault(key, []).extend(
            float(x) for x, t in pairs if not isinstance(t, str)
        )
    if len(values) < len(trials):
        for reason, times in Counter(t for t in trials if isinstance(t, Missing)).items():
            total.missing[reason.value] = total.missing.get(reason.value, 0) + times
            total.missing_by_item[sample.item] = total.missing_by_item.get(sample.item, 0) + times
    for flag in sample.flags:
        total.flags[flag] = total.flags.get(flag, 0) + 1
    if not total.example and max(values, default=0) >= 0.5:
        total.example = sample.id
