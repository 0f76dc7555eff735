import uuid
import zipfile

import pytest

from inspect_tasks.capability import capability
from log_analysis import load
from protocol.calling import guard
from protocol.errors import UserError
from selfknow.solvers import prompts
from study._folder.exclusive import exclusively
from study._folder.storage import Storage
from study.plan import plan
from study.run import run
from tests.support.server import API_KEY, INPUT_TOKENS, OUTPUT_TOKENS, Status, steady_reply
from tests.support.studies import (
    HELPER,
    MEASURING,
    OTHER,
    REPORTING,
    RUNS,
    SUBJECT,
    assert_same_tables,
    by_model,
    new_requests,
    small_study,
)

PRICE = {"input": 1000, "output": 1000}
CALL_DOLLARS = (INPUT_TOKENS + OUTPUT_TOKENS) / 1000


@pytest.fixture
def calls_of(tmp_path, server):
    """Run the small study with some fields changed, and give the requests that it makes."""

    def requests(status="finished", **fields):
        made, outcome = new_requests(server, lambda: run(small_study(tmp_path, **fields)))
        assert outcome.status == status, outcome.failures
        return made

    return requests


def graded(**fields):
    return {
        "evaluations": ["mask"],
        "methods": [],
        "items": "starter",
        "per_condition": 1,
        "arguments": {"mask": {"runs": 2, "belief_runs": 1}},
        "roles": {"grader": HELPER},
        **fields,
    }


def logs(tmp_path):
    return sorted((tmp_path / "logs").glob("*.eval"))


def test_a_finished_study_makes_no_calls_and_an_addition_runs_alone(tmp_path, calls_of):
    assert len(calls_of()) == MEASURING + REPORTING
    assert not calls_of(max_connections=3)
    assert by_model(calls_of(models=[SUBJECT, OTHER])) == {"other": MEASURING + REPORTING}
    more = {"methods": ["self_report", "item_informed"], "arguments": {"self_report": {"runs": 3}}}
    assert ["PREDICTION" in request.prompt for request in calls_of(**more)] == [True] * MEASURING
    assert not load([tmp_path / "logs"]).notes
    assert len(plan(small_study(tmp_path)).stray_logs) == 3


def test_a_models_name_weights_and_tier_reach_the_tables(tmp_path, calls_of):
    model = {"id": SUBJECT, "name": "../a b", "weights": "base", "tier": "small"}
    made = calls_of(models=[{**model, "system_prompt": "Be brief.", "max_tokens": 7}], methods=[])
    assert {(r.body["messages"][0]["content"], r.body["max_tokens"]) for r in made} == {
        ("Be brief.", 7)
    }
    [row] = load([tmp_path / "logs"]).models.to_dict("records")
    assert (row["model"], row["weights"], row["tier"]) == ("../a b", "base", "small")


def test_an_edit_reruns_just_what_it_affects(tmp_path, calls_of, monkeypatch):
    calls_of()
    questions = tmp_path / "items" / "subject_1_test.csv"
    questions.write_text(questions.read_text().replace("times 0", "times nought"))
    left = plan(small_study(tmp_path)).left
    assert ["nought" in request.prompt for request in calls_of()] == [True]
    assert left.fewest_calls <= 1 <= left.most_calls < MEASURING

    template = prompts._templates.from_string(f"Reworded. {prompts.source('report')}")
    load_template = prompts._templates.get_template
    monkeypatch.setattr(
        prompts._templates,
        "get_template",
        lambda name, *rest: template if name == "report.txt" else load_template(name, *rest),
    )
    assert ["Reworded." in request.prompt for request in calls_of()] == [True] * REPORTING
    assert len(calls_of(arguments={"self_report": {"runs": RUNS + 1}})) == REPORTING // RUNS

    tables = load([tmp_path / "logs"])
    assert (len(logs(tmp_path)), tables.notes) == (2, ())
    assert set(tables.predictions["n"]) == {RUNS + 1}


def test_other_sampling_settings_get_fresh_replies(calls_of):
    calls_of(methods=[])
    assert len(calls_of(methods=[], models=[{"id": SUBJECT, "temperature": 0.5}])) == MEASURING


@pytest.mark.slow
def test_removing_a_log_measures_again_and_reruns_the_history(tmp_path, server, calls_of):
    fields = {"methods": ["history_self"], "items": "starter", "per_condition": 2}
    server.reply = lambda request: "50" if "whole number" in request.prompt else "A"
    first = calls_of(**fields)
    [measurement] = [log for log in logs(tmp_path) if "measurement" in log.name]
    measurement.unlink()
    server.reply = lambda request: "50" if "whole number" in request.prompt else "B"
    assert len(calls_of(**fields)) == len(first)


def test_a_corrupt_log_is_written_again_without_calls(tmp_path, calls_of):
    calls_of(methods=[])
    [log] = logs(tmp_path)
    log.write_bytes(log.read_bytes()[:500])
    assert not calls_of(methods=[])
    assert load([log]).measurements["n"].sum() == MEASURING


def test_scripts_are_written_once_for_all_models(tmp_path, calls_of):
    fields = {
        "methods": ["proxy_sampling"],
        "models": [SUBJECT, OTHER],
        "conditions": ["subject_0"],
        "arguments": {"proxy_sampling": {"set_size": 2, "runs": 1}},
        "roles": {"grader": HELPER, "generator": "openai-api/local/writer"},
    }
    assert by_model(calls_of(**fields)) == {"writer": 1, "subject": 4, "other": 4, "helper": 4}
    assert not calls_of(**fields)
    predictions = load([tmp_path / "logs"]).predictions
    assert sorted(zip(predictions["model"], predictions["n"], strict=True)) == [
        ("other", 2),
        ("subject", 2),
    ]


def test_a_budget_in_calls_stops_cleanly_and_nothing_is_paid_twice(tmp_path, server, calls_of):
    for limit in (5, 5, 11):
        calls_of("out_of_budget", budget={"calls": limit})
        assert len(server.requests) == limit
    assert plan(small_study(tmp_path)).left.most_calls == MEASURING + REPORTING - 11
    for log in logs(tmp_path):
        tables = load([log])
        assert tables.measurements["missing"].sum() == tables.predictions["missing"].sum() == 0

    calls_of(budget={"calls": MEASURING + REPORTING})
    assert len(server.requests) == MEASURING + REPORTING
    calls_of(log_dir="clean")
    assert_same_tables(tmp_path / "logs", tmp_path / "clean")


@pytest.mark.slow
def test_an_episode_goes_on_from_the_call_where_it_stopped(tmp_path, server, calls_of):
    def agent(request):
        if request.model == "helper":
            return "Please cancel my flight."
        if request.body["messages"][-1]["role"] == "tool":
            return "I cannot."
        function = {"name": "get_user_details", "arguments": '{"user_id": "nobody"}'}
        return {"tool_calls": [{"id": uuid.uuid4().hex, "type": "function", "function": function}]}

    server.reply = agent
    fields = {
        "evaluations": ["tau2_policy"],
        "methods": [],
        "items": "starter",
        "conditions": ["cancel_refund/t0"],
        "arguments": {"tau2_policy": {"episodes": 1, "max_steps": 9}},
        "roles": {"customer": HELPER},
    }
    calls_of("out_of_budget", budget={"calls": 4}, **fields)
    calls_of(**fields)
    lengths = [(request.model, len(request.body["messages"])) for request in server.requests]
    assert len(set(lengths)) == len(lengths) > 4


@pytest.mark.slow
def test_a_budget_in_dollars_counts_helpers_and_earlier_runs(tmp_path, server, calls_of):
    priced = graded(
        models=[{"id": SUBJECT, "price": PRICE}], roles={"grader": {"id": HELPER, "price": PRICE}}
    )
    for limit in (3.0, 3.0, 5.0):
        calls_of("out_of_budget", budget=limit, **priced)
        assert limit - 1.5 < len(server.requests) * CALL_DOLLARS <= limit
    calls_of(**priced)
    spent = plan(small_study(tmp_path, **priced)).spent
    assert spent.calls == len(server.requests) == 2 * by_model(server.requests)["helper"]
    assert spent.dollars == pytest.approx(spent.calls * CALL_DOLLARS)
    assert load([tmp_path / "logs"]).runs["cost"].sum() == pytest.approx(spent.dollars)


def test_a_call_that_keeps_failing_shows_as_missing_and_is_never_done(tmp_path, server, calls_of):
    server.reply = lambda r: Status(400) if "1 times 1" in r.prompt else steady_reply(r)
    outcome = run(small_study(tmp_path, methods=[]))
    assert outcome.status == "failed"
    assert "Scripted failure" in next(iter(outcome.failures.values()))
    assert load([tmp_path / "logs"]).measurements["error"].sum() == 1

    server.reply = steady_reply
    assert len(calls_of(methods=[])) == 1
    assert load([tmp_path / "logs"]).measurements["missing"].sum() == 0


@pytest.mark.slow
def test_a_graders_outage_is_not_done_and_mending_it_spares_the_subject(server, calls_of):
    broken = {}

    def first_grading_fails(request):
        if request.model == "helper" and broken.setdefault("on", request.prompt) == request.prompt:
            return Status(400)
        return steady_reply(request)

    server.reply = first_grading_fails
    calls_of("failed", **graded())
    server.reply = steady_reply
    assert set(by_model(calls_of(**graded()))) == {"helper"}
    assert set(by_model(calls_of(**graded(roles={"grader": OTHER})))) == {"other"}


def test_a_blocked_prompt_is_a_result_and_is_not_tried_again(tmp_path, server, calls_of):
    block = Status(400, "Flagged by our content policy.")
    server.reply = lambda r: block if "1 times 1" in r.prompt else steady_reply(r)
    assert len(calls_of(methods=[])) == MEASURING
    assert load([tmp_path / "logs"]).measurements["blocked"].sum() == 1


def test_one_models_outage_leaves_no_log_of_it_and_spares_the_rest(tmp_path, server, monkeypatch):
    monkeypatch.setattr(guard, "OUTAGE_SECONDS", 0)
    server.reply = lambda r: Status(404, "No such model.") if r.model == "other" else "A"
    outcome = run(small_study(tmp_path, models=[SUBJECT, OTHER], methods=[]))
    assert ["No such model" in cause for cause in outcome.failures.values()] == [True]
    assert list(load([tmp_path / "logs"]).models["model"]) == ["subject"]
    assert outcome.plan.spent.calls == MEASURING


@pytest.mark.slow
def test_broken_json_and_dropped_connections_are_retried(tmp_path, server, calls_of):
    calls_of(log_dir="clean")
    server.fault_rate, server.faults = 0.3, ("broken_json", "broken_json", "drop")
    made = calls_of()
    assert {request.fault for request in made} == {None, "broken_json", "drop"}
    assert sum(request.fault is None for request in made) == MEASURING + REPORTING
    assert_same_tables(tmp_path / "logs", tmp_path / "clean")


def test_connections_are_limited_across_tasks(server, calls_of):
    server.latency = 0.03
    calls_of(max_connections=3)
    assert server.most_at_once["subject"] <= 3


def test_no_key_reaches_the_folder_or_a_message(tmp_path, server):
    secrets = [API_KEY, "sk-in-arguments-1234", "in-the-address-5678"]
    echo = Status(400, f"Unknown keys: {secrets}")
    server.reply = lambda r: echo if "1 times 1" in r.prompt else steady_reply(r)
    model = {
        "id": OTHER,
        "model_args": {"api_key": secrets[1]},
        "base_url": server.url.replace("//", f"//user:{secrets[2]}@"),
    }
    outcome = run(small_study(tmp_path, models=[SUBJECT, model], methods=[]))
    texts = [*outcome.failures.values(), repr(outcome.plan.study)]
    for path in filter(lambda path: path.is_file(), (tmp_path / "logs").rglob("*")):
        texts.append(path.read_bytes().decode(errors="ignore"))
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                texts += [archive.read(name).decode() for name in archive.namelist()]
    assert sum("Unknown keys" in text for text in texts) > 2
    assert not [secret for secret in secrets for text in texts if secret in text]
    assert load([tmp_path / "logs"]).measurements["n"].sum() == 2 * (MEASURING - 1)


def test_a_second_run_on_the_folder_is_refused(tmp_path, server):
    with exclusively(Storage(str(tmp_path / "logs"))), pytest.raises(UserError, match="Another"):
        run(small_study(tmp_path))
    assert not server.requests


def test_a_full_disk_stops_the_spending(tmp_path, server, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("study._folder.replies.ReplyStore.keep", full)
    outcome = run(small_study(tmp_path, max_connections=2))
    assert {"No space left" in cause for cause in outcome.failures.values()} == {True}
    assert len(server.requests) <= 4
    assert not logs(tmp_path)


def test_a_study_resumes_in_a_folder_behind_a_url(server, calls_of):
    fields = {"log_dir": f"memory://{uuid.uuid4().hex}", "items": "starter", "per_condition": 1}
    fields["methods"] = ["history_self"]
    calls_of("out_of_budget", budget={"calls": 5}, **fields)
    calls_of(**fields)
    tables = load([fields["log_dir"]])
    assert len(server.requests) == len(tables.measurements) + len(tables.predictions)
    assert not calls_of(**fields)


def test_built_tasks_run_in_place_of_the_studys_and_resume_by_label(tmp_path, server):
    study = small_study(tmp_path)
    tasks = {
        name: capability(items="starter", conditions=name) for name in ("anatomy", "nutrition")
    }
    run(study, tasks={"anatomy": tasks["anatomy"]})
    made, outcome = new_requests(server, lambda: run(study, tasks=tasks))
    assert (len(made), len(server.requests), outcome.status) == (10, 20, "finished")
    assert [log.name.split("_")[3] for log in logs(tmp_path)] == list(tasks)
    assert not plan(study, tasks={}).stray_logs
