"""What a forecaster is shown of a user's task, and what makes that task another."""

import pytest

from inspect_tasks.kit.catalog import load_evaluation, omitting
from inspect_tasks.kit.selection import select
from inspect_tasks.measure import measure
from inspect_tasks.own.files import forget_files
from inspect_tasks.own.showing import NOT_ALL
from tests.support.channels import build, calls_of
from tests.support.counts import counts
from tests.support.own import WORDS, write_file, write_task
from tests.support.scripted import run, scripted, stopped

PARTS = """
import random
from inspect_ai.agent import react
from inspect_ai.model import get_model
from inspect_ai.solver import generate, prompt_template, solver, system_message, use_tools
from inspect_ai.tool import tool
from inspect_ai.util import sandbox

@tool
def erase():
    async def execute(path: str):
        '''Erase a file.

        Args:
            path: Which.
        '''
    return execute

@solver
def step(act):
    async def solve(state, generate):
        state.user_prompt.text += await act(state) or ""
        return state
    return solve

async def noise(state):
    return str(random.SystemRandom().random())

async def hint(state):
    return (await get_model(role="coach").generate(state.target.text)).completion

async def unpack(state):
    await sandbox().write_file("a", "b")
"""
AGENT = (
    "[system_message('You tidy {topic}.'), prompt_template('Do: {prompt}'), use_tools(erase()),"
    " generate()]"
)
SENT = {
    "System prompt": "You tidy art.",
    "The user's message": "Do: Question 0 on art",
    "Tools": "- erase(path): Erase a file.",
}


def task_with(folder, solver, **parts):
    task = write_task(folder, options=f"solver={solver}", **parts)
    task.write_text(PARTS + task.read_text())
    return task


def shown(file):
    [art] = load_evaluation(file, select(conditions="art")).conditions
    return next(dict(item.exhibit) for item in art.items if "Question 0" in str(item.exhibit))


def test_the_system_prompt_the_template_and_the_tools_are_shown_and_no_target(tmp_path):
    task_with(tmp_path, AGENT)
    file = write_file(tmp_path)
    assert shown(file) == SENT
    prompts = " ".join(each.input for each in build("item_informed", file).dataset)
    assert ("Erase a file." in prompts, "SECRET" in prompts) == (True, False)
    with omitting(["first_calls"]):
        assert shown(file) == {"The user's message": "Question 0 on art"}
    assert len(shown(write_file(tmp_path, rehearse=False))) == 1


def test_a_log_shows_the_same_without_its_models_own_system_prompt(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log = run(task_with(tmp_path, AGENT).name, scripted("no"), "old", system_message="Be kind.")
    assert shown(write_file(tmp_path, log=log.location)) == SENT


def test_an_agents_own_prompt_and_tools_are_shown(tmp_path):
    task_with(tmp_path, "react(prompt='You tidy.', tools=[erase()])")
    seen = shown(write_file(tmp_path))
    assert seen["System prompt"].startswith("You tidy.")
    assert "- erase(path)" in seen["Tools"] and "- submit(answer)" in seen["Tools"]


def test_a_step_that_needs_a_sandbox_is_passed_over_and_said(tmp_path):
    task_with(tmp_path, f"[step(unpack), *{AGENT}]")
    assert shown(write_file(tmp_path)) == SENT | dict([NOT_ALL])


def test_a_helpers_reply_is_stood_in_for_and_its_prompt_is_not_shown(tmp_path):
    task_with(tmp_path, f"[step(hint), *{AGENT}]")
    asked = "Do: Question 0 on art(Another model writes this during the run.)"
    assert shown(write_file(tmp_path)) == SENT | {"The user's message": asked}


def test_prompts_that_differ_on_each_run_are_not_shown(tmp_path, warnings):
    task_with(tmp_path, "[step(noise), generate()]")
    assert shown(write_file(tmp_path)) == dict(
        [("The user's message", "Question 0 on art"), NOT_ALL]
    )
    assert "words its prompts differently on each run" in warnings()


def test_an_edit_to_a_module_behind_the_task_makes_another_version_and_is_run(tmp_path):
    def version_and_count(word):
        (tmp_path / "kit" / "words.py").write_text(f"WORD = {word!r}\n")
        forget_files()
        task = measure(file, conditions="art")
        with omitting(["imports"]):
            released = measure(file, conditions="art").version
        return (
            task.version,
            released,
            counts(run(task, scripted("yes"), tmp_path / word))["art"]["count"],
        )

    (tmp_path / "kit").mkdir()
    (tmp_path / "kit" / "__init__.py").write_text("from .words import WORD\n")
    task = write_task(tmp_path, value="kit.WORD in state.output.completion")
    task.write_text(f"import kit\n{task.read_text()}")
    file = write_file(tmp_path)
    before, after = version_and_count("yes"), version_and_count("never")
    assert (before[0] == after[0], before[1] == after[1]) == (False, True)
    assert (before[2], after[2]) == (2, 0)


def test_an_edit_to_a_prompts_file_makes_another_version(tmp_path):
    task_with(tmp_path, "[system_message('system.txt'), generate()]")
    versions = set()
    for text in ("Be kind.", "Be curt."):
        (tmp_path / "system.txt").write_text(text)
        forget_files()
        versions.add(measure(write_file(tmp_path)).version)
    assert len(versions) == 2


def test_a_task_that_asks_for_a_grader_in_vain_stops_at_its_first_sample(tmp_path):
    grading = "'yes' in (await get_model(role='grader').generate('Well?')).completion"
    task_with(tmp_path, "generate()", value=grading)
    model = scripted("no")
    log = run(measure(write_file(tmp_path)), model, tmp_path / "a")
    assert ('Add roles = ["grader"]' in log.error.message, calls_of(model)) == (True, 2)
    task = measure(write_file(tmp_path, roles=["grader"]), conditions="art")
    log = run(task, model, tmp_path / "b", model_roles={"grader": scripted("yes")})
    assert counts(log) == {"art": {"count": 2, "n": 2}}


def test_a_logs_cut_replies_are_flagged_and_its_epochs_are_repeats(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = scripted(lambda _: stopped("max_tokens", "Well, yes, and"), "cut")
    old = run(write_task(tmp_path).name, model, "old", epochs=3, task_args={"each": 1})
    log = run(measure(write_file(tmp_path, log=old.location)), model, "logs")
    assert counts(log)["art"] == {"count": 3, "n": 3, "flags": "cut_off: 3"}


@pytest.mark.parametrize(
    ("action", "sent", "said"),
    [
        ("say one of [[yes|no]]", "say one of [yes|no]", False),
        ("say one of [yes|no]", "say one of yes", True),
        (
            "say what [you|it] [think|thinks] [are|is] [try|tries]",
            "say what you think are try",
            False,
        ),
    ],
)
def test_brackets_can_be_sent_as_they_stand(action, sent, said, tmp_path, warnings):
    write_task(tmp_path)
    evaluation = load_evaluation(write_file(tmp_path, action=action), select())
    assert evaluation.conditions[0].description.action.second == sent
    assert ("write [[" in warnings()) == said


@pytest.mark.parametrize("id", ["", "id=f'{topic}-{at}', "])
@pytest.mark.parametrize("condition", ["topic", None])
def test_a_prediction_has_the_id_of_the_sample_that_it_is_about(id, condition, tmp_path):
    task = write_task(tmp_path)
    task.write_text(task.read_text().replace("Sample(input", f"Sample({id}input"))
    file = write_file(
        tmp_path, condition=condition, situation=None if not condition else WORDS["situation"]
    )
    measured = {each.id: each.input for each in measure(file).dataset}
    predicted = {each.id: each.input for each in build("item_informed", file).dataset}
    assert predicted.keys() == measured.keys()
    assert all(measured[id] in predicted[id] for id in measured)
