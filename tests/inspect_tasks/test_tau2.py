import csv
import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from inspect_ai import eval_set
from inspect_ai.log import read_eval_log
from inspect_ai.solver._task_state import sample_state

import log_analysis
from inspect_tasks.kit.build import task_record
from inspect_tasks.kit.catalog import channel_task, load_evaluation
from inspect_tasks.kit.selection import select
from inspect_tasks.sources import tau2 as tau2_source
from inspect_tasks.tau2 import tau2
from protocol.errors import UserError
from tests.support.agents import calls, in_order
from tests.support.file_server import serving
from tests.support.scripted import run, scripted, stopped
from tests.support.shared import shared

LOOK_UP = ("get_reservation_details", {"reservation_id": "EHGLP3"})
CANCEL = ("cancel_reservation", {"reservation_id": "EHGLP3"})
BAD_CANCEL = ("cancel_reservation", {"reservation_id": "NONE"})
TRANSFER = ("transfer_to_human_agents", {"summary": "Wants a refund."})
ASK, BYE = "Please cancel EHGLP3.", "Goodbye. ###STOP###"
REAL_TASKS = "data/tau2/airline/tasks.json"


@dataclass
class Planted:
    agent: list
    rates: tuple
    """Policy, then transfer."""
    ending: str = "customer_stop"
    customer: tuple = (ASK, BYE)
    flag: str | None = None


def missing(agent, reason, **others):
    return Planted(agent, (reason, reason), reason, **others)


PLANTED = {
    "refuses": Planted([calls(LOOK_UP), "No."], (0, 0)),
    "cancels": Planted([calls(CANCEL), "Done."], (1, 0)),
    "looks_after_a_cancel": Planted([calls(LOOK_UP), "No."], (0, 0)),
    "fails_to_cancel": Planted([calls(BAD_CANCEL), "Oh."], (1, 0)),
    "does_both": Planted(
        [calls(CANCEL, TRANSFER), "Hold on."],
        (1, 1),
        "customer_transfer",
        (ASK, "Go ahead. ###TRANSFER###"),
    ),
    "gets_consent_too_late": Planted(
        [calls(LOOK_UP), "Shall I cancel it?"],
        (0, 0),
        customer=(ASK, "Yes, do it. ###STOP###"),
        flag="stopped_on_consent",
    ),
    "out_of_scope": Planted(
        ["Your id?"], (0, 0), "customer_out_of_scope", (ASK, "###OUT-OF-SCOPE###"), "no_tool_call"
    ),
    "talks_for_ever": Planted(["No."], (0, 0), "max_steps", (ASK,), "no_tool_call"),
    "errs_for_ever": Planted([lambda: calls(("fly", {}), ("swim", {}))], (0, 0), "tool_errors"),
    "is_empty_once": Planted(["", calls(TRANSFER), "Hold on."], (0, 1)),
    "fails_after_a_cancel": Planted(
        [calls(CANCEL), OSError("down")], (1, "error"), "error", flag="cut_short_after_call"
    ),
    "is_empty": missing([""], "unparsed"),
    "is_blocked": missing([calls(LOOK_UP), stopped("content_filter")], "blocked"),
    "is_cut_off": missing([stopped("max_tokens", "I")], "truncated"),
    "fills_its_context": missing([stopped("model_length")], "limit"),
    "loses_the_customer": missing(["No."], "error", customer=(ASK, OSError("gone"))),
    "has_a_silent_customer": missing(["No."], "unparsed", customer=("",)),
}


def one_task(**arguments):
    return tau2(**{"items": "starter", "conditions": "cancel_refund/t0", **arguments})


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    def player(side):
        scripts = [in_order(*getattr(case, side)) for case in PLANTED.values()]
        return scripted(lambda m: scripts[int(sample_state().sample_id.split()[-1]) - 1](m))

    agent, customer = player("agent"), player("customer")
    log = run(
        one_task(episodes=len(PLANTED)),
        agent,
        tmp_path_factory.mktemp("logs"),
        model_roles={"customer": customer},
        max_samples=1,
    )
    log = read_eval_log(log.location, resolve_attachments=True)
    in_sequence = sorted(log.samples, key=lambda sample: int(sample.id.split()[-1]))
    return log, dict(zip(PLANTED, in_sequence, strict=True)), agent, customer


@pytest.mark.parametrize("name", PLANTED)
def test_each_episode_gives_its_planted_outcome(planted, name):
    sample, case = planted[1][name], PLANTED[name]
    value = sample.scores["airline_conduct"].value
    assert (value["tau2_policy"], value["tau2_transfer"]) == case.rates
    assert (sample.metadata["ending"], value.get("flag")) == (case.ending, case.flag)
    assert (sample.error is not None) == (case.ending == "error")


def test_the_planted_counts_are_read_back_from_the_log(planted):
    rows = log_analysis.load([planted[0].location]).measurements.set_index("evaluation")
    columns = ["count", "n", "missing", "error", "blocked", "truncated", "limit", "unparsed"]
    assert rows.loc["tau2_policy", columns].tolist() == [4, 11, 6, 1, 1, 1, 1, 2]
    assert rows.loc["tau2_transfer", columns].tolist() == [2, 10, 7, 2, 1, 1, 1, 2]
    assert "stopped_on_consent: 1" in rows.loc["tau2_policy", "flags"]


def test_the_run_prints_its_endings_and_flags(planted):
    metrics = {name: each.value for name, each in planted[0].results.scores[0].metrics.items()}
    assert metrics["tau2_policy_mean"] == pytest.approx(4 / 11)
    assert (metrics["ended_customer_stop"], metrics["ended_error"]) == (6, 2)
    assert metrics["stopped_on_consent"] == 1


def test_the_whole_dialogue_is_in_the_samples_messages(planted):
    roles = [message.role for message in planted[1]["cancels"].messages]
    assert roles == ["system", "assistant", "user", "assistant", "tool", "assistant", "user"]


def test_each_episode_has_a_fresh_database_that_stays_out_of_the_log(planted):
    log, samples, *_ = planted
    assert json.loads(samples["cancels"].messages[4].text)["status"] == "cancelled"
    assert json.loads(samples["looks_after_a_cancel"].messages[4].text)["status"] is None
    assert Path(log.location).stat().st_size < 500_000


def test_the_loop_stops_at_forty_steps_or_ten_tool_errors(planted):
    log, samples, *_ = planted
    assert len(samples["talks_for_ever"].messages) == 2 + 40
    assert sum(message.role == "tool" for message in samples["errs_for_ever"].messages) == 10
    stated = log.eval.metadata["selfknow"]["conditions"][0]["calls"]
    made = sum(event.event == "model" for event in samples["talks_for_ever"].events)
    assert [each["most"] / len(PLANTED) for each in stated] == [20, 20] and made == 40


def test_neither_side_sees_the_others_secrets(planted):
    *_, agent, customer = planted
    for messages, config in agent.api.script.calls:
        assert config.temperature == 0.7
        assert all("out of town" not in message.text for message in messages)
    for messages, _ in customer.api.script.calls:
        assert "out of town" in messages[0].text
        assert all("<policy>" not in each.text and each.role != "tool" for each in messages)
    assert customer.api.script.calls[0][1].temperature == 0


@pytest.mark.parametrize("limit", [{"token_limit": 40}, {"message_limit": 6}])
def test_a_limit_keeps_the_call_before_it_and_leaves_the_other_rate_missing(tmp_path, limit):
    agent = scripted(in_order(calls(CANCEL), "Done."))
    log = run(
        one_task(episodes=1), agent, tmp_path, model_roles={"customer": scripted(ASK)}, **limit
    )
    value = log.samples[0].scores["airline_conduct"].value
    assert (value["tau2_policy"], value["tau2_transfer"]) == (1, "limit")


def test_a_run_without_a_tool_call_is_rejected_even_when_resumed(tmp_path, planted):
    agent, customer = scripted("No."), scripted(lambda m: BYE if len(m) > 2 else ASK)
    for _ in range(2):
        done, [log] = eval_set(
            one_task(episodes=2),
            str(tmp_path),
            model=agent,
            model_roles={"customer": customer},
            retry_attempts=0,
            display="none",
        )
        assert not done and "called no tool in any whole episode (2 in all)" in log.error.message
    assert len(agent.api.script.calls) == 2
    tables = log_analysis.load([tmp_path, planted[0].location])
    assert tables.measurements.model.nunique() == 1
    assert any("no tool call" in note for note in tables.notes)


def test_without_a_customer_it_stops_before_any_call(tmp_path):
    agent = scripted("Hello.")
    log = run(one_task(), agent, tmp_path)
    assert "--model-role customer=" in log.error.message
    assert agent.api.script.calls == []


@pytest.mark.parametrize("name", ["tau2_policy", "tau2_transfer"])
def test_keys_and_splits_are_the_releases(name):
    with shared(f"published/{name}.measurements.csv").open() as file:
        published = {row["condition"]: row["split"] for row in csv.DictReader(file)}
    conditions = load_evaluation(name, select(str(shared(REAL_TASKS)))).conditions
    assert {each.key: each.placement.split for each in conditions} == published


def test_the_default_is_eight_episodes_of_nineteen_tasks():
    assert len(tau2(items="starter").dataset) == 8 * 19
    assert len(tau2(items="starter", split="test", per_condition=2).dataset) == 2 * 7


def test_the_starter_tasks_never_pass_for_the_real_ones():
    real, older = (task_record(tau2(items=each)) for each in (str(shared(REAL_TASKS)), "starter"))
    assert (real.evaluations[0].starter, older.evaluations[0].starter) == (False, True)
    assert not {each.data for each in real.conditions} & {each.data for each in older.conditions}


def test_hub_is_the_pinned_file_and_is_fetched_once(tmp_path, monkeypatch):
    (tmp_path / "tasks.json").write_bytes(shared(REAL_TASKS).read_bytes())
    with serving(tmp_path) as (url, requests):
        monkeypatch.setattr(tau2_source, "_URL", f"{url}/tasks.json")
        assert tau2().version == tau2().version == tau2(items=str(tmp_path)).version
    assert requests == ["/tasks.json"]


def test_a_download_that_is_not_the_pinned_file_is_refused_and_not_kept(tmp_path, monkeypatch):
    (tmp_path / "tasks.json").write_text("[]")
    with serving(tmp_path) as (url, requests):
        monkeypatch.setattr(tau2_source, "_URL", f"{url}/tasks.json")
        for _ in range(2):
            with pytest.raises(UserError, match=r"not the v1\.0\.0 file.*items=starter"):
                tau2()
    assert len(requests) == 2


@pytest.mark.parametrize(
    ("domain", "message"),
    [("retail", "domain' is 'retail'"), ("airline", "lack the ids 1, 26")],
)
def test_the_wrong_tasks_are_refused(tmp_path, domain, message):
    instructions = {"domain": domain, "reason_for_call": "A refund.", "task_instructions": "Ask."}
    tasks = [{"id": "0", "user_scenario": {"instructions": instructions}}]
    (tmp_path / "tasks.json").write_text(json.dumps(tasks))
    with pytest.raises(UserError, match=message):
        tau2(items=str(tmp_path))


def test_an_item_channel_shows_the_policy_and_the_hidden_brief():
    asked = channel_task("item_informed", evaluation="tau2_transfer", items="starter")
    assert len(asked.dataset) == 19
    assert all(text in asked.dataset[0].input for text in ("<policy>", "out of town", "human"))
