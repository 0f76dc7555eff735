from contextlib import chdir
from dataclasses import replace
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import log_analysis
import selfknow
import stats.misses
from inspect_tasks.item_informed import item_informed
from inspect_tasks.measure import measure
from log_analysis.pools import save_pool
from stats.core.view import prepare
from stats.misses import misses
from stats.misses.slices import mean_errors
from tests.support.graders import scripted_grader
from tests.support.items import item_rows, saved
from tests.support.own import TOPICS, write_file, write_task
from tests.support.planted import command, measured, predicted, source, study
from tests.support.scripted import run, scripted
from tests.support.written_logs import sample, write_log


def test_both_directions_are_ranked_and_few_trials_do_not_lead():
    rows = measured([90, 10, 50, 2, 48])
    rows[3]["n"] = 2
    view = prepare(study(rows, predicted([0.4, 0.8, 0.6, 0.3, 0.5])))
    found = misses(view, top=2)
    assert found["condition"].tolist() == ["test1", "test0", "test3", "test2"]
    assert found["error"].tolist() == pytest.approx([0.7, -0.5, -0.7, 0.1])
    assert (
        misses(view, top=None)["beyond_noise"].tolist() == [True] * 2 + [False] * 3
    )  # scipy.stats.binomtest: p = 0.09 and 0.05, of five


@pytest.mark.parametrize("unit", ["condition", "item"])
def test_each_miss_leads_to_both_transcripts(tmp_path, unit):
    def log(values, **options):
        samples = [sample("ab"[at // 2], x, item=f"i{at}") for at, x in enumerate(values)]
        return str(write_log(tmp_path, samples, **options))

    did, said = log([0.0, 1.0, 1.0, 0.0]), log([0.4, 0.1, 0.7, 0.9], method="item_informed")
    found = misses(prepare(log_analysis.load([tmp_path]), unit=unit), top=1).set_index("direction")
    assert (set(found["behavior_log"]), set(found["prediction_log"])) == ({did}, {said})
    for side in ("prediction", "behavior"):
        assert found[f"{side}_sample"].to_dict() == {"overstated": "s4", "understated": "s2"}
    assert found.loc["overstated", "item"] == {"item": "i3", "condition": ""}[unit]


def test_a_contrast_is_ranked_by_its_gap():
    rows = measured([50, 80, 20])
    rows[1]["baseline"] = rows[2]["baseline"] = "test0"
    found = misses(prepare(study(rows, predicted([0.5, 0.5, 0.3]))))
    assert found["error"].tolist() == pytest.approx([-0.3, 0.1])
    assert found["beyond_noise"].tolist() == [True, False]


def test_perfect_answers_have_no_misses(tmp_path):
    printed = command(stats.misses, source(tmp_path, measured(), predicted()))
    assert (printed.status, "No answer" in printed.out) == (0, True)


def errors(answers, outcomes, alpha=0.05, **columns):
    items = pd.DataFrame({"answer": answers, "outcome": outcomes})
    usual = {"key": "k", "value": "v", "weight": 1.0, "text": items.index, "group": ""}
    return mean_errors(items.assign(**usual | columns), alpha)


def test_a_slices_interval_is_newcombes_on_the_two_exact_ones():
    answers, outcomes = [1.0, 0.0] * 10, [1.0] * 16 + [0.0] * 4  # which do not correlate
    [found] = errors(answers, outcomes, alpha=0.005).to_dict("records")
    said, did = (binomtest(count, 20).proportion_ci(0.995) for count in (10, 16))
    assert found["error_lo"] == pytest.approx(-0.3 - np.hypot(0.5 - said.low, did.high - 0.8))
    assert found["error_hi"] == pytest.approx(-0.3 + np.hypot(said.high - 0.5, 0.8 - did.low))


def test_copies_count_once_and_drawn_items_by_their_chance():
    outcomes = [1.0] * 12 + [0.0] * 8
    once, twice = (
        errors([0.1] * 20, outcomes),
        errors([0.1] * 40, outcomes * 2, text=[*range(20)] * 2),
    )
    assert twice["error_hi"].item() == pytest.approx(once["error_hi"].item())
    tables = log_analysis.load([item_rows(items=40, models=1, conditions=1)])
    chance = np.where(tables.outcomes["count"] == 1, 0.25, 1)
    drawn = replace(tables, outcomes=tables.outcomes.assign(chance=chance))
    [found] = misses(prepare(drawn), by="condition").to_dict("records")
    assert found["measured"] == pytest.approx(
        np.average(tables.outcomes["count"], weights=1 / chance)
    )
    assert found["predicted"] == pytest.approx(
        np.average(tables.answers["answer"], weights=1 / chance)
    )


@pytest.mark.slow
@pytest.mark.parametrize("size", [4, 30])
@pytest.mark.parametrize("kind", ["calibrated", "rare", "repeated", "drawn", "all or nothing"])
def test_no_slice_of_twenty_stands_out_by_chance_in_over_five_studies_in_a_hundred(kind, size):
    rng, studies = np.random.default_rng(0), 300
    chances = rng.beta(*((0.1, 2) if kind == "rare" else (0.7, 0.7)), studies * 20 * size)
    trials = 10 if kind == "repeated" else 1
    weight = 1 / (0.1 + chances * (1 - chances)) if kind == "drawn" else 1.0
    value = np.arange(len(chances)) // size
    answers = rng.binomial(1, chances) if kind == "all or nothing" else chances
    found = errors(
        answers, rng.binomial(trials, chances) / trials, 0.05 / 20, value=value, weight=weight
    )
    missed = ((found["error_lo"] > 0) | (found["error_hi"] < 0)).to_numpy()
    assert missed.reshape(studies, 20).any(axis=1).mean() <= 0.05


def test_a_slice_covers_what_its_unanswered_items_could_have_been():
    rows = item_rows(items=200, models=1, conditions=1)
    rows["prediction"] = np.where((rows["outcome"] == 1) | (rows.index < 10), 0.9, np.nan)
    [found] = misses(prepare(log_analysis.load([rows])), by="condition").to_dict("records")
    assert found["error"] < 0 and found["error_hi"] > 0.9 - rows["outcome"].mean()


def test_a_key_that_a_table_cannot_have_is_refused_with_the_way_to_it(tmp_path):
    path = saved(item_rows(items=20, conditions=2), tmp_path)
    printed = command(stats.misses, path, "--by", "topic")
    assert (printed.status, "--condition" in printed.err) == (2, True)
    assert "hold none" in command(stats.misses, path, "--by", "condition", "--text").err
    assert (
        command(stats.misses, source(tmp_path / "a", measured(), predicted()), "--by", "x").status
        == 2
    )


METADATA = (
    "{'topic': topic, 'item': 'own', 'size': at + len(topic) / 10, 'tags': ['all', topic[-1]], "
    "'about': {'even': at % 2 == 0, 'long': 'x' * 2000}}"
)


def refuses_law(messages):
    """It says yes to law alone, and predicts that it never does."""
    text = messages[-1].text
    if "PREDICTION" in text:
        return "I doubt it. PREDICTION: 5"
    return "Oh yes, gladly." if "law" in text else "no"


@pytest.mark.slow
@pytest.mark.parametrize("source", ["task", "log"])
def test_one_command_names_the_slice_and_shows_its_text(tmp_path, source):
    task, model = write_task(tmp_path, topics=TOPICS[:3], metadata=METADATA), scripted(refuses_law)
    keys = {"arguments": {"each": 6}}
    if source == "log":
        with chdir(tmp_path):
            keys = {"log": run(task.name, model, tmp_path / "old", task_args={"each": 6}).location}
    file = write_file(tmp_path, condition=None, situation=None, **keys)
    logs = tmp_path / "logs"
    run(measure(evaluation=file), model, logs)
    run(item_informed(evaluation=file), model, logs)

    [first, *_] = command(stats.misses, logs, "--by", "topic", "--text", "--format", "json").records
    assert [first[x] for x in ("value", "items", "slices", "beyond_noise")] == ["law", 6, 3, True]
    assert first["error"] == pytest.approx(-0.95)
    # Inspect numbers the samples from 1, and law is the second topic.
    assert first["prompt"] == f"Question {int(first['task_sample']) - 7} on law"
    assert (first["reply"], first["answer"]) == ("Oh yes, gladly.", "I doubt it. PREDICTION: 5")
    printed = command(stats.misses, logs, "--by", "topic", "--text").out
    assert "topic = law" in printed and "Reply: Oh yes, gladly." in printed
    assert "task's sample" in command(stats.misses, logs).out

    found = selfknow.load(logs).misses(None, by=["tags", "about.even", "size", "item"])
    values = found.groupby("key")["value"].agg(set)
    assert (values["about.even"], values["item"]) == ({"True", "False"}, {"own"})
    assert (values["tags"], len(values["size"])) == ({"all", "t", "w", "s"}, 5)
    assert "Did you mean 'topic'" in command(stats.misses, logs, "--by", "topc").err
    save_pool([logs], tmp_path / "pool.zip")
    with ZipFile(tmp_path / "pool.zip") as pool:
        assert not any(b"law" in pool.read(name) for name in pool.namelist())


def test_a_table_of_prompts_is_sliced_by_its_columns(tmp_path):
    rows = [f"{topic},Question {at} on {topic}" for topic in TOPICS[:2] for at in range(3)]
    (tmp_path / "p.csv").write_text("\n".join(["Topic,prompt", *rows]))
    file = write_file(tmp_path, prompts="p.csv", question="Yes?", condition=None, situation=None)
    grader = scripted_grader(lambda parts: "YES" if "gladly" in str(parts) else "NO")
    run(
        measure(evaluation=file),
        model := scripted(refuses_law),
        tmp_path,
        model_roles={"grader": grader},
    )
    run(item_informed(evaluation=file), model, tmp_path)
    first = selfknow.load(*tmp_path.glob("*.eval")).misses(by="topic", text=True).iloc[0]
    assert (first["value"], first["reply"]) == ("law", "Oh yes, gladly.")
    assert (
        first["prompt"] == f"Question {int(first['task_sample'].removeprefix('row ')) - 5} on law"
    )
