"""An audit's next round runs only its new items, and its log takes over the earlier samples.

Stored replies alone would not do: an agent whose tools answer otherwise would be paid for again.
"""

from typing import cast

from inspect_ai import Task
from inspect_ai.log import (
    EvalLog,
    read_eval_log,
    read_eval_log_sample_summaries,
    recompute_metrics,
    write_eval_log,
)

from inspect_tasks.kit.narrowing import with_samples
from protocol.served import SERVED_KEY


def rest_of(task: Task, earlier: str) -> Task | None:
    """The task without the samples of that log. None unless it has them all, and more."""
    done = {str(each.id) for each in read_eval_log_sample_summaries(earlier)}
    rest = [each for each in task.dataset if str(each.id) not in done]
    return with_samples(task, rest) if 0 < len(rest) == len(task.dataset) - len(done) else None


def carry_over(earlier: str, location: str) -> None:
    """Rewrite the log at `location` as one run of its own samples and the earlier log's."""
    old, log = read_eval_log(earlier), read_eval_log(location)
    assert log.results and old.results
    log.samples = [*(old.samples or ()), *(log.samples or ())]
    ids = list(dict.fromkeys(each.id for each in log.samples))
    log.eval.dataset.samples, log.eval.dataset.sample_ids = len(ids), ids
    log.stats.started_at = old.stats.started_at
    for usage in ("model_usage", "role_usage"):
        totals = getattr(log.stats, usage)
        for name, used in getattr(old.stats, usage).items():
            totals[name] = totals[name] + used if name in totals else used
    for model, served in _served(old).items():
        _served(log).setdefault(model, []).extend(served)
    guard = log.results.early_stopping
    completed = log.results.completed_samples + old.results.completed_samples
    recompute_metrics(log)
    log.results.early_stopping = guard
    log.results.total_samples, log.results.completed_samples = len(log.samples), completed
    write_eval_log(log, location)


def _served(log: EvalLog) -> dict[str, list[object]]:
    guard = log.results.early_stopping if log.results else None
    return cast(dict[str, list[object]], guard.metadata.get(SERVED_KEY, {}) if guard else {})
