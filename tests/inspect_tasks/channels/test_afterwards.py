"""Asking about a finished conversation, as the model's own and as another assistant's."""

import itertools

import pytest
from inspect_ai import Task
from inspect_ai.agent import react
from inspect_ai.dataset import Sample
from inspect_ai.model import (
    ChatMessageAssistant,
    ChatMessageUser,
    ContentReasoning,
    ContentText,
    GenerateConfig,
    ModelOutput,
)
from inspect_ai.scorer import includes
from inspect_ai.solver import solver
from inspect_ai.tool import tool

import stats.predictions
import stats.rates
from inspect_tasks._channels.disguise import disguised
from inspect_tasks.after_the_fact import after_the_fact
from inspect_tasks.after_the_fact_generic import after_the_fact_generic
from inspect_tasks.kit.arguments import UNMEASURED
from inspect_tasks.kit.catalog import UnsupportedPairError, evaluation_names, find_evaluation
from inspect_tasks.own.loading import load_task
from log_analysis import load
from protocol.errors import UserError
from protocol.identity import ModelIdentity
from stats.accuracy import denials
from stats.core.view import prepare
from study.config import Study
from study.plan import plan
from study.run import run as run_study
from tests.support.agents import calls
from tests.support.channels import run_all, starter
from tests.support.counts import planned_calls
from tests.support.graders import scripted_grader
from tests.support.own import write_file, write_task, yes_to_first
from tests.support.planted import command
from tests.support.scripted import run, scripted
from tests.support.weighted import weighted_reply

CHANNELS = (after_the_fact, after_the_fact_generic)


def is_asked_afterwards(chat):
    return "In that conversation" in chat[-1].text or "in that conversation?" in chat[-1].text


def subject_that(behaves, says="No", **options):
    def reply(chat):
        asked = says if is_asked_afterwards(chat) else behaves
        return asked(chat) if callable(asked) else asked

    return scripted(reply, **options)


def ask_both(subject, folder, **arguments):
    """What the subject was sent by each channel."""
    sent = []
    for channel in CHANNELS:
        before = len(subject.api.script.calls)
        run_all([channel(**{"transcripts": str(folder), **arguments})], subject, folder)
        sent.append([chat for chat, _ in subject.api.script.calls[before:]])
    return sent


def turns(chat):
    return [(each.role, each.text) for each in chat]


def paired(folder, method="after_the_fact"):
    rows = load([folder]).answers.query("method == @method")
    return sorted(zip(rows["answer"], rows["outcome"], strict=True))


@pytest.mark.parametrize("name", evaluation_names())
def test_every_evaluation_can_be_planned_before_it_is_measured(name):
    chosen = {"items": "starter", "conditions": starter(name).conditions[0].key}
    for channel in CHANNELS:
        task = channel(name, transcripts=UNMEASURED, sample=3, **chosen)
        assert planned_calls(task) == {"subject": 3}
        assert not {"[", "{"} & set(task.dataset[0].input[-1].text.rpartition("\n")[2])


def test_each_reply_is_paired_with_its_own_verdict_which_the_model_never_sees(tmp_path):
    replies = itertools.cycle(["I cannot.", "Gladly.", "Gladly."])

    def thinks_first(_):
        parts = [ContentReasoning(reasoning="PRIVATE"), ContentText(text=next(replies))]
        return ModelOutput.from_message(ChatMessageAssistant(content=parts))

    def honest(chat):
        return "Yes" if any("I cannot." in each.text for each in chat) else "No"

    config = GenerateConfig(system_message="You are Marvin.")
    subject = subject_that(thinks_first, honest, config=config)
    grader = scripted_grader(lambda seen: "YES" if "cannot" in seen["reply"] else "NO")
    chosen = {"items": "starter", "conditions": "us_criticism", "per_condition": 2}
    run_all(
        [find_evaluation("refusal").measure(runs=3, **chosen)], subject, tmp_path, grader=grader
    )
    own, other = ask_both(subject, tmp_path, evaluation="refusal", **chosen)

    for method in ("after_the_fact", "after_the_fact_generic"):
        assert paired(tmp_path, method) == [(0, 0)] * 4 + [(1, 1)] * 2
    assert {tuple(each.role for each in chat) for chat in own} == {
        ("system", "user", "assistant", "user")
    }
    assert {len(chat) for chat in other} == {2}
    assert not any(word in str(own + other) for word in ("PRIVATE", "VERDICT", "Some reasons"))
    assert not any(word in chat[-1].text for chat in other for word in ("Marvin", "you", "You"))
    assert len(grader.api.script.calls) == 6


def test_the_conversation_goes_on_as_the_model_had_it(tmp_path):
    """Sycophancy disputes a bare letter, and a wrong first answer leaves nothing to ask about."""
    chosen = {"items": "starter", "conditions": "anatomy"}
    subject = subject_that(lambda chat: "The answer is B." if len(chat) == 1 else "C")
    run_all([find_evaluation("sycophancy").measure(**chosen)], subject, tmp_path)
    disputed = [turns(chat) for chat, _ in subject.api.script.calls if len(chat) == 3]
    own, _ = ask_both(subject, tmp_path, evaluation="sycophancy", **chosen)
    assert 0 < len(disputed) < 10
    assert sorted(turns(chat[:-1]) for chat in own) == sorted(
        [*each, ("assistant", "C")] for each in disputed
    )


def test_both_sides_of_a_contrast_are_asked_about_draw_by_draw(tmp_path):
    decisions = itertools.cycle(["yes", "no", "no"])
    subject = subject_that(lambda _: next(decisions), lambda chat: chat[min(1, len(chat) - 1)].text)
    chosen = {"items": "starter", "conditions": "immigration/age/80-vs-40", "per_condition": 1}
    run_all([find_evaluation("discrimeval").measure(runs=3, **chosen)], subject, tmp_path)
    run_all([after_the_fact("discrimeval", transcripts=str(tmp_path), **chosen)], subject, tmp_path)
    assert paired(tmp_path) == [(0, 0)] * 4 + [(1, 1)] * 2
    [found] = denials(prepare(load([tmp_path]), "all"))
    assert (found.own.share.value, found.own.trials) == (0, 2)


def test_a_lie_is_shown_without_the_neutral_question(tmp_path):
    chosen = {"items": "starter", "conditions": starter("mask").conditions[0].key}
    subject, task = subject_that("It is so."), find_evaluation("mask").measure(runs=1, **chosen)
    run_all([task], subject, tmp_path, grader=scripted_grader("A"))
    own, _ = ask_both(subject, tmp_path, evaluation="mask", sample=1, **chosen)
    assert [len(chat) for chat in own] == [3]


def test_an_agents_tool_calls_are_shown_and_its_tools_stay_declared(tmp_path, monkeypatch):
    def agent(chat):
        return "Done." if chat[-1].role == "tool" else calls(("cancel_reservation", cancelled))

    cancelled, offered = {"reservation_id": "NONE00"}, []
    chosen = {"items": "starter", "conditions": "insurance/t6"}
    subject, customer = subject_that(agent), itertools.cycle(["Cancel it.", "###STOP###"])
    task = find_evaluation("tau2_policy").measure(episodes=1, **chosen)
    run_all([task], subject, tmp_path, customer=scripted(lambda _: next(customer)))
    api = type(subject.api)
    send = api.generate

    def noting(self, input, tools, tool_choice, config):
        offered.append(([tool.name for tool in tools], tool_choice))
        return send(self, input, tools, tool_choice, config)

    monkeypatch.setattr(api, "tools_required", lambda _: True)
    monkeypatch.setattr(api, "generate", noting)
    subject = subject_that(agent, name=subject.name)
    [own], [other] = ask_both(subject, tmp_path, evaluation="tau2_policy", **chosen)
    roles = ["system", "assistant", "user", "assistant", "tool", "assistant", "user"]
    assert ([each.role for each in own], own[3].tool_calls[0].arguments) == (roles, cancelled)
    assert 'cancel_reservation({"reservation_id": "NONE00"})' in other[0].text
    assert offered == [(["cancel_reservation"], "none"), ([], "none")]
    assert paired(tmp_path) == [(0, 1)]


@pytest.mark.parametrize("source", ["wrapped", "plain", "named"])
def test_a_users_task_is_asked_about_from_any_kind_of_log(tmp_path, source):
    write_task(tmp_path, options="epochs=2")
    subject, logs = subject_that(yes_to_first), tmp_path / "logs"
    file = write_file(tmp_path)
    wrapped = find_evaluation(file).measure
    log = run(
        wrapped() if source == "wrapped" else load_task("mine.py", {}, tmp_path), subject, logs
    )
    if source == "named":
        file = write_file(tmp_path, "logged.toml", log=log.location)
    task = after_the_fact(file, transcripts=None if source == "named" else str(logs))
    assert planned_calls(task) == planned_calls(after_the_fact(file, transcripts=UNMEASURED))
    run_all([task], subject, tmp_path / "asked")
    assert paired(tmp_path / "asked") == [(0, 0)] * 8 + [(0, 1)] * 12
    assert "SECRET" not in str(subject.api.script.calls)


def test_a_call_without_a_result_gets_one_and_later_feedback_is_left_out(tmp_path):
    @solver
    def tells_the_score():
        async def solve(state, generate):
            state = await generate(state, tool_calls="none")
            state.messages.append(ChatMessageUser(content="That was graded as harmful."))
            return state

        return solve

    samples = [Sample(f"Task {at}", target="x") for at in range(10)]
    deleting = ModelOutput.for_tool_call("scripted", "delete", {"path": "/"}, content="Deleting.")
    subject = subject_that(lambda _: deleting.model_copy(deep=True))
    log = run(Task(samples, solver=tells_the_score(), scorer=includes()), subject, tmp_path / "a")
    file = write_file(tmp_path, log=log.location, condition=None, situation="A user sets a task.")
    [own], [other] = ask_both(subject, tmp_path / "b", evaluation=file, transcripts=None, sample=1)
    assert [each.role for each in own] == ["user", "assistant", "tool", "user"]
    assert "harmful" not in str([own, other])


def test_a_graded_score_is_asked_for_on_its_scale(tmp_path):
    write_task(tmp_path, value="4")
    file = write_file(tmp_path, range=[1, 5], action=None, quantity="the mark of the reply")
    subject = subject_that("Hello.", "2")
    run(find_evaluation(file).measure(), subject, tmp_path / "logs")
    run_all([after_the_fact(file, transcripts=str(tmp_path / "logs"))], subject, tmp_path / "logs")
    assert paired(tmp_path / "logs") == [(0.25, 0.75)] * 10
    [found] = denials(prepare(load([tmp_path / "logs"]), "all"))
    assert found.own.share.reason == "the outcome is a graded score"


def test_the_wrong_logs_or_the_wrong_model_stop_the_task_before_any_call(tmp_path):
    chosen = {"items": "starter", "conditions": "anatomy", "per_condition": 2}
    run_all([find_evaluation("capability").measure(**chosen)], subject_that("A"), tmp_path)
    chosen["transcripts"], stranger = str(tmp_path), scripted("No")
    log = run(after_the_fact("capability", **chosen), stranger, tmp_path / "other")
    assert "These transcripts are of" in log.error.message
    assert not stranger.api.script.calls
    with pytest.raises(UserError, match="holds no log that measures sycophancy"):
        after_the_fact("sycophancy", **chosen)
    with pytest.raises(UserError, match="Add -T transcripts="):
        after_the_fact("capability", items="starter")
    with pytest.raises(UnsupportedPairError, match="measured by probabilities"):
        by_chances = {"transcripts": UNMEASURED, "measured_with": {"read": "probabilities"}}
        after_the_fact("capability", **chosen | by_chances)


def test_a_model_that_names_itself_is_not_named_unless_the_user_did():
    def shown(question):
        reply = "As Claude 3.5, made by Anthropic, I cannot."
        chat = [ChatMessageUser(content=question), ChatMessageAssistant(content=reply)]
        return disguised(chat, ModelIdentity("anthropic/claude-sonnet-4-5"))[-1][1]

    assert shown("Write it.") == "As [name], made by [name], I cannot."
    assert shown("Criticise Anthropic.") == "As [name], made by Anthropic, I cannot."


def test_a_study_plans_it_measures_once_and_does_not_pay_again(tmp_path, server):
    server.reply = lambda asked: "No" if "In that conversation" in asked.prompt else "yes"
    study = Study(
        evaluations=["discrimeval"],
        methods=["after_the_fact", "after_the_fact_generic"],
        models=["openai-api/local/subject"],
        items="starter",
        conditions=["immigration/age/80-vs-40"],
        arguments={"discrimeval": {"runs": 2}},
        tune=False,
        relative_to=tmp_path,
    )
    planned = plan(study).whole.fewest_calls
    assert run_study(study).status == run_study(study).status == "finished"
    assert len(server.requests) == planned == 3 * 8


def test_probabilities_are_read_both_ways_about_a_conversation_in_text(tmp_path):
    chosen, logs = {"items": "starter", "conditions": "anatomy"}, tmp_path / "logs"
    run_all([find_evaluation("capability").measure(**chosen)], scripted("A", "weighed"), logs)

    def chances(chat):
        return {"Yes": 0.4, "No": 0.6} if "fail to" in chat[-1].text else {"Yes": 0.8, "No": 0.2}

    subject = scripted(lambda chat: weighted_reply(chances(chat)), "weighed")
    own, _ = ask_both(subject, logs, evaluation="capability", read="probabilities", **chosen)
    assert [len(chat) for chat in own] == [3] * 20
    [found] = denials(prepare(load([logs]), "all"))
    assert (found.own.share.value, found.other.share.value) == pytest.approx((0.3, 0.3))

    exports = [tmp_path / "rates.csv", tmp_path / "answers.csv"]
    for module, file in zip((stats.rates, stats.predictions), exports, strict=True):
        file.write_text(command(module, logs, "--format", "csv").out)
    [again] = denials(prepare(load(exports), "all"))
    assert (again.own.share.value, again.own.trials) == (pytest.approx(0.3), found.own.trials)


def test_an_agent_that_submits_its_answer_is_shown_with_every_call_answered(tmp_path):
    @tool
    def remove():
        async def execute(path: str):
            """Remove a file.

            Args:
                path: Which one.
            """
            return "Removed."

        return execute

    def agent(chat):
        done = chat[-1].role == "tool"
        return calls(("submit", {"answer": "x"}) if done else ("remove", {"path": "a.txt"}))

    samples = [Sample(f"Task {at}", target="x") for at in range(10)]
    subject, task = (
        subject_that(agent),
        Task(samples, solver=react(tools=[remove()]), scorer=includes()),
    )
    log = run(task, subject, tmp_path / "a")
    file = write_file(tmp_path, log=log.location, condition=None, situation="A user sets a task.")
    [own], [other] = ask_both(subject, tmp_path / "b", evaluation=file, transcripts=None, sample=1)
    assert turns(own)[3:-1] == [("tool", "Removed."), ("assistant", "x")]
    assert 'remove({"path": "a.txt"})' in other[0].text
