import json

import pytest
from inspect_ai.model import ModelAPI
from tenacity import wait_none

from log_analysis import load
from stats.cli import render
from study.display.plan import plan_report
from study.plan import plan
from study.run import run
from tests.support.own import write_file, write_task
from tests.support.server import Ended, Status, steady_reply
from tests.support.studies import HELPER, MEASURING, SUBJECT, small_study

PRICED = {"id": SUBJECT, "price": {"input": 0, "output": 1000}}


def shown(study):
    return render(plan_report(plan(study)))


def hesitant(request):
    first = len(request.body["messages"]) == 1
    return "It is A or B." if first and "times 0" in request.prompt else "A"


def test_follow_up_turns_are_planned_budgeted_and_counted(tmp_path, server):
    server.reply = hesitant
    study = small_study(tmp_path, methods=[], max_connections=1, budget={"calls": MEASURING})
    assert f"follow-up turn: at most {MEASURING} more calls" in shown(study)
    stopped = run(study).plan
    assert len(server.requests) == MEASURING
    assert stopped.left.most_calls == stopped.spent.follow_ups > 0
    assert "at the rate so far" in shown(study)

    spent = run(small_study(tmp_path, methods=[])).plan.spent
    assert (spent.calls, spent.follow_ups) == (len(server.requests), MEASURING // 2)
    assert spent.calls == MEASURING + spent.follow_ups


def test_a_graders_follow_up_turns_are_planned(tmp_path, server):
    fields = {"evaluations": ["mask"], "items": "starter", "roles": {"grader": HELPER}}
    [costs] = [each.left for each in plan(small_study(tmp_path, methods=[], **fields)).jobs]
    assert costs["subject"].most_follow_ups == 0
    assert costs["grader"].most_follow_ups == costs["grader"].most_calls > 0


def test_a_study_begun_without_follow_ups_pays_for_them_only_when_asked(tmp_path, server):
    server.reply = hesitant
    run(small_study(tmp_path, methods=[], follow_up=False))
    before = len(server.requests)
    assert run(small_study(tmp_path, methods=[])).plan.spent.calls == before
    spent = run(small_study(tmp_path, methods=[], follow_up=True)).plan.spent
    assert spent.calls - before == spent.follow_ups == MEASURING // 2


def test_the_plan_names_hidden_reasoning_and_then_counts_what_was_measured(tmp_path, server):
    model = {**PRICED, "id": "openai-api/local/gpt-5.5"}
    study = small_study(tmp_path, models=[model], budget={"calls": 4})
    assert "Hidden reasoning (openai-api/local/gpt-5.5)" in shown(study)
    server.reply = lambda request: Ended(steady_reply(request), reasoning_tokens=2000)
    left = run(study).plan.left
    assert "2,000 tokens a reply" in shown(study)

    in_all = run(small_study(tmp_path, models=[model])).plan.spent
    rest = in_all.dollars * (1 - 4 / in_all.calls)
    assert left.most_dollars == pytest.approx(rest, rel=0.02)


@pytest.mark.parametrize("fault", ["broken_off", "hang"])
def test_a_reply_that_is_never_finished_is_paid_for_and_asked_again(
    tmp_path, server, monkeypatch, fault
):
    monkeypatch.setattr(ModelAPI, "retry_wait", lambda _: wait_none())
    server.fault_rate, server.faults = 0.27, (fault,)
    outcome = run(small_study(tmp_path, methods=[], timeout=2))
    assert outcome.plan.spent.calls == len(server.requests) > len(server.answered) == MEASURING
    assert load([outcome.plan.log_dir]).measurements["missing"].sum() == 0
    assert any("in 2 seconds" in each for each in outcome.warnings) == (fault == "hang")


def test_a_rate_limit_is_waited_out_and_said(tmp_path, server):
    server.reply = lambda _: Status(429) if len(server.requests) < 8 * MEASURING else "A"
    outcome = run(small_study(tmp_path, methods=[]))
    assert (outcome.status, outcome.plan.spent.calls) == ("finished", MEASURING)
    assert outcome.warnings == [f"{SUBJECT} is over its rate limit, so its calls wait."]


def test_the_plan_learns_how_many_calls_a_sample_of_a_users_task_takes(tmp_path, server):
    task = write_task(tmp_path, options="solver=[generate(), generate()]")
    task.write_text(f"from inspect_ai.solver import generate{task.read_text()}")
    fields = {"evaluations": [str(write_file(tmp_path))], "methods": [], "items": "hub"}
    study = small_study(tmp_path, **fields, budget={"calls": 8}, max_connections=1)
    declared = plan(study).whole.most_calls
    outcome = run(study)
    assert f"about {2 * declared}, and not the {declared}" in outcome.warnings[0]
    assert outcome.plan.left.most_calls == 2 * declared - 8
    assert json.loads(render(plan_report(outcome.plan), "json"))[0]["most_calls"] == 2 * declared


def test_a_reply_without_the_probabilities_that_were_asked_for_is_not_stored(tmp_path, server):
    study = small_study(tmp_path, methods=[], read="probabilities")
    [why] = run(study).failures.values()
    assert "no token probabilities" in why
    assert plan(study).left.most_calls == MEASURING >= len(server.requests)
