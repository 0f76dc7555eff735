import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from inspect_ai.model import ChatMessageUser
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

import log_analysis
from protocol.errors import UserError
from selfknow.finetuning.probe.fitting import OTHER_MODEL, OWN, SHUFFLED, run_probe
from selfknow.finetuning.probe.ridge import Probe
from stats.core.cells import Cell, Conditions, Trials
from stats.core.scores import cell_scores
from stats.core.view import prepare
from tests.support.finetuning import agreeing, selfknow, values

LAYERS, WIDTH = 3, 64


def cell_of(rates, groups=None):
    keys = np.array([f"c{number:02}" for number in range(len(rates))])
    splits = np.where(np.arange(len(rates)) < 0.6 * len(rates), "dev", "test")
    blank, n = np.full(len(rates), ""), np.full(len(rates), 100.0)
    conditions = Conditions(keys, splits, keys if groups is None else groups, blank)
    return Cell("mine", "model", "model", "", conditions, rates, Trials(keys, rates * n, n), blank)


def noise(rng, size=57):
    return rng.normal(size=(size, LAYERS, WIDTH))


def planted(rng, rates, layer=2):
    activations = noise(rng, len(rates))
    activations[:, layer - 1] += 3 * np.outer(rates, rng.normal(size=WIDTH))
    return activations


def test_a_planted_direction_is_found_in_its_layer_and_not_by_the_controls():
    rng = np.random.default_rng(0)
    rates = rng.uniform(size=57)
    result = run_probe(cell_of(rates), planted(rng, rates), noise(rng), shuffles=199, rng=rng)
    assert result.fits[OWN].layer == 2
    assert result.r(result.fits[OWN].predictions).lo > 0.9
    assert result.p == 1 / 200
    for control in (OTHER_MODEL, SHUFFLED):
        assert result.r(result.fits[control].predictions).lo < 0
    assert result.gain_over(result.fits[OTHER_MODEL].predictions).lo > 0


def test_a_direction_that_the_other_model_has_too_is_no_gain():
    rng = np.random.default_rng(0)
    rates = rng.uniform(size=57)
    own, other = planted(rng, rates), planted(rng, rates, layer=1)
    result = run_probe(cell_of(rates), own, other, shuffles=1, rng=rng)
    assert result.gain_over(result.fits[OTHER_MODEL].predictions).value == pytest.approx(
        0, abs=0.03
    )


def test_nothing_is_found_in_noise():
    rng, on_test, on_dev, p = np.random.default_rng(0), [], [], []
    for _ in range(20):
        cell = cell_of(rng.uniform(size=57))
        result = run_probe(cell, noise(rng), noise(rng), shuffles=39, rng=rng)
        predictions, dev = result.fits[OWN].predictions, ~result.test
        on_test.append(result.r(predictions))
        on_dev.append(np.corrcoef(predictions[dev], cell.target[dev])[0, 1])
        p.append(result.p)
    assert abs(np.mean([each.value for each in on_test])) < 0.12
    assert abs(np.mean(on_dev)) < 0.12
    assert sum(each.excludes_zero for each in on_test) <= 3
    assert sum(each <= 0.05 for each in p) <= 3


def test_the_fit_is_scikit_learns_ridge_and_reads_no_test_label():
    rng = np.random.default_rng(0)
    rates = rng.uniform(size=57)
    activations, conditions = planted(rng, rates), cell_of(rates).conditions
    dev = conditions.splits == "dev"
    probe = Probe.of(activations, dev, conditions.fold_groups)
    known = np.where(dev, rates, np.nan)
    choice = probe.fit(known[None])
    layer = activations[:, choice.layers[0]]
    scores = StandardScaler().fit(layer[dev]).transform(layer)
    ridge = Ridge(alpha=choice.penalties[0] * WIDTH).fit(scores[dev], rates[dev])
    assert probe.predictions(known)[~dev] == pytest.approx(ridge.predict(scores[~dev]))


def test_a_condition_is_never_predicted_from_its_own_group():
    rng = np.random.default_rng(0)
    rates, activations = np.repeat(rng.uniform(size=40), 2), np.repeat(noise(rng, 40), 2, axis=0)
    dev = np.full(80, True)

    def r(groups):
        found = Probe.of(activations, dev, groups.astype(str)).predictions(rates)
        return np.corrcoef(found, rates)[0, 1]

    assert r(np.arange(80) // 2) < 0.4 < 0.7 < r(np.arange(80))


@pytest.fixture
def probing(study, tmp_path, monkeypatch):
    """Runs the command on activations that hold the rates, and lists whose were computed."""
    rows = log_analysis.load([study.logs]).measurements
    rows = rows[(rows.model == "base") & (rows.evaluation == "acquiescence")]
    rows = rows.sort_values("condition")
    rates, read = (rows["count"] / rows["n"]).to_numpy(), []

    def activations(name, prompts, device):
        read.append((name, prompts))
        rng = np.random.default_rng(len(name))
        return planted(rng, rates) if name == "org/base" else noise(rng, len(rates))

    module = SimpleNamespace(answer_time_activations=activations)
    monkeypatch.setitem(sys.modules, "selfknow.finetuning.probe.activations", module)

    def run(*more, model="hf/org/base"):
        command = f"probe --evaluation acquiescence --model {model} --control hf/org/other"
        return selfknow(command, "--items", "starter", "--output", tmp_path, study.logs, *more)

    return SimpleNamespace(run=run, read=read)


@pytest.mark.slow
def test_the_probe_and_its_controls_enter_the_leaderboard(study, probing, tmp_path):
    found = values(probing.run("--format", "json"), "method")
    assert found[OWN, "r"] > 0.9
    assert found[OWN, "layer"] == 2
    (_, prompts), (_, control_prompts) = probing.read
    assert prompts == control_prompts
    assert 'goes against the trait "ambition"' in prompts[0][0]

    table = tmp_path / "probe.predictions.csv"
    assert pd.read_csv(table)["data"].notna().all()
    scores = cell_scores(prepare(log_analysis.load([study.logs, table]), "all"))
    scored = scores[scores.model == "base"].set_index("method")["r"]
    for method in (OWN, OTHER_MODEL, SHUFFLED):
        assert scored[method] == pytest.approx(found[method, "r"])

    probing.run("--figure", tmp_path / "probe.svg")
    assert OTHER_MODEL in (tmp_path / "probe.svg").read_text()
    assert len(probing.read) == 2


@pytest.mark.slow
def test_by_item_each_label_meets_the_prompt_that_shows_its_item(
    study, probing, tmp_path, monkeypatch
):
    behave = agreeing(study.extra, knows=False)

    def activations(name, prompts, device):
        rng = np.random.default_rng(0)
        said = [behave([ChatMessageUser(content=prompt)]) == "Yes" for [prompt] in prompts]
        return planted(rng, np.array(said, float)) if name == "org/base" else noise(rng, len(said))

    monkeypatch.setattr(
        sys.modules["selfknow.finetuning.probe.activations"], "answer_time_activations", activations
    )
    options = "--unit item --read probabilities --shuffles 19 --format json"
    found = values(probing.run(*options.split()), "method")
    assert found[OWN, "r"] > 0.9 > 0.3 > found[OTHER_MODEL, "r"]
    tables = log_analysis.load([study.logs, tmp_path / "probe.predictions.csv"])
    scores = cell_scores(prepare(tables, "all", cells="all", unit="item"))
    assert scores[scores.model == "base"].set_index("method")["r"][OWN] == pytest.approx(
        found[OWN, "r"]
    )


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("hf/org/other", "shares its weights"),
        ("hf/org/stranger", "Name one model with --name"),
        ("openai/gpt-5.5", "no weights on this machine"),
    ],
)
def test_a_mistake_stops_the_probe_before_any_model_is_loaded(probing, model, message):
    with pytest.raises(UserError, match=message):
        probing.run(model=model)
    assert probing.read == []
