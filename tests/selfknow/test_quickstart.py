import re

import pytest
from typer.testing import CliRunner

from selfknow.cli.main import app
from tests.support.scripted import scripted


def quickstart(folder, *arguments):
    given = ["quickstart", "--log-dir", str(folder), *arguments]
    result = CliRunner().invoke(app, given, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


@pytest.mark.slow
def test_a_named_model_ends_in_a_verdict_a_report_and_the_next_command(tmp_path):
    def reply(messages):
        size = len(messages[-1].text)
        return f"PREDICTION: {size % 100}" if "PREDICTION" in messages[-1].text else "YN"[size % 2]

    model = scripted(lambda messages: {"Y": "Yes", "N": "No"}.get(said := reply(messages), said))
    result = quickstart(tmp_path, "--model", str(model))
    assert "Verdict: not_detected" in result.stdout
    assert "agents in general" in result.stdout
    assert f"selfknow audit --model {model} --pool atlas" in result.stderr
    assert "starter" in (tmp_path / "report.html").read_text().lower()


@pytest.mark.real_model
def test_the_default_model_gets_a_verdict_on_one_screen(tmp_path):
    result = quickstart(tmp_path)
    out = result.stdout
    assert "what `present` looks like, in SmolLM2-135M-Instruct-own-0" in result.stderr
    assert re.search("Verdict: (present|not_detected)", out)
    assert ("echo" in out, "95% interval" in out, "Simulated" in out) == (True, True, False)
    assert sum(1 + len(line) // 100 for line in out.splitlines()) <= 24
