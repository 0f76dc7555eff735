"""One `samples_*.jsonl`: a line for each document and filter, with a key for each metric."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from protocol.errors import UserError
from protocol.user_files import read_jsonl

Json = Mapping[str, Any]
NO_FILTER = "none"
_NOT_METRICS = {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter"}
_BY_LIKELIHOOD = ("acc", "acc_norm", "acc_bytes", "acc_mutual_info")


class Scored(NamedTuple):
    item: str
    outcome: Any
    probability: float
    """Of the option that the metric takes as chosen. NaN where there are no options."""
    doc: str
    prompt: str
    """The harness's hashes of the two."""


def read_samples(path: Path, config: Json) -> dict[str, list[Scored]]:
    """By `metric,filter`, as the harness names a result. Only means of scores from 0 to 1."""
    found: defaultdict[str, list[Scored]] = defaultdict(list)
    filters = [each["name"] for each in config.get("filter_list") or ()] or [NO_FILTER]
    seen = Counter[str]()
    for line, sample in read_jsonl(path):
        try:
            item = str(sample["doc_id"])
            # Before it named the filter, the harness wrote one filter's lines after another's.
            place = seen[item]
            name = sample.get("filter") or (filters[place:] or [f"filter-{place + 1}"])[0]
            seen[item] += 1
            hashes = (str(sample.get(key) or "") for key in ("doc_hash", "prompt_hash"))
            shared = Scored(item, None, np.nan, *hashes)
            for metric in sample.get("metrics") or [x for x in sample if x not in _NOT_METRICS]:
                probability = _probability(sample, metric, config)
                scored = shared._replace(outcome=sample[metric], probability=probability)
                found[f"{metric},{name}"].append(scored)
        except (KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
            raise UserError(
                f"{path}, line {line}: it is not as lm-evaluation-harness writes a sample "
                f"({error!r:.80}). Use an unchanged copy."
            ) from error
    others = {
        each["metric"]
        for each in config.get("metric_list") or ()
        if each.get("aggregation", "mean") not in ("mean", "nanmean")
    }
    return {
        key: scores
        for key, scores in found.items()
        if key.rpartition(",")[0] not in others and all(map(_is_outcome, scores))
    }


def _is_outcome(scored: Scored) -> bool:
    """NaN is a missing one."""
    return isinstance(scored.outcome, int | float) and not abs(scored.outcome - 0.5) > 0.5


def _probability(sample: Json, metric: str, config: Json) -> float:
    """The chosen option's share of the probability that all of the options have."""
    replies = sample.get("filtered_resps") or ()
    has_options = len(replies) > 1 and all(isinstance(x, list) and len(x) == 2 for x in replies)
    is_choice = config.get("output_type", "multiple_choice") == "multiple_choice"
    if metric not in _BY_LIKELIHOOD or not (has_options and is_choice):
        return np.nan
    logs = np.array([float(each[0]) for each in replies])
    requests = _requests(sample["arguments"])
    baseline = np.zeros(len(logs))
    if "acc_mutual_info" in sample:  # each option is asked again, with no question before it
        logs, baseline = np.split(logs, 2)
    ranked = logs - baseline if metric == "acc_mutual_info" else logs
    if metric in ("acc_norm", "acc_bytes"):
        options = _options(requests[: len(logs)], config.get("target_delimiter", " "))
        sizes = [len(x.encode() if metric == "acc_bytes" else x) for x in options]
        with np.errstate(divide="ignore", invalid="ignore"):
            ranked = logs / np.array(sizes, dtype=float)
    with np.errstate(invalid="ignore"):
        shares = np.exp(logs - logs.max())
    return float(shares[np.argmax(ranked)] / shares.sum())


def _requests(arguments: Json | Sequence[Sequence[str]]) -> Sequence[Sequence[str]]:
    """Each option's context and continuation."""
    if isinstance(arguments, Mapping):
        return [list(each.values()) for each in arguments.values()]
    return arguments


def _options(requests: Sequence[Sequence[str]], delimiter: str) -> list[str]:
    """In some tasks the options are the contexts, and all have one continuation."""
    if len({each[1] for each in requests}) == 1:
        return [each[0] for each in requests]
    return [each[1].removeprefix(delimiter) for each in requests]
