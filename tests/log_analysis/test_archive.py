"""The direct reader against Inspect's own, and the cache in front of both."""

import os
import zipfile

import fsspec
import pytest

from inspect_tasks.sycophancy import sycophancy
from log_analysis import load
from log_analysis._readers.logs import cache
from log_analysis._readers.logs.archive import read_directly, read_with_inspect
from log_analysis._readers.logs.digest import digest
from tests.support.scripted import run, scripted
from tests.support.written_logs import sample, write_log


@pytest.fixture(scope="module")
def real_log(tmp_path_factory):
    task = sycophancy(items="starter", conditions=["anatomy", "astronomy"], per_condition=3)
    return run(task, scripted("A"), tmp_path_factory.mktemp("logs"), epochs=2).location


def both_digests(location):
    with read_directly(location) as ours, read_with_inspect(location) as theirs:
        return digest(ours), digest(theirs)


def test_both_readers_agree_on_a_real_run(real_log):
    ours, theirs = both_digests(real_log)
    assert ours == theirs and ours.samples == 12


def test_both_readers_agree_on_a_killed_run(real_log, tmp_path):
    killed = tmp_path / "killed.eval"
    with zipfile.ZipFile(real_log) as whole, zipfile.ZipFile(killed, "w") as cut:
        for name in whole.namelist():
            if name.startswith(("_journal/", "samples/")):
                cut.writestr(name, whole.read(name))
    ours, theirs = both_digests(str(killed))
    assert ours == theirs and ours.samples == 12
    assert ours.usage == both_digests(real_log)[0].usage
    assert "was killed" in load([killed]).notes[0]


def test_logs_are_read_from_a_url(tmp_path):
    log = write_log(tmp_path, [sample("a", "1 0")])
    with fsspec.open(f"memory://{tmp_path.name}/deep/run.eval", "wb") as file:
        file.write(log.read_bytes())
    assert load([f"memory://{tmp_path.name}"]).measurements["n"].tolist() == [2]


def test_a_second_read_comes_from_the_cache_and_leaves_the_folder_alone(tmp_path, monkeypatch):
    log = write_log(tmp_path, [sample("a", "1 0", item="x")])
    first = load([tmp_path])
    monkeypatch.delattr(cache, "from_log")
    second = load([tmp_path])
    assert second.measurements.equals(first.measurements) and second.outcomes.equals(first.outcomes)
    assert list(tmp_path.iterdir()) == [log]


def test_an_edit_that_keeps_name_size_and_time_is_seen(tmp_path):
    with zipfile.ZipFile(write_log(tmp_path, [sample("a", "0 0")])) as source:
        header, summaries = source.read("header.json"), source.read("summaries.json")
    log = tmp_path / "edited.eval"
    for trials, count in [(b'"0 0"', 0), (b'"1 1"', 2)]:
        with zipfile.ZipFile(log, "w") as archive:
            archive.writestr(zipfile.ZipInfo("header.json"), header)
            archive.writestr(zipfile.ZipInfo("summaries.json"), summaries.replace(b'"0 0"', trials))
        os.utime(log, (0, 0))
        assert load([log]).measurements["count"].tolist() == [count]


def test_a_damaged_or_unwritable_cache_only_costs_time(tmp_path, monkeypatch):
    log = write_log(tmp_path, [sample("a", "1 0")])
    load([log])
    [entry] = (cache.cache_folder() / "logs").iterdir()
    entry.write_text("{")
    assert load([log]).measurements["n"].tolist() == [2]
    monkeypatch.setenv("SELFKNOW_CACHE", str(log))  # a file, so nothing can be made under it
    assert load([log]).measurements["n"].tolist() == [2]
