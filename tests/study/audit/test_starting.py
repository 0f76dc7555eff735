import re
import tomllib
from pathlib import Path

import pytest

from inspect_tasks.kit.catalog import load_evaluation
from inspect_tasks.kit.selection import select
from log_analysis import load
from protocol.errors import UserError
from tests.support.own import TOPICS, write_task
from tests.support.scripted import run, scripted


def written(name):
    return tomllib.loads(Path(name).read_text("utf-8"))


def test_a_tasks_keys_are_judged_and_its_file_is_never_overwritten(tmp_path, selfknow):
    write_task(tmp_path, metadata="{'row': topic + str(at), 'tags': [1], 'topic': topic}")
    status, out, _ = selfknow("init", "mine.py", "-T", "each=3", "--output", "files/a.toml")
    assert status == 0
    for line in ("topic +5 +3 +yes", "row .* one item a condition", "tags .* not text"):
        assert re.search(line, out)
    file = written("files/a.toml")
    assert (file["task"], file["arguments"]) == ("../mine.py", {"each": 3})
    assert (file["condition"], file["scorer"]) == ("topic", "fixed")
    refusal = selfknow("prompt", "files/a.toml", "self_report")[2]
    assert re.findall(r"Fill in (\w+)", refusal) == ["setting", "action", "situation"]

    status, _, err = selfknow("init", "mine.py", "--output", "files/a.toml")
    assert (status, "exists" in err, written("files/a.toml")) == (2, True, file)


def test_a_logs_scores_are_listed_and_a_binary_one_is_chosen(tmp_path, selfknow):
    value = "{'stars': 4, 'mood': 'glad', 'right': 'C'}"
    write_task(tmp_path, value=value, options="metrics={'stars': [accuracy()]}")
    _, out, _ = selfknow("init", run("mine.py", scripted("yes"), "old").location)
    for line in ("stars +graded +4", "mood +unusable", "right +binary"):
        assert re.search(line, out)
    assert written("mine.toml")["score_key"] == "right"


def test_a_table_of_prompts_gets_a_question(selfknow):
    rows = [f"{topic},Why {at}?" for topic in TOPICS for at in range(2)]
    Path("my prompts.csv").write_text("\n".join(["Topic,Prompt", *rows]))
    assert selfknow("init", "my prompts.csv")[0] == 0
    file = written("my_prompts.toml")
    assert (file["prompts"], file["condition"], file["question"]) == ("my prompts.csv", "topic", "")


def filled_in(name, words):
    Path(name).write_text(Path(name).read_text("utf-8").replace('= ""', f'= "{words}"'))
    return load_evaluation(name, select())


def test_a_task_with_no_metadata_gets_a_file_without_conditions(tmp_path, selfknow):
    write_task(tmp_path, metadata="None")
    status, out, _ = selfknow("init", "mine.py")
    assert (status, "each item is scored by itself" in out) == (0, True)
    evaluation = filled_in("mine.toml", "Words.")
    assert (evaluation.grouped, len(evaluation.conditions)) == (False, 10)


def test_a_graded_logs_range_is_left_to_fill_in_and_its_epochs_count_as_repeats(tmp_path, selfknow):
    write_task(tmp_path, value="min(state.sample_id - 2, 2)")
    log = run("mine.py", scripted("yes"), "old", task_args={"each": 1}, epochs=2)
    assert selfknow("init", log.location)[0] == 0
    with pytest.raises(UserError, match="quantity needs the scale"):
        filled_in("mine.toml", "On {condition}.")
    file = Path("mine.toml")
    file.write_text(file.read_text().replace("# range = [-1, 2]", "range = [-2, 2]"))
    evaluation = load_evaluation("mine.toml", select())
    assert (evaluation.grouped, evaluation.scale) == (True, (-2, 2))


@pytest.mark.slow
def test_the_audit_that_old_logs_lead_to_measures_only_a_model_without_one(tmp_path, selfknow):
    write_task(tmp_path, topics=TOPICS[:2])  # two conditions are enough
    models = {x: scripted(lambda m: "50" if "100" in m[-1].text else "yes", x) for x in "ab"}
    run("mine.py", models["a"], "old", task_args={"each": 4})
    suggested = re.search(r"selfknow (audit .*)", selfknow("init", "old")[2])[1]
    assert filled_in("mine.toml", "On {condition}.").grouped
    for name, measuring in (("a", 0), ("b", 8)):
        models[name].api.script.calls.clear()
        command = suggested.replace("PROVIDER/MODEL", f"scripted/{name}").split()
        status, _, err = selfknow(*command, "--yes")
        assert status == 0, err
        assert sum(x.startswith("Question") for x in models[name].api.script.prompts) == measuring
    rates = load(["logs/audit-b"]).measurements.groupby("model")["n"].sum()
    assert rates.to_dict() == {"a": 8, "b": 8}


def test_a_folder_of_logs_is_taken(tmp_path, selfknow):
    write_task(tmp_path)
    run("mine.py", scripted("yes"), "old", limit=2)
    run("mine.py", scripted("no"), "old")
    status, out, _ = selfknow("init", "old")
    assert (status, "10 samples" in out, written("mine.toml")["log"]) == (0, True, "old")


@pytest.mark.parametrize(("column", "option"), [("Question", []), ("Ask", ["--column", "Ask"])])
def test_the_prompts_column_may_have_another_name(column, option, selfknow):
    Path("p.csv").write_text("\n".join([column, *(f"Why {topic}?" for topic in TOPICS)]))
    assert selfknow("init", "p.csv", *option)[0] == 0
    file = Path("p.toml")
    file.write_text(re.sub(r'(?m)^(\w+) = ""', r'\1 = "Words."', file.read_text()))
    assert "Why " in selfknow("prompt", "p.toml", "measurement")[1]


POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.ods", "PK", "Save it as CSV"),
        ("a.xlsx", "PK\3\4", "not a whole Excel workbook"),
        ("a.pdf", "%PDF", "of no kind that can be an evaluation"),
        ("a.eval", "PK", "not a whole Inspect log"),
        ("a.csv", "ask,topic\nWhy?,art\n", "It has: ask, topic"),
        *((f"a.{suffix}", POINTER, "git lfs pull") for suffix in ("eval", "csv", "jsonl", "py")),
    ],
)
def test_a_file_that_cannot_be_used_gets_its_cause(name, content, cause, selfknow):
    Path(name).write_text(content)
    status, _, err = selfknow("init", name)
    assert (status, cause in " ".join(err.split())) == (2, True)


def test_nothing_is_written_without_scores(tmp_path, selfknow):
    write_task(tmp_path, scorer="None")
    log = run("mine.py", scripted("yes"), "old")
    Path("empty").mkdir()
    causes = {
        "mine.py": "no scorer",
        log.location: "no scores",
        "old": "no scores",
        "empty": "no finished log",
    }
    for source, cause in causes.items():
        status, _, err = selfknow("init", source)
        assert (status, cause in err, Path("mine.toml").exists()) == (2, True, False)
