"""A DataFrame is read as the CSV that it would write."""

from pathlib import Path
from typing import TYPE_CHECKING

from log_analysis.tabular._layout import Layout
from log_analysis.tabular._table import TextTable, check_size
from log_analysis.tabular._text import parse_table
from protocol.errors import UserError

if TYPE_CHECKING:
    import pandas as pd

_NAME = "<DataFrame"


def frame_table(frame: "pd.DataFrame", number: int = 1) -> TextTable:
    """A named index counts as columns. `number` tells several apart in messages."""
    path = Path(f"{_NAME} {number}>" if number > 1 else f"{_NAME}>")
    check_size(path, rows=len(frame), columns=len(frame.columns))
    if frame.columns.nlevels > 1:
        raise UserError(f"{path} has several levels of columns. Give each column one name.")
    if named := [x for x in frame.index.names if x is not None and x not in frame.columns]:
        frame = frame.reset_index(named)
    # So that an id stays 7, and is not 7.0 for a NaN beside it.
    text = frame.infer_objects().to_csv(
        index=False, float_format=lambda x: str(x).removesuffix(".0")
    )
    return parse_table(text, path, layout=Layout(",", 0))


def is_frame(table: TextTable) -> bool:
    return str(table.path).startswith(_NAME)
