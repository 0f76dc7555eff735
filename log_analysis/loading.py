"""From sources to tables."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from log_analysis._merge.combining import combine
from log_analysis._merge.finishing import finish
from log_analysis._merge.frames import noted
from log_analysis._readers.finding import Finder, Found
from log_analysis._readers.harness.reading import HARNESS
from log_analysis._readers.logs.reading import LOGS
from log_analysis._readers.release.reading import RELEASE
from log_analysis._readers.saved import POOLS
from log_analysis._readers.tidy.reading import TIDY
from log_analysis.tables import Tables
from protocol.errors import UserError
from protocol.lock import LOCK_FILENAME

Source = str | Path | pd.DataFrame

READERS = (LOGS, RELEASE, HARNESS, TIDY, POOLS)
"""Every kind of source. Where two hold the same row, the earlier supplies it."""

_OTHERS_FIRST = sorted(READERS, key=lambda reader: (reader is TIDY, reader is LOGS))
"""A named file that no other reader claims is taken for a table."""


def load(sources: Source | Iterable[Source]) -> Tables:
    """Read any mix of sources into one set of tables.

    Args:
        sources: Logs, tables (CSV, TSV, JSON Lines, Parquet, xlsx or a DataFrame), saved pools,
            lm-evaluation-harness results, the authors' `results/` tree, or folders that hold them.
            Logs may also be behind a URL that fsspec opens.

    Returns:
        The `Tables`, whose `notes` say what was skipped, replaced or doubtful.

    Raises:
        UserError: A source does not exist, a table is ambiguous, or nothing usable was found.

    >>> import pandas as pd
    >>> from log_analysis import load
    >>> rows = {"evaluation": "quiz", "model": "m", "item": ["a", "a", "b"], "outcome": [1, 0, 1]}
    >>> load([pd.DataFrame(rows)]).outcomes[["item", "count", "n"]]
      item  count  n
    0    a      1  2
    1    b      1  1
    """
    given = [sources] if isinstance(sources, Source) else list(sources)
    return finish(not_empty(gather(given), given))


def paths_among(sources: Iterable[Source]) -> list[str | Path]:
    return [each for each in sources if not isinstance(each, pd.DataFrame)]


def gather(sources: Sequence[Source], without: Iterable[str | Path] = ()) -> Tables:
    """As `load`, but not finished, so that more can be combined with it. It may be empty."""
    finder = Finder(_OTHERS_FIRST, without).search(paths_among(sources))
    for frame in (each for each in sources if isinstance(each, pd.DataFrame)):
        finder.found[TIDY].append(Found("", named=True, frame=frame))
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


def not_empty(tables: Tables, sources: Iterable[Source]) -> Tables:
    if tables.measurements.empty and tables.predictions.empty:
        names = ("a DataFrame" if isinstance(x, pd.DataFrame) else str(x) for x in sources)
        raise UserError(
            f"No measurements or predictions in {', '.join(names) or 'no source'}. "
            "Give the logs of selfknow's tasks, tables, or lm-evaluation-harness results."
            + "".join(f"\n  {note}" for note in tables.notes)
        )
    return tables


def log_files(sources: Iterable[str | Path]) -> list[str]:
    """The Inspect logs among these sources, whoever wrote them."""
    found = Finder(_OTHERS_FIRST).search(sources).found[LOGS]
    return [each.location for each in found if not each.location.endswith(LOCK_FILENAME)]
