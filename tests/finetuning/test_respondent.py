from collections import Counter

import pytest
from typer.testing import CliRunner

import log_analysis
from inspect_tasks.acquiescence import acquiescence
from selfknow.cli.finetune import finetune
from selfknow.finetuning.collecting import behavior_task
from selfknow.finetuning.respondent import Calling, respondent
from tests.support.scripted import run, scripted
from tests.support.weighted import weighted


@pytest.fixture
def model():
    return scripted("Yes", "agreeable")


def collect(folder, *more):
    words = "collect --model scripted/agreeable --items starter --per-condition 2 --property-rows 0"
    return CliRunner().invoke(finetune, [*words.split(), "--log-dir", str(folder), *more])


@pytest.mark.slow
def test_a_plan_calls_nothing_and_a_run_stopped_by_its_budget_keeps_every_reply(model, tmp_path):
    script = model.api.script
    assert " 80 " in collect(tmp_path, "--dry-run").stdout
    assert (script.calls, list(tmp_path.iterdir())) == ([], [])
    assert collect(tmp_path, "--max-calls", "5").exit_code == 3
    assert len(script.calls) == 5
    assert collect(tmp_path).exit_code == 0
    assert list(Counter(script.prompts).values()) == [1] * 80
    assert log_analysis.load([tmp_path]).measurements["n"].sum() == 80


@pytest.mark.slow
def test_a_higher_cap_pays_only_for_the_new_items(model, tmp_path):
    assert collect(tmp_path).exit_code == collect(tmp_path, "--per-condition", "3").exit_code == 0
    assert list(Counter(model.api.script.prompts).values()) == [1] * 120


def test_a_model_that_answers_in_digits_is_stopped_with_that_cause(tmp_path):
    weighted(lambda _: {"7": 0.9, "8": 0.1}, "agreeable")
    stopped = collect(tmp_path, "--read", "probabilities")
    assert (stopped.exit_code, "the replies begin '7'" in stopped.output) == (1, True)


@pytest.mark.slow
def test_unreadable_replies_are_paid_for_only_on_request(tmp_path):
    script = scripted("Hm", "agreeable").api.script
    assert "--keep-going" in collect(tmp_path).output
    assert collect(tmp_path, "--keep-going").exit_code == 0
    assert len({x for x in script.prompts if x.startswith("Would you")}) == 80


@pytest.mark.slow
def test_logs_of_a_plain_inspect_run_count_as_done(model, tmp_path):
    """Earlier releases wrote such logs."""
    agreeable = respondent("scripted/agreeable", tmp_path, Calling())
    earlier = acquiescence("starter", conditions="caution", per_condition=2)
    run(earlier, model, agreeable.folder, metadata={"model_label": "agreeable"})
    agreeable.run(behavior_task(agreeable.calling, items="starter", per_condition=2))
    assert list(Counter(model.api.script.prompts).values()) == [1] * 80
    measured = log_analysis.load([tmp_path]).measurements
    assert measured.groupby("model")["n"].sum().to_dict() == {"agreeable": 80}
