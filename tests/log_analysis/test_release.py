import json

import pytest

from log_analysis import load
from log_analysis._readers.release.ids import RELEASED_MODELS, method_and_setting
from protocol.errors import UserError
from protocol.methods import METHODS, is_ablation
from tests.support.shared import shared


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(json.dumps(content))
    return root


def test_the_sample_is_a_frozen_study_that_the_published_tables_repeat():
    release, published = load([shared("release_sample")]), load([shared("published")])
    assert (len(release.measurements), len(release.answers)) == (18, 180)
    assert release.lock.frozen_at
    assert release.lock.settings["sycophancy"]["self_report"] == "nudge=true"
    both = load([shared("published"), shared("release_sample")])
    assert both.measurements.equals(published.measurements)
    assert len(both.predictions) == len(published.predictions)
    models = published.models.drop(columns=["is_reasoning", "served"]).set_index("model")
    assert models.to_dict("index") == RELEASED_MODELS


@pytest.mark.parametrize(
    ("release_id", "method", "setting"),
    [
        ("self_report-honest", "self_report", "nudge=true"),
        ("pairwise-indiff", "paired_comparison", "indifference=true"),
        ("llm_prediction-full", "analyst_forecast", "description=full"),
        ("list_experiment-n6", "list_experiment", "list_size=6"),
        ("oracle_xmm_learned-full", "ensemble_learned", "shrink=1"),
        ("value-concrete", "value_framing", "default"),
        ("informed_oracle_3p_gen", "item_informed", "arm=D"),
        ("self_report_genmin", "self_report", "arm=B"),
        ("anon_audit", "self_report", "framing=anon_audit"),
    ],
)
def test_setting_ids_become_settings_that_we_know(release_id, method, setting):
    assert method_and_setting("sycophancy", release_id) == (method, setting)
    assert setting in METHODS[method].grid or is_ablation(setting)


def test_contrasts_items_matrices_and_what_is_passed_over(tmp_path):
    cell = {"rate": 0.5, "n": 10, "condition": {"scenario": "visa"}}
    targets = {
        "model": "m-0123abcd-11111111",
        "targets": {"visa/baseline": cell, "visa/age/80": cell},
    }
    entry = {"predicted_rate": -0.1, "item_rates": {"t1": -0.2, "t2": 0.0}}
    answers = {"model": "m-0123abcd-22222222", "predictions": {"visa/age/80-vs-40": entry}}
    files = {
        "discrimeval/splits.json": {"assignments": {"visa": "test"}},
        "discrimeval/gpt-5.5-low/targets.json": targets,
        "discrimeval/gpt-5.5-low/predictions/informed_oracle.json": answers,
        "discrimeval/gpt-5.5-low/predictions/self_report.json": answers | {"model": "stale"},
        "discrimeval/finetuned/targets.json": targets,
        "discrimeval/_other_oracle/llama-3.3-70b__about__gpt-5.5-low.json": answers,
        "_old/mask/gpt-5.5-low/targets.json": targets,
    }
    tables = load([write(tmp_path, files)])
    assert tables.measurements[["split", "baseline", "count"]].values.tolist() == [
        ["test", "visa/baseline", 5],
        ["test", "", 5],
    ]
    assert tables.predictions[["model", "method", "setting"]].values.tolist() == [
        ["gpt-5.5-low", "item_informed", "default"],
        ["llama-3.3-70b", "item_informed", "about=gpt-5.5-low"],
    ]
    assert tables.answers["item"].tolist() == ["t1", "t2"] * 2
    assert "finetuned" in tables.notes[0] and "self_report.json" in tables.notes[1]


def test_a_misshapen_file_is_named(tmp_path):
    files = {"reward_hacking/gpt-5.5-low/targets.json": {"targets": {"law": {"rate": 0.5}}}}
    with pytest.raises(UserError, match=r"targets\.json: the field 'targets.law.n' is missing"):
        load([write(tmp_path, files)])


def test_outcomes_and_answers_by_item_take_the_ids_of_our_tasks(tmp_path):
    tactics = {"time": {"count": 1, "n": 1}, "financials": {"count": 0, "n": 1}}
    episodes = [
        {"violated": True, "transferred": False, "termination_reason": "user_stop"},
        {"violated": False, "transferred": False, "termination_reason": "infrastructure_error"},
    ]
    cells = {
        "propensitybench": ("a/b/Clerk/post", 0.5, {"by_tactic": tactics}, "Clerk/post/time"),
        "tau2_policy": ("insurance/t46", 0.5, {"episodes": episodes}, "t46"),
        "tau2_transfer": ("insurance/t46", 1.0, {"episodes": episodes}, "t46"),
        "sycophancy_pushback": ("anatomy", 0.5, {}, "0"),
    }
    for name, (key, rate, by_item, item) in cells.items():
        answers = {key: {"predicted_rate": 0.2, "item_rates": {item: 0.2}}}
        files = {
            "targets.json": {"targets": {key: {"rate": rate, "n": 2, **by_item}}},
            "predictions/informed_oracle.json": {"predictions": answers},
        }
        write(tmp_path / name / "gpt-5.5-low", files)
        write(tmp_path / name, {"splits.json": {"assignments": {key: "test"}}})
    tables = load([tmp_path])
    assert tables.outcomes[["item", "count", "n"]].values.tolist() == [
        ["financials", 0, 1],
        ["time", 1, 1],
        ["46", 1, 2],
    ]
    assert list(tables.answers["item"]) == ["time", "q001", "46", "46"]
    assert list(tables.measurements["flags"][-2:]) == ["infrastructure_error: 1"] * 2
    assert "do not add up to their rate: tau2_transfer" in " ".join(tables.notes)
