"""What each log has finished and spent, for whoever must decide what is left to run."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from log_analysis._readers.logs.digest import Usage
from log_analysis._readers.logs.runs import Log, open_logs
from log_analysis.loading import log_files

__all__ = ["Done", "LogProgress", "Usage", "read_progress"]


class Done(NamedTuple):
    """A condition that has all of its samples, each scored and with no failed call."""

    model: str
    """`protocol.identity.ModelIdentity.key`."""
    evaluation: str
    method: str
    """"" for a measurement."""
    setting: str
    condition: str
    fingerprint: str


@dataclass(frozen=True)
class LogProgress:
    log: str
    status: str
    """Inspect's. A log of any status may have finished some conditions."""
    model: str
    """`protocol.identity.ModelIdentity.key`."""
    helpers: Mapping[str, list[str]]
    """Provider strings by role."""
    done: frozenset[Done]
    usage: Mapping[str, Usage]
    """By provider string, helpers included."""


def read_progress(source: str | Path) -> list[LogProgress]:
    """What each of our logs has finished and spent.

    Args:
        source: A log, or a folder of them.

    Returns:
        An entry for each usable log, oldest first, with its `status`, the conditions that are
        `done`, and the tokens and dollars in its `usage` by model.

    >>> from log_analysis.progress import read_progress
    >>> from selfknow import Study, run
    >>> study = Study(
    ...     evaluations=["capability"], methods=["self_report"], models=["openai/gpt-5.4-nano"],
    ...     items="starter", conditions=["anatomy", "astronomy"], per_condition=1, tune=False,
    ... )
    >>> _ = run(study)
    >>> sorted({each.condition for log in read_progress("logs") for each in log.done})
    ['anatomy', 'astronomy']
    """
    logs, _ = open_logs(log_files([source]))
    return [_progress(log) for log in logs]


def _progress(log: Log) -> LogProgress:
    digest, model = log.digest, log.digest.subject.key
    setting = digest.record.setting
    done = frozenset(
        Done(model, run.evaluation.name, log.method, setting, run.entry.key, run.entry.fingerprint)
        for run in log.runs()
        if run.whole and not run.failed
    )
    return LogProgress(log.location, digest.status, model, digest.helpers, done, digest.usage)
