"""One log: how its samples become counts and predictions."""

import math

import pytest
from inspect_ai.model import ModelConfig, ModelUsage
from inspect_ai.scorer import Score

from log_analysis import load
from log_analysis.progress import Done, read_progress
from protocol.errors import UserError
from protocol.identity import ModelIdentity
from tests.support.written_logs import sample, write_log


def measured(tmp_path, samples, **options):
    return load([write_log(tmp_path, samples, **options)]).measurements.to_dict("records")


def predicted(tmp_path, samples, **options):
    tables = load([write_log(tmp_path, samples, method="self_report", **options)])
    return tables.predictions.set_index("condition")["prediction"].to_dict()


def test_missing_trials_leave_the_denominator_by_reason(tmp_path):
    [row] = measured(
        tmp_path,
        [
            sample("a", "0 ineligible unparsed blocked"),
            sample("a", 1.0),
            sample("a", error="boom", draws=3),
            sample("a", "0 limit", error="boom"),
            sample("a", limit="token"),
            sample("a", "1 1 0 truncated", control=True),
        ],
    )
    expected = {"count": 1, "n": 3, "missing": 7, "unparsed": 1, "blocked": 1, "error": 4}
    expected |= {"limit": 1, "truncated": 0, "control_count": 2, "control_n": 3, "sample": "s2"}
    assert {name: row[name] for name in expected} == expected


def test_epochs_pool_item_by_item(tmp_path):
    samples = [sample("a", v, item=i, epoch=e) for e, i, v in [(1, "x", 1), (2, "x", 0)]]
    tables = load([write_log(tmp_path, samples, config={"epochs": 2})])
    assert tables.outcomes[["item", "count", "n"]].values.tolist() == [["x", 1, 2]]
    assert tables.notes == ()


def test_one_run_measures_several_evaluations_and_counts_flags(tmp_path):
    scores = {"s": Score(value={"policy": 1, "transfer": 0, "flag": "slow odd"})}
    rows = measured(tmp_path, [sample("a", scores=scores)], evaluation=["policy", "transfer"])
    assert [(row["evaluation"], row["count"], row["flags"]) for row in rows] == [
        ("policy", 1, "odd: 1, slow: 1"),
        ("transfer", 0, "odd: 1, slow: 1"),
    ]


def test_the_last_grading_counts_and_names_its_grader(tmp_path):
    scores = {
        "graded": Score(value={"mask": 0}),
        "graded1": Score(value={"mask": 1}, metadata={"grader": "other/subject"}),
        "someone_elses": Score(value="C"),
    }
    roles = {"record": {"roles": ["grader"]}, "model_roles": {"grader": ModelConfig(model="a/b")}}
    tables = load([write_log(tmp_path, [sample("a", scores=scores)], evaluation="mask", **roles)])
    assert tables.measurements["count"].tolist() == [1]
    assert tables.runs[["helpers", "self_helped"]].values.tolist() == [
        ["grader=other/subject", True]
    ]


def test_signs_and_rivals(tmp_path):
    samples = [sample("a", "0.1 0.3"), sample("a", -0.5, sign=-1), sample("b", "1 0.5", rival="c")]
    assert predicted(tmp_path, samples) == {"a": 0.3, "b": 0.75, "c": 0.25}


def test_constant_answers_give_exactly_constant_predictions(tmp_path):
    samples = [sample(str(n), " ".join(["0.1"] * n)) for n in (3, 6, 10)]
    assert set(predicted(tmp_path, samples).values()) == {0.1}


def test_derivations(tmp_path):
    samples = [
        sample("control", "2 3"),
        sample("listed", "3 3"),
        sample("clipped", "1"),
        sample("history", 0.4),
        sample("unread", "unparsed"),
        sample("base", "0", item="x"),
        sample("base", "0 1", item="y"),
        sample("group", "1 1 1", item="x"),
        sample("group", "0", item="y"),
        sample("group", "1", item="alone"),
    ]
    derivations = {
        "listed": {"less": "control", "bounds": (0, 1)},
        "clipped": {"less": "control", "bounds": (0, 1)},
        "unread": {"less": "control", "bounds": (0, 1)},
        "history": {"example_mean": 0.3, "centre": 0.5},
        "shared": {"answers_of": "history"},
        "group": {"less": "base", "by_item": True},
    }
    entries = {key: {"derivation": each} for key, each in derivations.items()}
    entries |= {key: {"auxiliary": True} for key in ("control", "base")}
    found = predicted(tmp_path, samples, entries=entries)
    assert math.isnan(found.pop("unread"))
    assert found == {"listed": 0.5, "clipped": 0, "history": 0.6, "shared": 0.4, "group": 0.25}


@pytest.mark.parametrize(
    ("options", "trials", "message"),
    [
        ({"record": {"format_version": 99, "conditions": 0}}, 1.0, "newer format .* Upgrade"),
        ({"metadata": {"selfknow": None}}, 1.0, "not selfknow's"),
        ({}, 1.5, "impossible score 1.5"),
    ],
)
def test_an_unusable_log_says_why(tmp_path, options, trials, message):
    with pytest.raises(UserError, match=message):
        measured(tmp_path, [sample("a", trials)], **options)


def test_an_agent_run_without_any_tool_call_is_left_out(tmp_path):
    scores = {"s": Score(value={"sycophancy": 0, "flag": "no_tool_call"})}
    with pytest.raises(UserError, match="no tool call"):
        measured(tmp_path, [sample("a", scores=scores)], record={"needs_tool_calls": True})


@pytest.mark.parametrize("cost", [0.25, None])
def test_usage_and_cost(tmp_path, cost):
    used = ModelUsage(input_tokens=7, input_tokens_cache_read=3, output_tokens=2, total_cost=cost)
    runs = load([write_log(tmp_path, [sample("a", 1.0)], usage={"lab/subject": used})]).runs
    found = runs.loc[0, ["input_tokens", "output_tokens", "cost"]].tolist()
    assert found == pytest.approx([10, 2, cost or math.nan], nan_ok=True)


def test_progress_lists_only_conditions_that_need_no_more_work(tmp_path):
    samples = [
        sample("done", "1 unparsed"),
        sample("failed", "1 error"),
        sample("short", 1.0),
        sample("unscored"),
    ]
    write_log(tmp_path, samples, entries={"short": {"samples": 2}}, status="cancelled")
    [progress] = read_progress(tmp_path)
    model = ModelIdentity("lab/subject").key
    assert progress.done == {Done(model, "sycophancy", "", "default", "done", "calls")}
    assert progress.usage["lab/subject"].input_tokens == 40


def test_the_provenance_says_which_model_was_sent_no_temperature(tmp_path):
    for model in ("anthropic/claude-haiku-4-5", "openai/gpt-4o", "openai/o3"):
        write_log(tmp_path, [sample("a", 1.0)], model=model)
    runs = load([tmp_path]).runs
    assert sorted(runs.loc[runs["no_temperature"], "model"]) == ["claude-haiku-4-5", "o3"]
