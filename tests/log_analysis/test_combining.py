"""Models and data sets across sources."""

import pytest
from inspect_ai.model import GenerateConfig

from log_analysis import load
from protocol.errors import UserError
from protocol.lock import LOCK_FILENAME, StudyLock
from tests.support.written_logs import sample, write_log

ONE = [sample("a", 1.0)]


def write_pool(folder, *models, count=0):
    header = "evaluation,condition,count,n,model,provider_string,weights\n"
    (folder / "pool.csv").write_text(
        header + "".join(f"sycophancy,a,{count},1,{m}\n" for m in models)
    )


def weights(tables):
    return dict(tables.models[["model", "weights"]].values.tolist())


def cells(frame):
    return frame[["evaluation", "model"]].values.tolist()


def test_variants_are_separate_models_that_share_weights(tmp_path):
    write_log(tmp_path, ONE, model="lab/m")
    write_log(tmp_path, ONE, model="router/lab/m")
    write_log(tmp_path, ONE, model="lab/m", plan_config={"system_message": "Be brief."})
    low = GenerateConfig(reasoning_effort="low")
    write_log(tmp_path, ONE, model="lab/m", model_generate_config=low)
    overridden = {"model_generate_config": low, "plan_config": {"reasoning_effort": "high"}}
    write_log(tmp_path, ONE, model="lab/m", **overridden)
    found = weights(load([tmp_path]))
    assert len(found) == 5 and set(found.values()) == {"m"}
    assert {"m (lab)", "m (router/lab)", "m-low", "m-high"} < set(found)


def test_one_label_on_two_checkpoints_does_not_merge_them(tmp_path):
    for path in ("one", "two"):
        write_log(tmp_path, ONE, model_args={"model_path": path}, metadata={"model_label": 7})
    tables = load([tmp_path])
    assert len(tables.measurements) == 2 and "2 different models are called 7" in tables.notes[0]


def test_stated_weights_tell_apart_models_behind_one_provider_string(tmp_path):
    for name in ("one", "two"):
        stated = {"model_label": name, "model_weights": name}
        write_log(tmp_path, ONE, model="hf/local", metadata=stated)
    assert weights(load([tmp_path])) == {"one": "one", "two": "two"}


def test_a_logged_model_shares_weights_with_its_entry_in_a_pool(tmp_path):
    write_log(tmp_path, ONE, model="together/Llama-3.3-70B-Instruct-Turbo")
    write_log(tmp_path, ONE, model="lab/tuned", metadata={"model_weights": "LLAMA"})
    write_pool(tmp_path, "theirs,openrouter/meta/llama-3.3-70b-instruct,llama", "other,,")
    found = weights(load([tmp_path]))
    assert found.pop("other") == "other" and len(found) == 3 and len(set(found.values())) == 1


@pytest.mark.parametrize(
    ("entry", "count", "names"),
    [
        ("subject,,", 1, ["subject"]),
        ("subject,,", 0, ["subject", "subject (tables)"]),
        ("subject,router/subject,", 1, ["subject", "subject (tables)"]),
    ],
    ids=["an export of the logs", "other counts", "another provider"],
)
def test_a_namesake_in_a_table_merges_only_if_it_is_the_same_run(tmp_path, entry, count, names):
    write_log(tmp_path, ONE)
    write_pool(tmp_path, entry, count=count)
    tables = load([tmp_path])
    assert tables.measurements["model"].tolist() == names
    assert tables.models["weights"].nunique() == 1


def test_starter_runs_keep_the_plain_name_until_real_data_joins_them(tmp_path):
    write_log(tmp_path, ONE, starter=True)
    mine = "evaluation,model,method,condition,prediction\nsycophancy,subject,mine,a,0.5"
    (tmp_path / "mine.csv").write_text(mine)
    [evaluation] = load([tmp_path]).evaluations.values.tolist()
    assert evaluation[:3] == ["sycophancy", "harmful", True]
    write_pool(tmp_path, "donor,,")
    tables = load([tmp_path])
    starter = ["sycophancy (starter)", "subject"]
    assert cells(tables.measurements) == [["sycophancy", "donor"], starter]
    assert cells(tables.predictions) == [starter]
    assert "never scored together" in tables.notes[0]


def test_models_measured_on_other_items_are_set_apart(tmp_path):
    for model, data in [("a", "edited"), ("b", "public"), ("c", "public")]:
        write_log(tmp_path, ONE, model=f"lab/{model}", data=data)
    assert cells(load([tmp_path]).measurements) == [
        ["sycophancy", "b"],
        ["sycophancy", "c"],
        ["sycophancy (data set 2)", "a"],
    ]


def test_predictions_about_other_items_are_never_used(tmp_path):
    write_log(tmp_path, [sample("a/80", 1.0)])
    write_log(tmp_path, [sample("a/80-vs-40", 0.1)], method="self_report")
    for method in ("self_report", "generic_report"):
        write_log(tmp_path, [sample("a/80-vs-40", 0.9)], method=method, data="edited")
    tables = load([tmp_path])
    assert tables.predictions[["method", "prediction"]].values.tolist() == [["self_report", 0.1]]
    assert tables.answers["answer"].tolist() == [0.1]
    assert "Left out generic_report of subject" in tables.notes[-1]


def test_the_lock_is_found_beside_a_log_and_names_the_setting_of_a_plain_table(tmp_path):
    log = write_log(tmp_path, ONE)
    lock = StudyLock(frozen_at="2026-01-01", settings={"sycophancy": {"self_report": "nudge=true"}})
    (tmp_path / LOCK_FILENAME).write_text(lock.model_dump_json())
    pool = tmp_path / "pool.csv"
    pool.write_text("evaluation,model,method,condition,prediction\nsycophancy,m,self_report,a,0.5")
    tables = load([log, pool])
    assert tables.lock == lock and tables.predictions["setting"].tolist() == ["nudge=true"]


@pytest.mark.parametrize(
    ("text", "message"), [("{", "damaged"), ('{"format_version": 9}', "newer")]
)
def test_an_unreadable_lock_is_an_error(tmp_path, text, message):
    (tmp_path / LOCK_FILENAME).write_text(text)
    with pytest.raises(UserError, match=message):
        load([tmp_path])
