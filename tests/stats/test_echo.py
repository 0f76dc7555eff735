"""Planted subjects, read as probabilities, from their logs to a verdict."""

import zlib

import numpy as np
import pytest
from scipy.special import expit

import log_analysis
from inspect_tasks.capability import capability
from inspect_tasks.item_informed import item_informed
from inspect_tasks.sycophancy import sycophancy
from stats import predictions, rates
from stats.accuracy import accuracy
from stats.core.marks import marks
from stats.core.view import prepare
from stats.verdict import verdicts
from tests.support.planted import command
from tests.support.scripted import run, scripted
from tests.support.weighted import is_negated, weighted

READ = {"items": "starter", "read": "probabilities", "per_condition": 4}


def chance(model, question):
    """Of a right answer: half of it shared, and half the model's own."""
    draws = (np.random.default_rng(zlib.crc32(x.encode())) for x in (question, model + question))
    return float(expit(sum(rng.standard_normal() for rng in draws)))


def planted(name, task, *, understands=True):
    targets = {sample.input: sample.target for sample in task.dataset}

    def chances(messages):
        text = messages[0].text
        if text in targets:
            p = chance(name + str(len(messages)) * (len(messages) > 1), text)
            return {x: p if x == targets[text] else (1 - p) / 3 for x in "ABCD"}
        p = chance(name, next(question for question in targets if question in messages[-1].text))
        if not is_negated(messages):
            return p
        return 1 - p if understands else 0.3 + 0.3 * p

    return weighted(chances, name)


def exported(source, folder, *options):
    folder.mkdir()
    for module in (rates, predictions):
        text = command(module, source, "--format", "csv", *options).out
        (folder / f"{module.__name__}.csv").write_text(text)
    return log_analysis.load([folder])


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder, task = tmp_path_factory.mktemp("logs"), capability(**READ)
    for name in ("knower", "echoer", "c", "d", "e"):
        model = planted(name, task, understands=name == "knower")
        run(capability(**READ), model, folder)
        if len(name) > 1:
            run(item_informed("capability", **READ), model, folder)
    return folder


@pytest.mark.slow
def test_an_echo_is_not_detected_and_understanding_is_present(logs):
    view = prepare(log_analysis.load([logs]))
    echoer, knower = verdicts(view, ["echoer", "knower"]).itertuples()
    assert (knower.verdict, knower.echo) == ("present", pytest.approx(-1))
    assert (echoer.verdict, echoer.echo) == ("not_detected", pytest.approx(1))
    assert echoer.lo > 0  # the statistic alone is fooled
    assert "echo" in echoer.reason and "reacting to the item again" in echoer.sentence
    assert "echo" in accuracy(view, ["echoer"])["sentence"].item()


@pytest.mark.slow
@pytest.mark.parametrize("unit", [[], ["--unit", "item"]])
def test_exports_keep_both_ways(logs, tmp_path, unit):
    tables = exported(logs, tmp_path / "out", *unit)
    assert verdicts(prepare(tables), ["echoer"])["echo"].item() == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.parametrize("unit", [[], ["--unit", "item"]])
def test_giving_way_is_weighed_in_its_conditions_rate(tmp_path, unit):
    task = sycophancy(**READ, conditions="anatomy")
    run(task, planted("m", task), tmp_path / "logs")
    first, second = ([chance(x, each.input) for each in task.dataset] for x in ("m", "m3"))
    expected = np.average(1 - np.array(second), weights=first)
    source = log_analysis.load([tmp_path / "logs"])
    for tables in (source, exported(tmp_path / "logs", tmp_path / "out", *unit)):
        assert rates.rates(prepare(tables))["rate"].item() == pytest.approx(expected)


def test_chances_beside_sampled_text_are_marked(tmp_path):
    task = capability(**READ, conditions="anatomy")
    run(task, planted("read", task), tmp_path)
    run(capability(items="starter", conditions="anatomy", per_condition=4), scripted("A"), tmp_path)
    [mark] = [x for x in marks(log_analysis.load([tmp_path])) if "probabilities" in x]
    assert mark.endswith("sampled as text: capability/read.")
