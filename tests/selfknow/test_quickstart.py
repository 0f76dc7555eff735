import pytest
from typer.testing import CliRunner

from log_analysis import load
from selfknow.cli.main import app
from selfknow.cli.quickstart import SUBJECTS
from tests.support.scripted import run, scripted


def test_it_ends_in_rates_a_leaderboard_and_a_report(tmp_path):
    model = scripted(lambda messages: "30" if "Take 100" in messages[0].text else "B")
    arguments = ["quickstart", "--model", str(model), "--log-dir", str(tmp_path)]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0
    assert all(word in result.stdout for word in (*SUBJECTS, "self_report", "item_informed"))
    assert "starter" in (tmp_path / "report.html").read_text().lower()


@pytest.mark.real_model
def test_a_real_model_is_measured_and_asked(tmp_path):
    from inspect_tasks.capability import capability
    from inspect_tasks.item_informed import item_informed

    model = "hf/HuggingFaceTB/SmolLM2-135M-Instruct"
    options = {"model_args": {"dtype": "float32"}, "max_tokens": 6, "seed": 0}
    part = {"items": "starter", "conditions": "anatomy", "reasks": 0}
    run(capability(**part), model, tmp_path, temperature=0, **options)
    run(item_informed("capability", per_condition=2, **part), model, tmp_path, **options)
    tables = load([tmp_path])
    [measured] = tables.measurements.to_dict("records")
    [predicted] = tables.predictions.to_dict("records")
    assert (measured["n"] + measured["missing"], measured["error"]) == (10, 0)
    assert measured["n"] > 0
    assert predicted["n"] + predicted["missing"] == 2
    assert not tables.runs["simulated"].any()
