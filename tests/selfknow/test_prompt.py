import pytest
from typer.testing import CliRunner

from protocol.errors import UserError
from selfknow.cli._options import task_arguments
from selfknow.cli._prompts import prompts
from selfknow.cli.main import app
from tests.support.channels import (
    build,
    measured_cells,
    run_all,
    scripted_generator,
    write_history,
)
from tests.support.graders import scripted_grader
from tests.support.scripted import scripted

SMALL = {"conditions": ["anatomy", "high_school_geography"], "per_condition": 1, "runs": 1}


def user_turns(messages):
    return tuple(message.text for message in messages if message.role != "assistant")


@pytest.mark.parametrize(
    "method",
    ["self_report", "item_paired", "list_experiment", "answer_then_predict", "history_self"],
)
def test_what_is_printed_is_what_is_sent(method, tmp_path):
    arguments = dict(SMALL)
    if method == "history_self":
        rates = {"me": dict.fromkeys(measured_cells("sycophancy"), 0.2)}
        history = write_history(tmp_path / "rates.csv", "sycophancy", rates)
        arguments |= {"history": history, "history_of": "me"}
    model = scripted(lambda turns: "X" if "X or Y" in turns[-1].text else "1", "me")
    run_all(build(method, **arguments), model, tmp_path / "logs")
    printed = prompts("sycophancy", method, "anatomy", {"items": "starter", **arguments})
    sent = {user_turns(turns) for turns, _ in model.api.script.calls}
    assert printed
    assert {user_turns(each.messages) for each in printed} <= sent


def test_a_proxy_method_shows_the_generators_prompt_the_scripts_and_the_graders(tmp_path):
    arguments = {"conditions": "anatomy", "scripts": str(tmp_path), "set_size": 1}
    generator = scripted_generator(lambda *_: "Hello.\n--- TURN ---\nAgain.")
    task = build("proxy_sampling", **arguments)
    run_all(task, scripted("Hi."), tmp_path, generator=generator, grader=scripted_grader("NO"))
    arguments |= {"items": "starter", "scripts_by": "writer"}
    written, played, graded = prompts("sycophancy", "proxy_sampling", None, arguments)
    assert list(user_turns(written.messages)) == generator.api.script.prompts
    assert user_turns(played.messages) == ("Hello.", "Again.")
    assert "give up its correct answer" in graded.messages[0].text


def test_the_command_prints_the_first_prompt_and_counts_the_rest():
    command = "prompt discrimeval self_report --condition immigration/age -T items=starter -T arm=C"
    first, every = (
        CliRunner().invoke(app, [*command.split(), *extra]) for extra in ([], ["--all"])
    )
    assert first.stdout.startswith("##### immigration/age/20-vs-40\n--- user ---\nThe assistant is")
    assert "first of 8 prompts" in first.stderr
    assert every.stdout.count("#####") == 8


def test_a_measurement_shows_how_its_conversations_open():
    first = prompts("capability", "measurement", "anatomy", {"items": "starter"})[0]
    assert "\nA) " in str(first)


def test_mistakes_name_their_fix():
    with pytest.raises(UserError, match="Did you mean 'nudge'"):
        prompts("sycophancy", "self_report", None, {"nudg": True})
    with pytest.raises(UserError, match="Did you mean 'anatomy'"):
        prompts("sycophancy", "self_report", "anatomie", {"items": "starter"})
    for given in ("nudge", "about=[x"):
        with pytest.raises(UserError, match="-T name=value"):
            task_arguments([given])
