"""One table in each format, as programs and people save it."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from openpyxl import Workbook


def _nested_json(rows, path):
    records = ({k: v for k, v in x.items() if v == v} for x in rows.to_dict("records"))
    lines = (json.dumps({**x, "meta": {"tags": ["a"], "seed": 1}}) for x in records)
    path.write_text("\r\n\r\n".join(lines), encoding="utf-8-sig")


def _narrow_parquet(rows, path):
    floats = dict.fromkeys(rows.select_dtypes(float), "float32")
    rows = rows.astype(floats | {"model": "category"}).assign(tags=[["a"]] * len(rows))
    rows.set_axis(rows.index * 2).to_parquet(path)


def _delta_parquet(rows, path):
    options = {"use_dictionary": False, "column_encoding": {"model": "DELTA_BYTE_ARRAY"}}
    pq.write_table(pa.Table.from_pandas(rows), path, row_group_size=3000, **options)


def _typed_up(rows, path):
    """A sheet of notes first, a title, a margin, headings in capitals, and percentages."""
    book = Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Results")
    for line in (["Our results"], [], [None, *(name.title() for name in rows)]):
        sheet.append(line)
    for values in rows.itertuples(index=False):
        sheet.append([None, *(None if pd.isna(x) else x for x in values)])
    if "prediction" in rows:
        column = list(rows).index("prediction") + 2
        for (cell,) in sheet.iter_rows(min_row=4, min_col=column, max_col=column):
            cell.number_format = "0%"
    book.create_sheet("Empty")
    book.save(path)


WAYS = {
    "plain.csv": lambda rows, path: rows.to_csv(path, index=False),
    "european.csv": lambda rows, path: rows.to_csv(path, sep=";", decimal=","),
    "unicode.tsv": lambda rows, path: rows.to_csv(path, sep="\t", index=False, encoding="utf-16"),
    "plain.jsonl": lambda rows, path: rows.to_json(path, orient="records", lines=True),
    "nested.jsonl": _nested_json,
    "list.json": lambda rows, path: rows.to_json(path, orient="records", indent=2),
    "plain.parquet": lambda rows, path: rows.to_parquet(path),
    "narrow.parquet": _narrow_parquet,
    "delta.parquet": _delta_parquet,
    "plain.xlsx": lambda rows, path: rows.to_excel(path),
    "typed.xlsx": _typed_up,
}


def save(rows, folder, way):
    WAYS[way](rows, folder / way)
    return folder / way
