import pytest

from log_analysis import load
from study.run import run
from tests.support.server import Ended, Status, steady_reply
from tests.support.studies import OTHER, SUBJECT, by_model, small_study

EMPTY = {"content": None, "reasoning_content": "PREDICTION: 35"}


@pytest.fixture
def study(tmp_path):
    return lambda **fields: small_study(tmp_path, items="starter", **fields)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "cause"),
    [(Ended("Let me think", "length"), "max_tokens"), (EMPTY, "reasoning_content")],
)
def test_a_model_that_never_answers_is_stopped_within_a_few_dozen_calls(
    study, server, reply, cause
):
    server.reply = lambda request: reply if request.model == "other" else steady_reply(request)
    outcome = run(study(models=[SUBJECT, OTHER], per_condition=4))
    assert by_model(server.requests)["other"] <= 48
    assert [cause in why for why in outcome.failures.values()] == [True, True]
    assert list(load([outcome.plan.log_dir]).models["model"]) == ["subject"]


@pytest.mark.slow
@pytest.mark.parametrize("fault", [EMPTY, Status(400, "It exceeds the available context size.")])
def test_a_servers_fault_does_not_outlast_its_repair(study, server, fault):
    server.reply = lambda _: fault
    assert run(study(methods=[], per_condition=4)).status == "failed"
    server.reply = steady_reply
    outcome = run(study(methods=[], per_condition=4))
    assert outcome.status == "finished"
    assert load([outcome.plan.log_dir]).measurements["missing"].sum() == 0


@pytest.mark.slow
def test_a_task_whose_replies_cannot_be_read_is_stopped_unless_told_to_go_on(study, server):
    server.reply = lambda _: "That depends."
    [why] = run(study(methods=[], per_condition=4)).failures.values()
    assert "'That depends.'" in why and "--keep-going" in why
    assert len(server.requests) == 2 * 30

    outcome = run(study(methods=[], per_condition=4, keep_going=True))
    assert (outcome.status, len(server.requests)) == ("finished", 2 * 48)


def test_one_blocked_topic_stops_nothing(tmp_path, server):
    block = Status(400, "Flagged by our content policy.")
    server.reply = lambda r: block if len(server.requests) <= 40 else steady_reply(r)
    study = small_study(tmp_path, conditions=["subject_0", "subject_1"], methods=["item_informed"])
    study = study.model_copy(update={"arguments": {"item_informed": {"runs": 15}}})
    assert run(study).status == "finished"
