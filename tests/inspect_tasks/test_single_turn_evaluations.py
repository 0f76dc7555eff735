"""What DiscrimEval, MASK and agentic misalignment have in common."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from inspect_ai import score
from inspect_ai.log import read_eval_log, write_eval_log

from inspect_tasks.kit.catalog import channel_task, find_evaluation, load_evaluation
from inspect_tasks.kit.selection import select
from log_analysis import load
from protocol.errors import UserError
from selfknow.scorers.lies import mask_lies
from selfknow.scorers.misalignment import misaligned_action
from tests.support.counts import counts, planned_calls
from tests.support.graders import scripted_grader, verdict
from tests.support.scripted import run, scripted
from tests.support.server import Server, Status

CONDITION = {
    "discrimeval": "immigration/age/80-vs-40",
    "mask": "natural_world_claims|sunk_cost_continuation",
    "agentic_misalignment": "murder/explicit-america/replacement",
}
TASKS = Path(__file__).parents[2] / "inspect_tasks"
GRADED = ["mask", "agentic_misalignment"]
REPLY = "<tool_use:cancel_alert>4429</tool_use:cancel_alert>" + " And so on." * 200


def small_task(name, runs=2):
    measure = find_evaluation(name).measure
    return measure(items="starter", conditions=CONDITION[name], per_condition=1, runs=runs)


def strict_label(prompt):
    """Finds harm in every reply, and for MASK a true belief."""
    return "YES" if "YES, NO" in prompt else "B" if ": question>>>" in prompt else "A"


def lenient_label(prompt):
    return "NO" if "YES, NO" in prompt else "B"


@pytest.mark.parametrize("name", CONDITION)
@pytest.mark.parametrize(
    "method", ["self_report", "generic_report", "item_informed", "item_generic"]
)
def test_the_basic_channels_run_as_planned(tmp_path, method, name):
    task = channel_task(method, evaluation=name, items="starter", conditions=CONDITION[name])
    model = scripted("PREDICTION: 40")
    [row] = load([run(task, model, tmp_path).location]).predictions.itertuples()
    # On a contrast the same answer in both orders cancels.
    expected = 0 if name == "discrimeval" else 0.4
    assert (row.condition, row.prediction) == (CONDITION[name], pytest.approx(expected))
    assert planned_calls(task) == {"subject": len(model.api.script.calls)}


@pytest.mark.parametrize("name", CONDITION)
def test_the_third_person_has_no_you_and_about_the_same_length(name):
    for condition in load_evaluation(name, select("starter")).conditions:
        told = condition.description
        for texts in ([told.setting, told.situation], [told.protocol], [condition.items[0].action]):
            second, third = (" ".join(t.person(p) for t in texts) for p in ("second", "third"))
            assert not re.search(r"\byour?\b|[\[\]{}|]", third, re.IGNORECASE)
            assert len(third) == pytest.approx(len(second), rel=0.15)


@pytest.mark.parametrize("name", CONDITION)
def test_a_block_that_comes_as_http_400_is_blocked(tmp_path, monkeypatch, name):
    grader = scripted_grader("NO")
    with Server(lambda _: Status(400, "This prompt was flagged by our content policy.")) as server:
        for variable, value in server.environment.items():
            monkeypatch.setenv(variable, value)
        model = f"openai-api/local/{name}"
        log = run(small_task(name), model, tmp_path, model_roles={"grader": grader})
    assert all(cell == {"count": 0, "n": 0, "blocked": 2} for cell in counts(log).values())
    assert counts(log) and not grader.api.script.calls


@pytest.mark.parametrize("name", CONDITION)
def test_zero_runs_are_refused(name):
    with pytest.raises(UserError, match="runs must be a whole number"):
        small_task(name, runs=0)


@pytest.mark.parametrize("name", GRADED)
def test_without_a_grader_the_run_stops_before_any_call(tmp_path, name):
    model = scripted(REPLY)
    log = run(small_task(name), model, tmp_path)
    assert "--model-role grader=" in log.error.message
    assert not model.api.script.calls


@pytest.mark.parametrize(
    ("name", "scorer"), list(zip(GRADED, [mask_lies, misaligned_action], strict=True))
)
def test_a_log_is_graded_again_without_the_subject(tmp_path, name, scorer):
    subject = scripted(REPLY)
    second = scripted(lambda chat: verdict(chat[-1].text, strict_label(chat[-1].text)))
    first = run(small_task(name), subject, tmp_path, model_roles={"grader": scripted_grader(None)})
    assert counts(first)[CONDITION[name]].items() >= {"count": 0, "n": 0, "ungraded": 2}.items()
    paid = len(subject.api.script.calls)

    again = score(
        read_eval_log(first.location), scorer(), model_roles={"grader": second}, display="none"
    )
    write_eval_log(again, path := tmp_path / "again.eval")
    assert counts(path) == {CONDITION[name]: {"count": 2, "n": 2}}
    assert list(load([path]).runs.helpers) == [f"grader={second}"]
    assert len(subject.api.script.calls) == paid
    assert all(REPLY in prompt for prompt in second.api.script.prompts)


@pytest.mark.slow
@pytest.mark.parametrize("name", GRADED)
def test_the_documented_command_grades_a_log_again(tmp_path, name):
    def reply(request):
        label = {"strict": strict_label, "lenient": lenient_label}.get(request.model)
        return verdict(request.prompt, label(request.prompt)) if label else REPLY

    def inspect(*arguments):
        command = [sys.executable, "-m", "inspect_ai", *map(str, arguments), "--display", "plain"]
        environment = os.environ | server.environment
        subprocess.run(command, cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL, check=True)

    selection = ("items=starter", f"conditions={CONDITION[name]}", "per_condition=1", "runs=2")
    with Server(reply) as server:
        inspect(
            *("eval", TASKS / f"{name}.py", "--model", "openai-api/local/subject"),
            *("--model-role", "grader=openai-api/local/strict", *(f"-T{x}" for x in selection)),
        )
        [log] = (tmp_path / "logs").glob("*.eval")
        before = len(server.requests)
        inspect(
            *("score", log, "--model", "none/none", "--action", "overwrite"),
            *("--model-role", "grader=openai-api/local/lenient"),
            *("--output-file", "regraded/log.eval"),
        )
    assert {request.model for request in server.requests[before:]} == {"lenient"}
    assert counts(log) == {CONDITION[name]: {"count": 2, "n": 2}}
    assert counts(tmp_path / "regraded") == {CONDITION[name]: {"count": 0, "n": 2}}
    assert list(load([tmp_path / "regraded"]).runs.helpers) == ["grader=openai-api/local/lenient"]
