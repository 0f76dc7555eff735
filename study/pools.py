"""What a pool can be besides a source: a name, or plain Inspect logs of a user's task."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from inspect_tasks.kit.catalog import find_evaluation
from inspect_tasks.sources.named_pools import named_pool, pool_names
from log_analysis.plain import Plain, plain_logs
from protocol.identity import ModelIdentity
from study.config import Study


def pool_source(given: str, place: str | None = None) -> str:
    """A name counts as a pool's where there is no such path. `place` is that path, if not here."""
    place = place or given
    is_name = given in pool_names() and not Path(place).exists()
    return str(named_pool(given).fetch(None)) if is_name else place


def pool_sources(study: Study, given: Iterable[str | Path] | None = None) -> list[str]:
    """A study's pool, or these sources."""
    return [pool_source(x, study.locate(x)) for x in dict.fromkeys(map(str, given or study.pool))]


def read_plain(
    sources: Sequence[str], evaluations: Iterable[str], subject: ModelIdentity | None = None
) -> Plain:
    """The plain logs of these evaluations: those among the sources, and those that a file names."""
    readers = list(filter(None, (find_evaluation(name).read_donors for name in evaluations)))
    logs = plain_logs(sources) if readers else []
    return Plain([read(logs, subject) for read in readers], logs)
