"""An audit's next round runs only its new items, and its log takes over the earlier samples.

Stored replies alone would not do: an agent whose tools answer otherwise would be paid for again.
"""

from contextlib import suppress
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
from protocol.record import Drawn
from protocol.served import SERVED_KEY


def rest_of(task: Task, earlier: str) -> Task | None:
    """The task without the samples of that log. None unless it has them all, and more."""
    done = {str(each.id) for each in read_eval_log_sample_summaries(earlier)}
    rest = [each for each in task.dataset if str(each.id) not in done]
    return with_samples(task, rest) if 0 < len(rest) == len(task.dataset) - len(done) else None


def complete(location: str, earlier: str | None, drawn: Drawn | None) -> None:
    """Rewrite the log at `location` with the earlier round's samples.

    Inspect's metrics weigh all samples alike, so a log whose items had unequal chances gets none.
    """
    chances = {x for each in drawn.chances.values() for x in each.values()} if drawn else {1.0}
    if not earlier and len(chances) == 1:
        return
    log = read_eval_log(location)
    assert log.results
    if earlier:
        _take_over(read_eval_log(earlier), log)
    results = log.results
    results.scores, results.headline, log.reductions = [], None, None
    if len(chances) == 1:
        with suppress(LookupError, ValueError):  # a user's metric that cannot be built again
            recompute_metrics(log)
    results.scores, results.headline = log.results.scores, log.results.headline
    log.results = results
    write_eval_log(log, location)


def _take_over(old: EvalLog, log: EvalLog) -> None:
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
    log.results.total_samples += old.results.total_samples
    log.results.completed_samples += old.results.completed_samples


def _served(log: EvalLog) -> dict[str, list[object]]:
    guard = log.results.early_stopping if log.results else None
    return cast(dict[str, list[object]], guard.metadata.get(SERVED_KEY, {}) if guard else {})
