import errno

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from protocol.errors import UserError
from protocol.files import replacing, safe_filename
from protocol.user_files import read_json, read_jsonl, read_text, read_toml


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(UserError, match="No space left"), replacing(path) as scratch:
        scratch.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@settings(derandomize=True, max_examples=100)
@given(st.text(st.sampled_from(list("./\\a:\0é ")), max_size=200))
def test_any_name_becomes_one_visible_file_name(name):
    filename = safe_filename(name)
    assert filename.isascii() and filename[0].isalnum()
    assert not set(filename) & set("/\\:\0")
    assert filename != safe_filename(name + "/")


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_toml_reads_alike_however_it_was_saved(tmp_path, encoding):
    path = tmp_path / "study.toml"
    path.write_bytes('name = "café"\r\n[roles]\r\n'.encode(encoding))
    assert read_toml(path) == {"name": "café", "roles": {}}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize(
    "text", ["a;b\n“quoted” – €5\n", "x\n3 × 4 ÷ 2°\n", "a\n±§¶†‡•…‰\n", "# coding: cp1252 é\n", ""]
)
def test_text_that_is_dense_with_symbols_is_not_taken_for_another_encoding(
    tmp_path, text, encoding
):
    (tmp_path / "file").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "file") == text


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_toml, b"name = oops", "not valid TOML.*line 1"),
        (read_toml, b"#" * (2**20 + 1), "above the limit of 1 MB"),
        (read_json, b"[" * 100 + b"]" * 100, "more than 64 levels"),
        (read_json, b"[" * 100_000, "more than 64 levels"),
        (read_json, b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (lambda path: list(read_jsonl(path)), b'{"a": 1}\n\n[2]', "line 3: expected one"),
        (read_text, b"PK\x03\x04\x00\x81\x90 a workbook", "not a text file"),
    ],
    ids=["toml", "size", "depth", "recursion", "lfs", "jsonl", "binary"],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, read, content, message):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(UserError, match=message):
        read(tmp_path / "file")
