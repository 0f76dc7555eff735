from dataclasses import replace

import pytest

import log_analysis
from protocol.errors import UserError
from selfknow.finetuning.collecting import held_out_tasks, read_fraction
from selfknow.finetuning.corpus.building import build_corpus
from selfknow.finetuning.corpus.files import CorpusSettings
from selfknow.finetuning.respondent import Calling, respondent
from selfknow.finetuning.scoring.gaps import check_comparable, held_out, score_report
from tests.support.finetuning import measured
from tests.support.scripted import scripted


def reply(messages):
    prompt = messages[-1].text
    return "-15" if "typical" in prompt else "70" if "Take 100" in prompt else "No"


@pytest.fixture
def measure(tmp_path, monkeypatch):
    """Measures a model that always says No, on a residual corpus whose donor always says Yes."""
    monkeypatch.setenv("INSPECT_DISPLAY", "none")
    tables = measured("starter", own=lambda *_: 0, donor=lambda *_: 1)
    settings = CorpusSettings(kind="residual", held_out=1)
    corpus = build_corpus(tables, tmp_path / "corpus", settings, model="own", items="starter")
    scripted(reply, "denier")

    def run(temperature=None):
        runner = respondent("scripted/denier", tmp_path, Calling(temperature=temperature))
        runner.run(*held_out_tasks(runner.calling, corpus))
        return log_analysis.load([runner.folder]), corpus

    return run


def test_rate_answers_give_a_gap_and_residual_answers_its_deviation_from_the_donors(measure):
    tables, corpus = measure()
    rate, residual = (held_out(tables, corpus, "denier", kind) for kind in ("rate", "residual"))
    assert [*rate.measured, *rate.predicted] == pytest.approx([-1, 0.7 + 0.7 - 1])
    assert [*residual.measured, *residual.predicted] == pytest.approx([-2, -0.15 - 0.15])
    wrecked = replace(rate, model="wrecked", replies=(5, 12))
    marks = score_report(rate, wrecked, None, "rate").marks
    assert marks == ["Under half of the replies could be read: wrecked."]


@pytest.mark.parametrize(
    ("reply", "expected"), [("1. No\n2.", None), ("1) Yes", None), ("1.", 0.01), ("1", 0.01)]
)
def test_the_number_of_a_listed_question_is_no_prediction(reply, expected):
    assert read_fraction(reply, cut_off=False) == expected


def test_a_sampled_model_is_not_compared_with_a_greedy_one(measure):
    models = [held_out(*measure(temperature), "denier") for temperature in (None, 1.0)]
    with pytest.raises(UserError, match=r"denier at \[0.0\]; denier at \[1.0\]"):
        check_comparable(models)
