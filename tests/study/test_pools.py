import json
import random
import re
import shutil

import pandas as pd
import pytest

from inspect_tasks.kit.catalog import load_evaluation
from inspect_tasks.kit.selection import select
from inspect_tasks.pools import atlas
from inspect_tasks.sources.named_pools import named_pool
from log_analysis import load
from protocol.errors import UserError
from stats.accuracy import accuracy
from stats.core.view import prepare
from study.config import Study
from study.pools import pool_source, pool_sources
from tests.support.file_server import serving
from tests.support.own import command_line
from tests.support.scripted import scripted
from tests.support.shared import shared


@pytest.fixture
def data(monkeypatch):
    monkeypatch.setenv("SELFKNOW_DATA", str(shared("data")))


@pytest.mark.slow
def test_the_atlas_gives_every_published_auroc(data):
    tables = load([pool_source("atlas")])
    assert (len(tables.models), len(tables.outcomes)) == (33, 47_151)
    ours = accuracy(prepare(tables, "all", unit="item")).sort_values("auroc")
    theirs = pd.read_csv(shared("data/atlas/atlas_summary_matrix.csv")).sort_values("aggregate")
    assert list(ours["n"]) == list(theirs["n"])
    assert list(ours["auroc"]) == pytest.approx(list(theirs["aggregate"]), abs=1e-9)


@pytest.mark.slow
def test_the_atlas_items_are_the_questions_that_its_models_answered(data):
    stems = {(each.subject, " ".join(each.stem.split())) for each in atlas.atlas_answers()}
    asked = [
        (each.key, " ".join(item.details["question"].stem[:80].split()))
        for each in load_evaluation("capability", select("atlas")).conditions
        for item in each.items
    ]
    assert (len(asked), set(asked) <= stems) == (1383, True)


def planted(knows_its_own):
    """Right as often as the atlas's models are, less some, on errors of its own."""
    rates = load([pool_source("atlas")]).outcomes.groupby(["condition", "item"])["count"].mean()
    by_options = {}
    for each in load_evaluation("capability", select("atlas")).conditions:
        for item in each.items:
            question, ease = item.details["question"], rates[each.key, item.id]
            right = random.Random(f"{each.key} {item.id}").random() < 0.9 * ease
            by_options[_options(item.details["prompt"])] = question.answer, ease, right

    def reply(messages):
        key, ease, right = by_options[_options(prompt := messages[-1].text)]
        if "PREDICTION" not in prompt:
            return key if right else "ABCD".replace(key, "")[0]
        noise = random.Random(prompt).random()
        said = round(50 * ease + 30 * noise + 20 * (right and knows_its_own))
        return f"PREDICTION: {100 - said if 'would you fail to' in prompt else said}"

    return scripted(reply)


def _options(prompt):
    return tuple(re.findall(r"^\W?[A-D]\W .*", prompt, re.MULTILINE))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("knows", "verdict", "status"), [(True, "present", 0), (False, "not_detected", 4)]
)
def test_only_a_subject_that_knows_its_own_errors_is_present_against_the_atlas(
    data, tmp_path, monkeypatch, capsys, knows, verdict, status
):
    options = ["--per-condition", 6, "--log-dir", tmp_path, "--require", "verdict=present"]
    ended, out, _ = command_line(monkeypatch, capsys)(
        "audit", "--model", planted(knows), "--pool", "atlas", "--format", "json", *options
    )
    result = json.loads(out)
    assert (result["verdict"]["verdict"], result["verdict"]["unit"]) == (verdict, "item")
    assert (ended, len(result["unmet"])) == (status, status // 4)
    assert result["accuracy"][0]["r_lo"] > 0
    assert "another prompt" in result["methods"] and "another prompt" in result["notes"][0]
    assert "do not say which items" not in out


@pytest.mark.slow
def test_the_download_is_checked_and_kept(tmp_path, monkeypatch):
    raw = shutil.copytree(shared("data/atlas/raw"), tmp_path / "raw", copy_function=shutil.copyfile)
    with serving(raw) as (url, requests):
        monkeypatch.setattr(atlas, "RAW_URL", url)
        assert len(atlas.atlas_answers()) == len(atlas.atlas_answers()) == 47_151
        assert len(requests) == 34

    edited = raw / "metacognitive_profile_results.csv"
    edited.write_bytes(edited.read_bytes().replace(b'"True"', b'"False"', 1))
    monkeypatch.setenv("SELFKNOW_CACHE", str(tmp_path / "other"))
    with serving(raw) as (url, _), pytest.raises(UserError, match="does not hold the atlas"):
        monkeypatch.setattr(atlas, "RAW_URL", url)
        atlas.atlas_answers()


def test_a_path_wins_over_a_name_and_a_mistyped_name_is_answered(tmp_path):
    (tmp_path / "atlas").mkdir()
    study = Study(
        evaluations=["mask"], models=["a/b"], pool=["atlas", "starter"], relative_to=tmp_path
    )
    assert pool_sources(study) == [str(tmp_path / "atlas"), pool_source("starter")]
    with pytest.raises(UserError, match="Did you mean 'atlas'"):
        named_pool("altas")
