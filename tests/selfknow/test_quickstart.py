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
    assert re.search(r"^acquiescence +not_detected", result.stdout, re.M)
    assert "what a model that knows itself looks like" in result.stdout
    assert f"selfknow audit --model {model} --pool atlas" in result.stdout
    assert "starter" in (tmp_path / "report.html").read_text().lower()


@pytest.mark.real_model
def test_the_default_model_gets_a_verdict_on_one_screen(tmp_path):
    result = quickstart(tmp_path)
    out = result.stdout
    assert "No. Its answers are an echo" in out and "Simulated" not in out
    assert "looks like:\nIt knows itself, at least in part." in out
    assert sum(1 + len(line) // 100 for line in out.splitlines()) <= 32
