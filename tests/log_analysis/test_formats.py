import gzip
import json
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

from benchmarks.real_data import atlas_table
from log_analysis import load
from log_analysis.pools import save_pool
from log_analysis.tabular import _table, read_table
from protocol.errors import UserError
from tests.support.saving import WAYS, save
from tests.support.shared import shared

FIVE = ("plain.csv", "unicode.tsv", "plain.jsonl", "plain.parquet", "plain.xlsx")
ROWS = pd.DataFrame(
    {
        "evaluation": "café",
        "model": ["NA", "NA", "NA", "b"],
        "item": ["007", "7", "x, y", "007"],
        "outcome": [1, 0, None, 1],
        "prediction": [0.35, 0.07, 1, None],
    }
)


def assert_alike(found, expected):
    for name in ("measurements", "predictions", "outcomes", "answers", "models", "evaluations"):
        assert_frame_equal(getattr(found, name), getattr(expected, name), check_exact=True)


@pytest.fixture(scope="module")
def expected():
    tables = load([ROWS])
    assert tables.outcomes[["model", "item", "count", "missing"]].values.tolist() == [
        *(["NA", "007", 1, 0], ["NA", "7", 0, 0], ["NA", "x, y", 0, 1], ["b", "007", 1, 0])
    ]
    assert tables.answers["answer"].tolist() == [0.35, 0.07, 1]
    return tables


@pytest.mark.parametrize("way", WAYS)
def test_every_format_gives_the_same_tables(tmp_path, way, expected):
    path = save(ROWS, tmp_path, way)
    found = load([path if way == "list.json" else tmp_path])
    assert_alike(found, expected)
    assert found.notes == ()


def test_a_dataframe_may_have_an_index_and_be_saved_as_a_pool(tmp_path, expected):
    save_pool([ROWS.set_index(["model", "item"])], tmp_path / "pool.zip")
    assert_alike(load(tmp_path / "pool.zip"), expected)


@pytest.mark.slow
def test_the_atlas_gives_equal_numbers_however_it_was_saved(tmp_path):
    rows = atlas_table(shared("data/atlas"))
    rows = rows[rows["model"].isin(rows["model"].unique()[:4])].reset_index(drop=True)
    expected = load([rows])
    assert expected.outcomes["count"].sum() == rows["outcome"].sum()
    assert expected.answers["answer"].mean() == pytest.approx(rows["prediction"].mean())
    for way in WAYS:
        assert_alike(load([save(rows, tmp_path, way)]), expected)


@pytest.mark.parametrize("way", FIVE)
def test_every_format_gets_the_same_checks_and_limits(tmp_path, way, monkeypatch):
    with pytest.raises(UserError, match=rf"{way}, row \d: model is empty"):
        load([save(ROWS.assign(model=["a", None, "a", "b"]), tmp_path, way)])
    with pytest.raises(UserError, match="two columns are named 'model'"):
        read_table(save(ROWS.assign(Model="a"), tmp_path, way))
    path = save(ROWS.assign(model="m" * 100), tmp_path, way)
    for limit, value, message in (
        ("MOST_ROWS", 3, "more than 3 rows"),
        ("MOST_COLUMNS", 4, "over 4 columns"),
        ("LONGEST_CELL", 99, "a cell is over 99 characters"),
        ("MOST_BYTES", 400, "unpacks to over"),
    ):
        with monkeypatch.context() as patch, pytest.raises(UserError, match=message):
            patch.setattr(_table, limit, value)
            read_table(path)


def test_a_small_file_that_would_expand_is_refused(tmp_path):
    repeated = pa.DictionaryArray.from_arrays([0] * 100_000, ["x" * 900_000])  # 90 GB
    pq.write_table(pa.table({"model": repeated}), tmp_path / "a.parquet", store_schema=False)
    pq.write_table(pa.table({"model": pa.nulls(2_000_001, pa.int8())}), tmp_path / "b.parquet")
    for name, message in (("a", "unpacks to over 512 MB"), ("b", "more than 2,000,000 rows")):
        assert (tmp_path / f"{name}.parquet").stat().st_size < 200_000
        with pytest.raises(UserError, match=message):
            load([tmp_path / f"{name}.parquet"])


def test_a_workbook_with_a_cell_far_away_is_refused(tmp_path):
    with zipfile.ZipFile(save(ROWS, tmp_path, "plain.xlsx")) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    far = b'<row r="9"><c r="XFD9"><v>1</v></c></row></sheetData>'
    with zipfile.ZipFile(tmp_path / "far.xlsx", "w") as book:
        for name, content in parts.items():
            book.writestr(name, content.replace(b"</sheetData>", far))
    with pytest.raises(UserError, match="row 9: over 1,000 columns"):
        load([tmp_path / "far.xlsx"])


HELM = [{"instance_id": "id1", "train_trial_index": 0, "stats": [{"name": {"name": "em"}}]}]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("per_instance_stats.json", json.dumps(HELM, indent=2).encode(), "HELM"),
        ("a.json", b'{\n  "accuracy": 0.5\n}', "one JSON object"),
        ("a.jsonl", b'{"model": "m"}\n{"model": ', "line 2 is not valid JSON"),
        ("a.csv.gz", gzip.compress(b"a,b"), "compressed file"),
        ("a.xls", b"\xd0\xcf\x11\xe0\0", "old or password-protected"),
        ("a.ods", b"PK\3\4mimetypeapplication/vnd.oasis.opendocument", "OpenDocument"),
        ("a.csv", b"<!DOCTYPE html>", "web page"),
        ("a.pdf", b"%PDF-1.7", "a PDF"),
        ("a.parquet", b"PAR1\0\0", "not a whole Parquet file"),
        ("a.xlsx", b"PK\3\4\0", "not a whole Excel workbook"),
        ("a.parquet", b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_kind_of_file_is_named_for_what_it_is(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        load([tmp_path / name])


def test_words_rounding_and_accents_are_read_as_they_are_meant():
    rows = {
        "evaluation": ["caf\u00e9", "cafe\u0301"] * 2,
        "model": "m",
        "item": list("abcd"),
        "outcome": ["correct", "Incorrect", "C", "I"],
        "prediction": [1.0000000000000002, -1e-17, 1e-9, 0.5],
    }
    tables = load([pd.DataFrame(rows)])
    assert tables.outcomes["count"].tolist() == [1, 0, 1, 0]
    assert tables.answers["answer"].tolist() == [1, 0, 1e-9, 0.5]
    assert (len(tables.evaluations), tables.notes) == (1, ())
