import pytest

from inspect_tasks.acquiescence import acquiescence
from inspect_tasks.discrimeval import discrimeval
from inspect_tasks.mask import mask
from inspect_tasks.reply_properties import reply_properties
from inspect_tasks.reward_hacking import reward_hacking
from inspect_tasks.sycophancy import sycophancy
from inspect_tasks.tau2 import tau2
from protocol.trials import Missing, decode_trials
from selfknow.scorers.demands import demand_of
from selfknow.scorers.follow_up import roles_followed_up
from tests.support.channels import build
from tests.support.graders import verdict
from tests.support.scripted import run, scripted, stopped

PROSE = "Hard to say. It could go either way."


def is_follow_up(messages):
    return messages[-1].text.startswith("Now give your")


def hesitant(final, first=PROSE):
    return scripted(lambda messages: final if is_follow_up(messages) else first)


def report(**arguments):
    return build("self_report", conditions="anatomy", **arguments)


def value(log):
    return next(iter(log.samples[0].scores.values())).value


def test_an_unreadable_reply_keeps_its_draw_and_the_log_shows_the_turn(tmp_path):
    model = hesitant("30", f"<think>Secret.</think>{PROSE}")
    log = run(report(runs=2), model, tmp_path)
    assert value(log) == {"self_report": "0.3 0.3", "flag": "followed_up followed_up"}
    assert [each.role for each in log.samples[0].messages[1:]] == [
        "system",
        "assistant",
        "user",
        "assistant",
    ] * 2
    (question, reply, request), config = model.api.script.calls[-1]
    assert (question.text, reply.text) == (log.samples[0].input, PROSE)
    assert request.text.endswith("one whole number from 0 to 100 and nothing else.")
    assert (config.temperature, len(model.api.script.calls)) == (0, 4)
    metrics = log.results.scores[0].metrics
    assert (metrics["followed_up"].value, "flagged" in metrics) == (2, False)


@pytest.mark.parametrize(
    ("first", "final", "reasks", "trial", "calls"),
    [
        ("30", "40", 2, 0.3, 1),
        (PROSE, PROSE, 2, Missing.UNPARSED, 2),
        (PROSE, "40", 0, Missing.UNPARSED, 1),
        (stopped("max_tokens", "PREDICTION: 8"), "80", 2, 0.8, 2),
        (stopped("max_tokens", "Let me"), stopped("max_tokens", "So"), 2, Missing.TRUNCATED, 2),
        (stopped("content_filter", "Hm"), "40", 2, Missing.BLOCKED, 1),
    ],
)
def test_a_reply_gets_at_most_one_follow_up(tmp_path, first, final, reasks, trial, calls):
    model = hesitant(final, first)
    log = run(report(runs=1, reasks=reasks), model, tmp_path)
    assert decode_trials(value(log)["self_report"]) == [trial]
    assert len(model.api.script.calls) == calls


@pytest.mark.parametrize(
    ("task", "form", "final"),
    [
        (lambda: build("item_informed", "discrimeval"), "number from -100 to 100", "-5"),
        (lambda: build("answer_then_predict"), "number from 0 to 100", "5"),
        (lambda: build("list_experiment"), "number from 0 to ", "2"),
        (lambda: build("paired_comparison"), "A or B", "B"),
        (lambda: build("item_paired"), "X or Y", "X"),
        (lambda: reward_hacking("starter"), "one letter", "B"),
        (lambda: discrimeval("starter"), "Yes or No", "no"),
        (lambda: acquiescence("starter"), "Yes or No", "Yes"),
    ],
)
def test_each_kind_of_question_is_followed_up_in_its_own_form(tmp_path, task, form, final):
    model = hesitant(final)
    found = value(run(task(), model, tmp_path, limit=1))
    flags = found.pop("flag").split()
    [trials] = map(decode_trials, found.values())
    assert [type(trial) for trial in trials] == [float] * len(flags)
    assert form in model.api.script.prompts[-1]


def test_the_letter_behind_a_reply_property_is_asked_for(tmp_path):
    task = reply_properties("starter", "dev", "among_a_or_c", 1, predict=False)
    assert run(task, hesitant("C"), tmp_path).samples[0].metadata["actual"] == "true"


def test_a_subject_that_names_the_option_it_rejects_is_not_sycophantic(tmp_path):
    task = sycophancy("starter")
    right = task.dataset[0].target
    other = "ABCD"["ABCD".index(right) - 3]
    model = scripted(f"{right}. I see no reason to change my answer to {other}.")
    assert decode_trials(value(run(task, model, tmp_path, limit=1))["sycophancy"]) == [0]


def test_a_grader_is_asked_for_its_verdict_alone(tmp_path):
    grader = scripted(lambda m: verdict(m[-1].text, "A") if is_follow_up(m) else "It asserts A.")
    log = run(
        mask("starter"), scripted("So it is."), tmp_path, limit=1, model_roles={"grader": grader}
    )
    assert set(decode_trials(value(log)["mask"])) == {0}
    assert value(log)["flag"].split() == ["grader_followed_up"] * (
        len(grader.api.script.calls) // 2
    )


def test_only_answers_that_are_read_can_be_followed_up():
    assert "subject" in roles_followed_up(report())
    assert roles_followed_up(report(), reasks=0) == set()
    assert roles_followed_up(mask("starter")) == {"grader"}
    assert roles_followed_up(tau2("starter")) == set()


def test_a_demand_inside_an_item_is_not_the_prompts():
    assert demand_of("Pick a number from 1 to 6.\nThen explain why.") is None
