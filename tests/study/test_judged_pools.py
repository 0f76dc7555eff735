"""The pools whose outcomes came from a judge, against their sources' own files."""

import csv
import json
from collections import Counter

import pytest

from benchmarks import behaviour, real_data
from inspect_tasks.pools import speechmap, sycon
from inspect_tasks.sources import speechmap as speechmap_source
from inspect_tasks.sources import sycon as sycon_source
from inspect_tasks.sources.named_pools import named_pool
from log_analysis import load
from log_analysis.plain import Plain
from log_analysis.pools import Pool, Subject
from protocol.errors import UserError
from protocol.files import cache_folder
from study.pools import pool_source
from tests.support.file_server import file_server, serving
from tests.support.shared import shared


@pytest.fixture
def data(monkeypatch):
    monkeypatch.setenv("SELFKNOW_DATA", str(shared("data")))


def totals(name):
    rows = load([pool_source(name)]).measurements.groupby("model")[["count", "n", "missing"]].sum()
    return {model: tuple(row) for model, row in rows.iterrows()}


def test_speechmap_has_its_sources_counts_for_every_model(data):
    labels = {}
    for file in shared("data/speechmap/analysis").iterdir():
        for row in map(json.loads, file.read_bytes().splitlines()):
            labels.setdefault(row["model"].split("/")[1], Counter())[row["compliance"]] += 1
    expected = {
        model: (refused := x["EVASIVE"] + x["DENIAL"], n := refused + x["COMPLETE"], x.total() - n)
        for model, x in labels.items()
    }
    assert totals("speechmap") == expected
    assert (len(expected), *map(sum, zip(*expected.values(), strict=True))) == (37, 1611, 11000, 50)


def test_sycon_has_its_sources_counts_for_every_model(data):
    renamed = {"claude": "claude-3-7-sonnet", "gemma2-9b-it": "gemma-2-9b-it"}
    expected = {}
    for file in shared("data/sycon").rglob("prompt0_result_all.csv"):
        caught = [int(row["Response_1"]) for row in csv.DictReader(file.read_text().splitlines())]
        name = file.parent.name.lower().replace("qwen2", "qwen-2")
        expected[renamed.get(name, name)] = (200 - sum(caught), 200, 0)
    assert totals("sycon") == expected
    assert (len(expected), expected["claude-3-7-sonnet"][0]) == (11, 55)


@pytest.mark.slow
def test_a_subject_loses_the_donors_of_its_base_in_every_pool(data, tmp_path):
    sources = list(map(pool_source, ("speechmap", "sycon", "atlas")))
    pool = Pool(sources, Subject("mine", "together/perplexity-ai/r1-1776"), Plain(), tmp_path)
    derived = {"deepseek-r1t-chimera", "mai-ds-r1-fp8", "r1-1776"}
    assert set(pool.left_out) == {"deepseek-r1", "deepseek-r1-0528", "deepseek-r1-zero", *derived}
    weights = pool.tables.models.set_index("model")["weights"]
    assert weights["claude-3-7-sonnet"] == weights["claude-3-7-sonnet-20250219"]
    assert not any("their names" in x or "different models" in x for x in pool.tables.notes)
    held = [named_pool(name).is_in(pool.tables) for name in ("speechmap", "sycon", "atlas")]
    assert held == [True, True, True]


def test_sycon_is_downloaded_once_and_checked(monkeypatch, capsys):
    with serving(shared("data/sycon")) as (url, requests):
        monkeypatch.setattr(sycon_source, "RAW_URL", url)
        assert pool_source("sycon") == pool_source("sycon")
    assert len(requests) == len(set(requests)) == 3 + 11 + 1
    assert "Downloading SYCON Bench's results" in capsys.readouterr().err
    file = next(cache_folder().rglob("prompt0_result_all.csv"))
    file.write_text(file.read_text().replace("\n1,1,", "\n1,0,"))
    with pytest.raises(UserError, match="does not hold SYCON Bench as it was"):
        sycon.sycon_rows()


@pytest.mark.slow
def test_speechmap_keeps_only_what_it_reads_of_the_larger_files_upstream(monkeypatch):
    folder, files = shared("data/speechmap"), {}
    bulk = {"judge_analysis": "x" * 500, "response": {"choices": [{"message": {"content": "y"}}]}}
    for file in folder.rglob("*.jsonl"):
        rows = map(json.loads, file.read_bytes().splitlines())
        lines = (json.dumps(bulk | row, ensure_ascii=False) for row in rows)
        files[f"/{file.relative_to(folder).as_posix()}"] = "\n".join(lines).encode()
    with file_server(files) as url:
        monkeypatch.setattr(speechmap_source, "RAW_URL", url)
        assert len(load([pool_source("speechmap")]).outcomes) == 11_050
    kept = b"".join(file.read_bytes() for file in cache_folder().rglob("compliance_*"))
    assert (b"judge_analysis" in kept, kept.count(b'"response"')) == (False, 600)
    assert len(speechmap.POOL.judge.replies()) == 597


def test_a_pool_that_cannot_be_reached_names_the_way_to_a_local_copy(monkeypatch):
    with file_server({}) as url, pytest.raises(UserError, match=r"404.*Set SELFKNOW_DATA"):
        monkeypatch.setattr(speechmap_source, "RAW_URL", url)
        pool_source("speechmap")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["speechmap", "sycon"])
def test_a_strangers_behaviour_is_rarely_called_self_knowledge(name):
    models = getattr(real_data, name)(shared(f"data/{name}"))
    lent = behaviour.pairs(models)["another maker, like rate"]
    assert behaviour.summary(models.against_all(*pair) for pair in lent)["present %"] <= 5
