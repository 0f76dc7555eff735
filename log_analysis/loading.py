"""From sources to tables."""

from collections.abc import Iterable
from pathlib import Path

from log_analysis._merge.combining import combine
from log_analysis._merge.finishing import finish
from log_analysis._merge.frames import noted
from log_analysis._readers.finding import Finder
from log_analysis._readers.logs.reading import LOGS
from log_analysis._readers.release.reading import RELEASE
from log_analysis._readers.saved import POOLS
from log_analysis._readers.tidy.reading import TIDY
from log_analysis.tables import Tables
from protocol.errors import UserError
from protocol.lock import LOCK_FILENAME

READERS = (LOGS, RELEASE, TIDY, POOLS)
"""Every kind of source. Where two hold the same row, the earlier supplies it."""

_OTHERS_FIRST = sorted(READERS, key=lambda reader: reader is TIDY)
"""A named file that no other reader claims is taken for a table."""


def load(sources: Iterable[str | Path]) -> Tables:
    """Read any mix of sources into one set of tables.

    Args:
        sources: Log files or folders (local, or URLs that fsspec opens), tidy CSVs or folders of
            them, saved pools, and the authors' `results/` tree. Folders are searched recursively.

    Raises:
        UserError: A source does not exist, a table is ambiguous, or nothing usable was found.
    """
    names = [sources] if isinstance(sources, str | Path) else list(sources)
    return finish(not_empty(gather(names), names))


def gather(sources: Iterable[str | Path], without: Iterable[str | Path] = ()) -> Tables:
    """As `load`, but not finished, so that more can be combined with it. It may be empty."""
    finder = Finder(_OTHERS_FIRST, without).search(sources)
    tables, earlier = Tables(), dict[str, None]()
    for reader in filter(finder.found.__contains__, READERS):
        found = finder.found[reader]
        for part in [[each] for each in found] if reader.one_by_one else [found]:
            name = reader.name + f" {Path(part[0].location).name}" * reader.one_by_one
            try:
                tables = combine(tables, reader.read(part), names=(" and ".join(earlier), name))
            except OSError as error:
                raise UserError(f"Cannot read {error.filename}: {error.strerror}.") from error
            earlier[name] = None
    return noted(tables, *finder.notes)


def not_empty(tables: Tables, sources: Iterable[str | Path]) -> Tables:
    if tables.measurements.empty and tables.predictions.empty:
        raise UserError(
            f"No measurements or predictions in {', '.join(map(str, sources)) or 'no source'}. "
            "Give the logs of selfknow's tasks, tidy CSVs, or the authors' results folder."
            + "".join(f"\n  {note}" for note in tables.notes)
        )
    return tables


def log_files(sources: Iterable[str | Path]) -> list[str]:
    """The Inspect logs among these sources, whoever wrote them."""
    found = Finder(_OTHERS_FIRST).search(sources).found[LOGS]
    return [each.location for each in found if not each.location.endswith(LOCK_FILENAME)]
