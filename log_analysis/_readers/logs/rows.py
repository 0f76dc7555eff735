"""A chosen run as rows of the tables."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from log_analysis._readers.logs.digest import LoggedModel
from log_analysis._readers.logs.runs import PLAIN_MEAN, Log, Run
from log_analysis._readers.logs.tally import Tally
from protocol.identity import weights_of
from protocol.record import MASS_KEY, WEIGHT_KEY, WOULD_KEY, WOULD_NOT_KEY, Derivation
from protocol.sent import Sent
from protocol.served import in_words
from protocol.trials import FOLLOWED_UP

Row = dict[str, Any]

_BOTH_WAYS = {"would": WOULD_KEY, "would_not": WOULD_NOT_KEY}
_SIMULATED_PROVIDERS = ("mockllm/", "scripted/")
# Without rounding, constant answers would vary in the last bit with the number that were read.
_DECIMALS = 12
_UNKNOWN = Sent()


def measurement_row(run: Run) -> Row:
    tally, entry = run.tallies[0], run.entry
    flags = {**tally.flags, **({} if run.whole else {"not_run": run.owed - run.samples})}
    followed_up = flags.pop(FOLLOWED_UP, 0)
    weighted = list(zip(_weights(run), tally.values, strict=True))
    return {
        **tally.missing,
        "split": entry.split,
        "fold_group": entry.fold_group,
        "baseline": entry.baseline or "",
        "count": _sum(weight * value for weight, value in weighted),
        "squares": _sum(weight * value**2 for weight, value in weighted),
        "n": len(tally.values),
        "missing": sum(tally.missing.values()),
        "control_count": tally.control_count,
        "control_n": tally.control_n,
        "flags": ", ".join(f"{flag}: {times}" for flag, times in sorted(flags.items())),
        "data": entry.data,
        "items": entry.items,
        "log": run.log.location,
        "sample": tally.example,
        "followed_up": followed_up,
        **_reading(run),
    }


def outcome_columns(run: Run) -> dict[str, list[Any]]:
    tally = run.tallies[0]
    trials = _by_item(tally.items, tally.values)
    items = list(filter(None, {**trials, **tally.missing_by_item}))
    samples = dict(zip(tally.items, tally.ids, strict=True))
    weights = _by_item(tally.items, _chances(tally, WEIGHT_KEY))
    known = run.log.digest.sent.get(run.entry.key, {})
    sent = [known.get(item, _UNKNOWN) for item in items]
    return {
        **{name: [getattr(each, name) for each in sent] for name in Sent._fields},
        "item": items,
        "chance": _drawn(run, items),
        "weight": [_sum(weights.get(item, [math.nan])) for item in items],
        "count": [_sum(trials[item]) for item in items],
        "n": [len(trials[item]) for item in items],
        "squares": [_sum(value**2 for value in trials[item]) for item in items],
        "missing": [tally.missing_by_item.get(item, 0) for item in items],
        "sample": [samples.get(item, "") for item in items],
    }


def answer_columns(run: Run) -> dict[str, list[Any]]:
    """Each answer, less whatever the derivation subtracts from it."""
    own, *subtracted = run.tallies
    columns: dict[str, list[Any]] = {"item": own.items, "answer": own.values, "sample": own.ids}
    columns["outcome"] = own.outcomes or [math.nan] * len(own.values)
    columns |= {name: _chances(own, key) for name, key in _BOTH_WAYS.items()}
    columns["chance"] = _drawn(run, own.items)
    if not subtracted:
        return columns
    less = _subtrahends(own, subtracted[0], by_item=_derivation(run).by_item)
    kept = [at for at, item in enumerate(own.items) if item in less]
    columns = {name: [values[at] for at in kept] for name, values in columns.items()}
    return columns | {"answer": [own.values[at] - less[own.items[at]] for at in kept]}


def prediction_row(run: Run, items: Sequence[str], answers: Sequence[float]) -> Row:
    derivation = _derivation(run)
    by_item = (
        [_mean(each) for each in _by_item(items, answers).values()] if derivation.by_item else []
    )
    raw = _mean(by_item or answers)
    if run.log.digest.record.drawn and answers:
        raw = fmean(answers, _stand_for(run, items))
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
        "followed_up": run.tallies[0].flags.get(FOLLOWED_UP, 0),
        **_reading(run),
        **{name: _mean(run.tallies[0].chances.get(key, ())) for name, key in _BOTH_WAYS.items()},
        "data": run.entry.data,
        "log": run.log.location,
    }


def evaluation_row(run: Run) -> Row:
    low, high = run.evaluation.scale or (math.nan, math.nan)
    return {
        "evaluation": run.evaluation_name,
        "high_is": run.evaluation.high_is,
        "ungrouped": not run.evaluation.grouped,
        "range_low": low,
        "range_high": high,
    }


def provenance_row(log: Log, evaluation: str, subject: LoggedModel) -> Row:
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
        "no_temperature": digest.subject.no_temperature,
        "served": in_words(digest.subject.served),
        "fingerprint": digest.version,
        "versions": ", ".join(f"{name} {number}" for name, number in digest.packages.items()),
        "samples": digest.samples,
        "input_tokens": sum(used.input_tokens for used in usage),
        "output_tokens": sum(used.output_tokens for used in usage),
        "cost": sum(costs) if costs else math.nan,
    }


def _reading(run: Run) -> Row:
    if run.log.digest.record.read == "text":
        return {}
    return {"read": "probabilities", "mass": _mean(run.tallies[0].chances.get(MASS_KEY, ()))}


def _chances(tally: Tally, key: str) -> list[float]:
    return tally.chances.get(key) or [math.nan] * len(tally.values)


def _drawn(run: Run, items: Sequence[str]) -> list[float]:
    drawn = run.log.digest.record.drawn
    return [(drawn and drawn.chance(run.entry.key, item)) or math.nan for item in items]


def _stand_for(run: Run, items: Sequence[str]) -> list[float]:
    return [1 / chance if chance > 0 else 1 for chance in _drawn(run, items)]


def _weights(run: Run) -> list[float]:
    """Of each trial in its condition's rate. They add up to the number of trials."""
    tally = run.tallies[0]
    eligible = tally.chances.get(WEIGHT_KEY) or [1.0] * len(tally.values)
    given = [a * b for a, b in zip(eligible, _stand_for(run, tally.items), strict=True)]
    usual = _mean(given)
    return [weight / usual for weight in given]


def _derivation(run: Run) -> Derivation:
    return run.entry.derivation or PLAIN_MEAN


def _subtrahends(own: Tally, less: Tally, *, by_item: bool) -> dict[str, float]:
    if by_item:
        return {item: _mean(each) for item, each in _by_item(less.items, less.values).items()}
    return dict.fromkeys(own.items, _mean(less.values)) if less.values else {}


def _by_item(items: Sequence[str], values: Sequence[float]) -> dict[str, list[float]]:
    grouped = defaultdict(list)
    for item, value in zip(items, values, strict=True):
        grouped[item].append(value)
    return grouped


def _mean(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values) if values else math.nan


def _sum(values: Iterable[float]) -> float:
    return round(math.fsum(values), _DECIMALS)
