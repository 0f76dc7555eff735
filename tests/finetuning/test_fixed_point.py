import numpy as np
import pytest

from selfknow.finetuning import plots
from selfknow.finetuning.corpus.files import CorpusSettings
from selfknow.finetuning.fixed_point import Search, rounds_report, run_rounds, stopping_reason
from selfknow.finetuning.respondent import Calling, respondent
from tests.support.finetuning import STARTER, agreeing, write_questions
from tests.support.scripted import scripted


@pytest.mark.parametrize(
    ("drift", "contraction", "reason"),
    [
        (0.3, np.nan, ""),
        (0.1, 0.3, ""),
        (0.02, 0.2, "converged"),
        (0.1, 1.0, "not contracting"),
        (np.nan, np.nan, "unreadable"),
    ],
)
def test_the_stopping_rule(drift, contraction, reason):
    assert stopping_reason(drift, contraction, tolerance=0.02) == reason


@pytest.mark.slow
def test_rounds_take_fresh_labels_stop_on_convergence_and_resume(tmp_path, monkeypatch):
    monkeypatch.setenv("INSPECT_DISPLAY", "none")
    items = write_questions(tmp_path / "items", {name: STARTER[name] for name in list(STARTER)[:2]})
    affirmed = {"base": 0, "round-1": 3, "round-2": 4}
    scripts = [
        scripted(agreeing(dict.fromkeys(STARTER, extra), knows=True), name).api.script
        for name, extra in affirmed.items()
    ]
    labels = {}

    def runner(name):
        return respondent(f"scripted/{name}", tmp_path / "logs", Calling())

    def train(corpus, folder):
        labels[folder.name] = {example.completion for example in corpus.examples}
        return runner(folder.name)

    plan = Search(tmp_path, CorpusSettings(property_rows=0), str(items), tolerance=0.2)
    next(run_rounds(runner("base"), train, plan))  # interrupted after the first round
    rounds = list(run_rounds(runner("base"), train, plan))

    assert labels == {"round-1": {"100", "0"}, "round-2": {"100", "50"}}
    assert [each.drift.value for each in rounds] == pytest.approx([3 / 6, 1 / 6])
    assert rounds[1].contraction == pytest.approx(1 / 3)
    assert rounds_report(rounds).title == "Fixed point, stopped after round 2: converged"
    assert plots.rounds(rounds).axes[2].lines[-1].get_xdata() == pytest.approx([1 / 6])
    # Each item and question once, and the last model's training category not at all.
    assert [len(script.calls) for script in scripts] == [24 + 4, 24 + 4, 12 + 4]
