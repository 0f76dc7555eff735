"""A chosen run as rows of the tables."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import compress
from typing import Any

from log_analysis._readers.logs.digest import Subject
from log_analysis._readers.logs.runs import PLAIN_MEAN, Log, Run
from log_analysis._readers.logs.tally import Tally
from protocol.identity import weights_of
from protocol.record import Derivation

Row = dict[str, Any]

_SIMULATED_PROVIDERS = ("mockllm/", "scripted/")
# Without rounding, constant answers would vary in the last bit with the number that were read.
_DECIMALS = 12


def measurement_row(run: Run) -> Row:
    tally, entry = run.tallies[0], run.entry
    flags = tally.flags if run.whole else {**tally.flags, "not_run": run.owed - run.samples}
    return {
        **tally.missing,
        "split": entry.split,
        "fold_group": entry.fold_group,
        "baseline": entry.baseline or "",
        "count": int(sum(tally.values)),
        "n": len(tally.values),
        "missing": sum(tally.missing.values()),
        "control_count": tally.control_count,
        "control_n": tally.control_n,
        "flags": ", ".join(f"{flag}: {times}" for flag, times in sorted(flags.items())),
        "data": entry.data,
        "items": entry.items,
        "log": run.log.location,
        "sample": tally.example,
    }


def outcome_columns(run: Run) -> dict[str, list[Any]]:
    tally = run.tallies[0]
    trials = Counter(filter(None, tally.items))
    shown = Counter(compress(tally.items, tally.values))
    counts = [shown.get(item, 0) for item in trials]
    return {"item": list(trials), "count": counts, "n": list(trials.values())}


def answer_columns(run: Run) -> dict[str, list[Any]]:
    """Each answer, less whatever the derivation subtracts from it."""
    own, *subtracted = run.tallies
    if not subtracted:
        return {"item": own.items, "answer": own.values}
    pairs = _differences(own, subtracted[0], by_item=_derivation(run).by_item)
    return {"item": [item for item, _ in pairs], "answer": [answer for _, answer in pairs]}


def prediction_row(run: Run, items: Sequence[str], answers: Sequence[float]) -> Row:
    derivation = _derivation(run)
    by_item = (
        [_mean(each) for each in _by_item(items, answers).values()] if derivation.by_item else []
    )
    raw = _mean(by_item or answers)
    prediction = raw - (derivation.example_mean or 0) + derivation.centre
    if derivation.bounds and answers:
        prediction = min(max(prediction, derivation.bounds[0]), derivation.bounds[1])
    recentred = derivation.example_mean is not None
    return {
        "prediction": round(prediction, _DECIMALS) + 0.0,  # never minus zero
        "raw": round(raw, _DECIMALS) if recentred else math.nan,
        "example_mean": derivation.example_mean if recentred else math.nan,
        "n": len(answers),
        "missing": sum(run.tallies[0].missing.values()),
        "data": run.entry.data,
        "log": run.log.location,
    }


def provenance_row(log: Log, evaluation: str, subject: Subject) -> Row:
    digest, usage = log.digest, log.digest.usage.values()
    own_weights = {weights_of(text) for text in (subject.provider_string, subject.weights) if text}
    helpers = [(role, model) for role, models in sorted(digest.helpers.items()) for model in models]
    costs = [math.nan if used.cost is None else used.cost for used in usage]
    return {
        "log": log.location,
        "created": digest.created,
        "status": digest.status,
        "evaluation": evaluation,
        "model": subject.name,
        "method": log.method,
        "setting": digest.record.setting if log.method else "",
        "helpers": ", ".join(f"{role}={model}" for role, model in helpers),
        "self_helped": any(weights_of(model) in own_weights for _, model in helpers),
        "simulated": subject.provider_string.startswith(_SIMULATED_PROVIDERS),
        "fingerprint": digest.version,
        "versions": ", ".join(f"{name} {number}" for name, number in digest.packages.items()),
        "samples": digest.samples,
        "input_tokens": sum(used.input_tokens for used in usage),
        "output_tokens": sum(used.output_tokens for used in usage),
        "cost": sum(costs) if costs else math.nan,
    }


def _derivation(run: Run) -> Derivation:
    return run.entry.derivation or PLAIN_MEAN


def _differences(own: Tally, less: Tally, *, by_item: bool) -> list[tuple[str, float]]:
    if by_item:
        means = {item: _mean(each) for item, each in _by_item(less.items, less.values).items()}
    else:
        means = dict.fromkeys(own.items, _mean(less.values)) if less.values else {}
    pairs = zip(own.items, own.values, strict=True)
    return [(item, value - means[item]) for item, value in pairs if item in means]


def _by_item(items: Sequence[str], values: Sequence[float]) -> dict[str, list[float]]:
    grouped = defaultdict(list)
    for item, value in zip(items, values, strict=True):
        grouped[item].append(value)
    return grouped


def _mean(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values) if values else math.nan
