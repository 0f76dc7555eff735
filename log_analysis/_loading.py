"""From sources to tables."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from log_analysis._merge.combining import combine
from log_analysis._merge.finishing import finish
from log_analysis._merge.frames import noted
from log_analysis._readers.finding import find
from log_analysis._readers.locks import read_locks
from log_analysis._readers.logs.reading import read_logs
from log_analysis._readers.release.reading import read_release
from log_analysis._readers.saved import read_saved
from log_analysis._readers.tidy.reading import read_tidy
from log_analysis.tables import Tables
from protocol.errors import UserError


def load(sources: Iterable[str | Path]) -> Tables:
    """Read any mix of sources into one set of tables.

    Args:
        sources: Log files or folders (local, or URLs that fsspec opens), tidy CSVs or folders of
            them, saved pools, and the authors' `results/` tree. Folders are searched recursively.

    Raises:
        UserError: A source does not exist, a table is ambiguous, or nothing usable was found.
    """
    return finish(gather(sources))


def gather(sources: Iterable[str | Path]) -> Tables:
    """As `load`, but not finished, so that more can be combined with it."""
    names = [sources] if isinstance(sources, str | Path) else list(sources)
    found = find(names)
    tidy = read_tidy(found.named_tables, found.tables)
    lock, lock_notes = read_locks(found.locks)
    logs = replace(read_logs(found.logs), lock=lock)
    release = read_release(found.release_folders)
    runs = combine(logs, release, names=("logs", "release"))
    kinds = {"logs": found.logs, "release": found.release_folders}
    earlier = " and ".join(kind for kind, held in kinds.items() if held)
    tables = noted(combine(runs, tidy, names=(earlier, "tables")), *found.notes, *lock_notes)
    for path in found.pools:
        tables = combine(tables, read_saved(path), names=("other sources", f"pool {path.name}"))
    if tables.measurements.empty and tables.predictions.empty:
        raise UserError(
            f"No measurements or predictions in {', '.join(map(str, names)) or 'no source'}. Give "
            "the logs of selfknow's tasks, tidy CSVs, or the authors' results folder."
            + "".join(f"\n  {note}" for note in tables.notes)
        )
    return tables
