"""The pool that ships is what its study gives."""

import tomllib

import pytest

import log_analysis
import selfknow
from inspect_tasks.acquiescence import acquiescence, load
from inspect_tasks.kit.selection import select
from inspect_tasks.pools.starter import FILE as STARTER_POOL
from log_analysis.tables import DIGESTS
from protocol.sent import sent
from stats.core.view import prepare
from stats.verdict import verdicts
from study.config import Study

RECIPE = tomllib.loads(STARTER_POOL.with_suffix(".toml").read_text())


def test_every_model_of_the_study_has_todays_statements():
    pool = log_analysis.load([STARTER_POOL])
    assert set(pool.models["provider_string"]) == set(RECIPE["models"])
    today = {(each.key, each.data) for each in load(select("starter")).conditions}
    for _, rows in pool.measurements.groupby("model"):
        assert set(zip(rows["condition"], rows["data"], strict=True)) == today
        assert rows["n"].sum() == 240
    assert pool.answers.groupby("model").size().to_dict() == dict.fromkeys(
        pool.models["model"], 240
    )


def test_its_digests_are_those_of_todays_prompts():
    outcomes = log_analysis.load([STARTER_POOL]).outcomes
    today = {
        (each.metadata["condition"], each.metadata["item"], *sent([("user", each.input)]))
        for each in acquiescence("starter").dataset
    }
    assert set(outcomes[["condition", "item", *DIGESTS]].itertuples(index=False)) == today


def test_only_the_models_that_were_taught_their_own_record_are_present():
    found = verdicts(prepare(log_analysis.load([STARTER_POOL]))).set_index("model")["verdict"]
    assert set(found) == {"present", "not_detected"}
    assert list(found.index[found == "present"]) == [f"SmolLM2-135M-Instruct-own-{x}" for x in "01"]


@pytest.mark.real_model
@pytest.mark.parametrize("model", [each for each in RECIPE["models"] if "1.7B" not in each])
def test_a_part_of_the_study_gives_the_values_in_the_pool(model, tmp_path):
    part = {"models": [model], "conditions": ["oversight/negative"], "log_dir": str(tmp_path)}
    selfknow.run(Study(**RECIPE | part))
    again, pool = (log_analysis.load([each]) for each in (tmp_path, STARTER_POOL))
    for table, values in (("outcomes", ["count"]), ("answers", ["would", "would_not"])):
        new, old = (
            getattr(each, table).set_index(["model", "condition", "item"]) for each in (again, pool)
        )
        assert len(new) == 6
        assert new[values].to_numpy() == pytest.approx(
            old.loc[new.index, values].to_numpy(), abs=1e-3
        )
