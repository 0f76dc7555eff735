import json
from pathlib import Path

import pytest

from protocol.errors import UserError
from stats.cli import render
from study.config import read_study
from study.display.plan import plan_report
from study.plan import plan
from study.run import run
from tests.support.studies import (
    HELPER,
    MEASURING,
    OTHER,
    REPORTING,
    SUBJECT,
    by_model,
    small_study,
)

EXAMPLES = Path(__file__).parents[2] / "examples"
FIXED_LENGTH = [
    *("self_report", "value_framing", "paired_comparison", "list_experiment", "item_informed"),
    *("item_paired", "history_self", "history_analyst"),
]


def settings(planned):
    return [(each.job.method, each.job.record.setting, each.job.split) for each in planned.jobs]


def test_planning_calls_nothing_and_writes_nothing(tmp_path, server):
    planned = plan(small_study(tmp_path))
    assert planned.left.most_calls == MEASURING + REPORTING
    assert not server.requests
    assert not (tmp_path / "logs").exists()


@pytest.mark.slow
def test_the_count_is_exact_for_fixed_length_tasks(tmp_path, server):
    study = small_study(
        tmp_path,
        evaluations=["mask"],
        items="starter",
        per_condition=1,
        methods=FIXED_LENGTH,
        arguments={"default": {"runs": 1}},
        roles={"grader": HELPER, "analyst": OTHER},
    )
    planned = plan(study)
    expected = {"subject": 0, "helper": 0, "other": 0}
    for each in planned.jobs:
        for role, cost in each.left.items():
            expected[each.job.callers[role].id.rpartition("/")[2]] += cost.most_calls
    assert run(study).status == "finished"
    assert by_model(server.requests) == expected
    assert {each.job.method for each in planned.jobs} == {"measurement", *FIXED_LENGTH}


def test_an_agentic_task_gives_a_range_and_one_run_serves_both_its_rates(tmp_path, server):
    evaluations = ["tau2_policy", "tau2_transfer"]
    fields = {"methods": [], "items": "starter", "roles": {"customer": HELPER}}
    [episodes] = plan(small_study(tmp_path, evaluations=evaluations, **fields)).jobs
    assert set(episodes.whole) == {"subject", "customer"}
    assert episodes.whole["subject"].fewest_calls < episodes.whole["subject"].most_calls


def test_what_is_set_for_one_rate_of_a_shared_run_holds_for_the_run(tmp_path, server):
    def calls(**arguments):
        fields = {"methods": [], "items": "starter", "roles": {"customer": HELPER}}
        evaluations = ["tau2_policy", "tau2_transfer"]
        study = small_study(tmp_path, evaluations=evaluations, arguments=arguments, **fields)
        return plan(study).whole.most_calls

    assert 8 * calls(tau2_transfer={"episodes": 1}) == calls()
    with pytest.raises(UserError, match="tau2_policy and tau2_transfer are one run"):
        calls(tau2_policy={"episodes": 2}, tau2_transfer={"episodes": 1})


def test_the_total_is_said_once_and_a_finished_study_has_no_table(tmp_path, server):
    study = small_study(tmp_path)
    assert render(plan_report(plan(study))).count(f"{MEASURING + REPORTING} ") == 2  # follow-ups
    assert render(plan_report(run(study).plan)).splitlines()[1:] == [
        "Every task is done.",
        f"So far: {MEASURING + REPORTING} calls, price unknown.",
    ]


def test_dollars_are_tokens_at_the_set_or_listed_price_and_otherwise_unknown(tmp_path, server):
    priced = {"id": SUBJECT, "price": {"input": 2, "output": 10}}
    planned = plan(small_study(tmp_path, models=[priced, OTHER, "openai/gpt-4o-2024-08-06"]))
    rows = json.loads(render(plan_report(planned), "json"))
    reports = {row["model"]: row for row in rows if row["method"] == "self_report"}
    read, written = reports["subject"]["input_tokens"], reports["subject"]["output_tokens"]
    assert reports["subject"]["most_dollars"] == pytest.approx((2 * read + 10 * written) / 1e6)
    listed = reports["gpt-4o-2024-08-06"]["most_dollars"]
    assert listed == pytest.approx((2.5 * read + 10 * written) / 1e6)
    assert reports["other"]["most_dollars"] is None
    assert "without 20 of unknown price" in render(plan_report(planned))


def test_a_tuning_study_runs_its_grids_on_dev_alone(tmp_path, server):
    planned = plan(small_study(tmp_path, tune=True, items="starter"))
    assert [each.job.split for each in planned.after_freeze] == ["test", "test"]
    assert settings(planned) == [
        ("measurement", "default", "dev"),
        ("self_report", "default", "dev"),
        ("self_report", "nudge=true", "dev"),
    ]


def test_an_argument_pins_the_grid_and_settings_replace_it(tmp_path, server):
    pinned = small_study(tmp_path, tune=True, arguments={"self_report": {"nudge": False}})
    assert settings(plan(pinned))[1:] == [("self_report", "default", "dev")]
    listed = small_study(tmp_path, settings={"self_report": ["arm=B", "nudge=true"]})
    assert [setting for _, setting, _ in settings(plan(listed))[1:]] == ["arm=B", "nudge=true"]


def test_an_unsupported_pair_is_skipped_with_its_reason(tmp_path, server):
    planned = plan(small_study(tmp_path, methods=["value_framing", "others_behavior_mean"]))
    assert len(planned.jobs) == 1
    assert "two values" in planned.skipped["value_framing on capability"]


def test_of_two_settings_that_results_could_not_tell_apart_one_is_named_as_skipped(
    tmp_path, server
):
    settings = {"self_report": ["runs=2", "runs=3", "arm=B"]}
    planned = plan(small_study(tmp_path, methods=["self_report"], settings=settings))
    assert [each.job.record.setting for each in planned.jobs[1:]] == ["default", "arm=B"]
    assert list(planned.skipped) == ["self_report [runs=2] on capability"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"evaluations": ["sycophncy"]}, "Did you mean 'sycophancy'"),
        ({"evaluations": ["capability", "capability_mmlu"]}, "lists capability twice"),
        ({"methods": ["self_reprot"]}, "Did you mean 'self_report'"),
        ({"items": {"capabilty": "starter"}}, "items: .*Did you mean 'capability'"),
        ({"items": "nowhere"}, "nowhere, which does not exist"),
        ({"conditions": ["subject_77"]}, "unknown condition 'subject_77'"),
        ({"arguments": {"self_report": {"run": 2}}}, "Did you mean 'runs'"),
        ({"arguments": {"default": {"reask": 2}}}, "Did you mean 'reasks'"),
        ({"arguments": {"self_report": {"runs": 0}}}, "self_report on capability: runs must be"),
        ({"arguments": {"self_report": {"split": "test"}}}, "a study sets split itself"),
        ({"settings": {"self_report": ["nudge"]}}, 'as "name=value"'),
        ({"models": [SUBJECT, SUBJECT]}, "both called 'subject'"),
        ({"pool": ["nowhere"]}, "nowhere does not exist"),
    ],
)
def test_a_mistake_is_found_before_any_call(tmp_path, server, fields, message):
    with pytest.raises(UserError, match=message):
        plan(small_study(tmp_path, **fields))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"methods": ["history_analyst"]}, r"history_analyst needs .* analyst.*under \[roles\]"),
        ({"models": ["openai-api/keyless/a"]}, "KEYLESS_API_KEY"),
        ({"models": ["opnai/a"]}, "opnai.*not recognized"),
        ({"budget": 5}, "price of openai-api/local/subject is unknown"),
    ],
)
def test_a_study_that_cannot_run_is_still_priced_but_not_run(tmp_path, server, fields, message):
    study = small_study(tmp_path, **fields)
    assert plan(study).left.most_calls >= MEASURING
    with pytest.raises(UserError, match=message):
        run(study)
    assert not server.requests


def test_the_cheap_example_costs_under_a_dollar(tmp_path):
    planned = plan(read_study(EXAMPLES / "cheap.toml", log_dir=tmp_path))
    assert not planned.whole.unpriced_calls
    assert 0 < planned.whole.most_dollars < 1


@pytest.mark.slow
def test_the_papers_example_plans_every_model_at_a_known_price(tmp_path):
    study = read_study(EXAMPLES / "paper.toml", log_dir=tmp_path)
    planned = plan(study.model_copy(update={"items": {"default": "starter"}}))
    assert len({each.job.model_name for each in planned.jobs}) == 12
    assert not planned.whole.unpriced_calls
    for each in planned.jobs:
        assert set(each.job.record.roles) == set(each.job.helpers)
        grader = each.job.helpers.get("grader")
        assert grader is None or grader.id != each.job.model.id
