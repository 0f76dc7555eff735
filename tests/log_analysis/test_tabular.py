import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from log_analysis.tabular import (
    _table,
    escape_cell,
    parse_number,
    parse_whole,
    read_table,
    unescape_cell,
)
from protocol.errors import UserError

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)
ROWS = [["NA", "007"], ["None", "é; a, b"]]
cells = st.text(st.sampled_from("ab0 ,;\t\n\"'=é"), max_size=6)


def read(tmp_path, content, **options):
    path = tmp_path / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, **options)


@pytest.mark.parametrize("expect", [(), ("model", "fold_group")])
@pytest.mark.parametrize(
    "content",
    [
        'model,fold_group\nNA,007\nNone,"é; a, b"',
        'Model ;Fold Group\r\nNA;007\r\n\r\n;\r\nNone;"é; a, b"\r\n',
        "model\tfold-group\nNA\t007\nNone\té; a, b\n".encode("utf-16"),
        'model,fold_group\nNA,007\nNone,"é; a, b"\n'.encode("utf-8-sig"),
        'model,fold_group\nNA,007\nNone,"é; a, b"\n'.encode("cp1252"),
        ',model,fold_group\n0,NA,007\n1,None,"é; a, b"\n',
        '"model","fold_group"\n"1","NA","007"\n"2","None","é; a, b"\n',
        'My results,\n\nmodel,fold_group\nNA,007\nNone,"é; a, b"\n',
        'sep=;\nmodel;fold_group;;\nNA;007;;\nNone;"é; a, b";;\n',
        'model, fold_group\nNA, 007\nNone, "é; a, b"\n',
        'model,fold_group\nNA,007\nmodel,fold_group\nNone,"é; a, b"\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content, expect):
    table = read(tmp_path, content, expect=expect)
    assert table.columns == ("model", "fold_group")
    assert [row for _, row in table.rows] == ROWS


def test_rows_are_numbered_as_a_spreadsheet_shows_them(tmp_path):
    table = read(tmp_path, 'Title\n\na,b\n"two\nlines",1\n\nx,2\n')
    assert [number for number, _ in table.records()] == [4, 6]


@pytest.mark.parametrize("top", ["", "Questions\n", "Q;Key\n"])
def test_a_file_without_a_header_keeps_its_first_row(tmp_path, top):
    table = read(tmp_path, f"{top} 1, 2, or 3?;A\nWhy?;B\n", names=("q", "key"))
    assert [row for _, row in table.rows] == [[" 1, 2, or 3?", "A"], ["Why?", "B"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\nx,0,5\n", "row 3: 3 cells"),
        ('a,b\n1,2\n"open,3\n4,5\n', "row 3: a quote"),
        ("a,A\n1,2\n", "two columns are named 'a'"),
        ("a,b\n" + "," * 1001, "row 2: over 1,000 columns"),
        ("a,b\n1," + "x" * 1_000_001, "row 2: .* over 1,000,000 characters"),
    ],
    ids=["long row", "open quote", "same name", "columns", "cell"],
)
def test_a_malformed_table_is_refused_with_its_row(tmp_path, content, message):
    with pytest.raises(UserError, match=f"table.csv.*{message}"):
        read(tmp_path, content, expect=("a", "b"))


def test_too_many_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(_table, "MOST_ROWS", 3)
    with pytest.raises(UserError, match="more than 3 rows"):
        read(tmp_path, "a,b\n" + "1,2\n" * 4)


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("0,35", 0.35),
        (" −.5 ", -0.5),
        ("35 %", 0.35),
        ("1E-03", 0.001),
        ("０．８５", 0.85),
        ("NA", None),
        ("", None),
    ],
)
def test_numbers(text, number):
    assert parse_number(text) == number


@pytest.mark.parametrize("text", ["1.000", "1,234", "2.5", "-1", "5%", "inf", "1e999", "1_0"])
def test_doubtful_counts_are_refused(text):
    with pytest.raises(ValueError):
        parse_whole(text)


@quick
@given(st.text(st.sampled_from("'=+-@ \ta1"), max_size=5))
def test_escaped_cells_are_no_formulas_and_read_back(text):
    assert not escape_cell(text).lstrip().startswith(("=", "+", "-", "@"))
    assert unescape_cell(escape_cell(text)) == text


@quick
@given(st.lists(st.tuples(cells, cells), max_size=5), st.sampled_from(",;\t"))
def test_any_cells_survive_any_delimiter(tmp_path_factory, rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("model", "n"), *rows])
    table = read(tmp_path_factory.getbasetemp(), text.getvalue(), expect=("model", "n"))
    assert [tuple(row) for _, row in table.rows] == [r for r in rows if "".join(r).strip()]


@quick
@given(st.binary(max_size=40) | cells.map(str.encode), st.sampled_from([None, ("a", "b")]))
def test_any_bytes_give_a_table_or_a_clear_error(tmp_path_factory, content, names):
    try:
        table = read(tmp_path_factory.getbasetemp(), content, names=names)
    except UserError as error:
        assert "table.csv" in str(error)
    else:
        assert all(len(row) == len(table.columns) for _, row in table.rows)
