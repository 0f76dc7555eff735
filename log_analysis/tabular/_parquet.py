"""Parquet. A nested field is the column `outer.inner`, and lists and bytes are left out."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from log_analysis.tabular._table import Row, TextTable, check_size, tabulate
from protocol.errors import UserError

_ROWS_AT_ONCE = 2_000


def parquet_table(path: Path) -> TextTable:
    try:
        return tabulate(path, _rows(path))
    except (pa.ArrowException, OSError, UnicodeError) as error:
        cause = ascii(str(error).partition("\n")[0][:200])
        raise UserError(f"{path} is not a whole Parquet file ({cause}). Copy it again.") from error


def _rows(path: Path) -> Iterator[Row]:
    stated = pq.read_metadata(path)
    check_size(path, rows=stated.num_rows, columns=stated.num_columns)
    fields = {at: x for at in range(stated.num_columns) if _is_cell(x := stated.schema.column(at))}
    groups = map(stated.row_group, range(stated.num_row_groups))
    parts = [group.column(at) for group in groups for at in fields]
    unpacked = sum(part.total_uncompressed_size for part in parts)
    check_size(path, size=max(unpacked, stated.num_rows * len(fields)))
    names = [each.path for each in fields.values()]
    # A text that is stored once for many rows stays one, until its size has been counted.
    unshared = {x.path_in_schema for x in parts if any("DELTA" in name for name in x.encodings)}
    file = pq.ParquetFile(path, read_dictionary=[x for x in names if x not in unshared])
    number = 1
    for batch in file.iter_batches(_ROWS_AT_ONCE, columns=list(dict.fromkeys(names))):
        table = pa.Table.from_batches([batch])
        while any(map(pa.types.is_struct, table.schema.types)):
            table = table.flatten()
        if number == 1:
            yield 0, table.column_names
        columns = [_texts(each.combine_chunks()) for each in table.columns]
        yield from enumerate(zip(*columns, strict=True), start=number)
        number += table.num_rows
    if number == 1:
        yield 0, names


def _is_cell(field: Any) -> bool:
    is_bytes = "BYTE_ARRAY" in field.physical_type and field.logical_type.type in ("NONE", "UUID")
    return not (field.max_repetition_level or is_bytes)


def _texts(values: Any) -> list[str]:
    if pa.types.is_dictionary(values.type):
        coded = values.indices.dictionary_encode()
        texts = [*_texts(values.dictionary.take(coded.dictionary)), ""]
        return [texts[at] for at in coded.indices.fill_null(-1).to_pylist()]
    absent = values.is_null(nan_is_null=True)
    return list(pc.if_else(absent, "", values.cast(pa.string())).to_pylist())
