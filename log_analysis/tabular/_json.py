"""JSON Lines, and a JSON list of objects. A nested key is the column `outer.inner`."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Any

from log_analysis.tabular._table import Row, TextTable, cell_text, check_size, tabulate
from protocol.errors import UserError
from protocol.user_files import parse_json, parse_jsonl


def json_table(text: str, path: Path, whole: Collection[str]) -> TextTable:
    """The keys in `whole` keep their objects as JSON text."""
    places: dict[str, int] = defaultdict(count().__next__)
    rows: list[Row] = []
    size = 0
    for number, record in _records(text.lstrip("\ufeff"), path):
        cells = [""] * len(places)
        for key, value in _flat(record, whole):
            at = places[key]
            cells[at : at + 1] = [cell_text(value)]
        rows.append((number, cells))
        size += len(cells)
        check_size(path, rows=len(rows), columns=len(cells), size=size)
    return tabulate(path, [(0, list(places)), *rows])


def _records(text: str, path: Path) -> Iterator[tuple[int, Mapping[str, Any]]]:
    start = text.lstrip()[:1000].partition("\n")[0].strip()
    if start == "{":
        raise UserError(
            f"{path} holds one JSON object, and is neither a table nor an Inspect log. A table is "
            "a list of objects, or one object on each line."
        )
    if not start.startswith("["):
        yield from parse_jsonl(text, path)
        return
    for number, record in enumerate(parse_json(text, str(path)), start=1):
        if not isinstance(record, dict):
            raise UserError(f"{path}, entry {number}: expected a {{...}} object for each row.")
        if {"instance_id", "stats"} <= record.keys():
            raise UserError(
                f"{path} is HELM's file of statistics for each instance, which selfknow does not "
                "read. Write the statistic that you want to a table with the columns evaluation, "
                "model, item (the instance_id) and outcome."
            )
        yield number, record


def _flat(
    record: Mapping[str, Any], whole: Collection[str], prefix: str = ""
) -> Iterator[tuple[str, object]]:
    for key, value in record.items():
        if not isinstance(value, dict | list):
            yield prefix + key, value
        elif isinstance(value, dict) and key not in whole:
            yield from _flat(value, (), f"{prefix}{key}.")
        else:
            yield prefix + key, json.dumps(value, ensure_ascii=False)
