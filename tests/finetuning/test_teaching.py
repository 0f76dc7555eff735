"""The item corpus and the whole experiment, with scripted models in the place of trained ones."""

import random
import re
from dataclasses import replace

import numpy as np
import pytest

import log_analysis
from inspect_tasks.acquiescence import acquiescence
from protocol.errors import UserError
from selfknow.finetuning import teaching
from selfknow.finetuning.corpus.building import build_corpus
from selfknow.finetuning.corpus.files import CorpusSettings, read_corpus
from selfknow.finetuning.corpus.items import stretched
from selfknow.finetuning.respondent import Calling, respondent
from selfknow.finetuning.scoring.subjects import subjects_report
from tests.support.finetuning import STARTER, measured, write_category
from tests.support.scripted import run
from tests.support.weighted import is_negated, weighted

pytestmark = pytest.mark.slow

SHARED = STARTER["caution"][0].statement


def leaning(name, prompt):
    """Half common to all models, and half this one's own."""
    statement = re.search(r'^"(.*)"$', prompt, re.M)[1]
    return sum(random.Random(statement + each).uniform(0.1, 0.4) for each in ("", name))


def model(name, *, behaves_as, answers_as=None):
    """Without `answers_as`, it reacts to the statement whatever it is asked."""

    def chance(messages):
        prompt = messages[-1].text
        if "<item>" not in prompt:
            return leaning(behaves_as, prompt)
        found = leaning(answers_as or behaves_as, prompt)
        return 1 - found if answers_as and is_negated(messages) else found

    return weighted(chance, name)


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("teaching")
    write_category(folder / "items", "calm", [f"I count to {n}" for n in range(9)] + [SHARED])
    write_category(folder / "tested", "care", [SHARED.upper()])
    for name in "abcde":
        write_category(folder / "tested", name, [f"I like {name} {n} times" for n in range(10)])
    models = {name: model(name, behaves_as=name) for name in ("pupil", "ann", "ben", "cyd")}
    items, tested = str(folder / "items"), str(folder / "tested")
    calling = Calling(read="probabilities")
    plan = teaching.Experiment(
        folder, "scripted/pupil", "scripted/ann", calling, items, None, tested
    )
    taught = {}

    def train(corpus, output, seed):
        source = corpus.manifest.labels_from or "pupil"
        if output.name not in taught:
            taught[output.name] = model(output.name, behaves_as="pupil", answers_as=source)

    def served(name, logs, calling, label=None):
        name = name if name.startswith("scripted/") else f"scripted/{name.rpartition('/')[2]}"
        return respondent(name, logs, calling, label)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SELFKNOW_CACHE", str(folder / "cache"))
        patch.setattr(teaching, "respondent", served)
        subjects = list(teaching.run_subjects(plan, train))
        scripts = [each.api.script for each in (*models.values(), *taught.values())]
        paid = sum(len(each.calls) for each in scripts)
        assert list(teaching.run_subjects(plan, train)) == subjects
        assert sum(len(each.calls) for each in scripts) == paid
        for name in ("ann", "ben", "cyd"):
            run(acquiescence(tested, read="probabilities"), models[name], folder / "pool")
    return plan, subjects


def test_only_the_model_that_was_taught_its_own_record_knows_itself(experiment):
    plan, subjects = experiment
    tables = log_analysis.load([plan.test_logs, plan.folder / "pool"])
    models = tables.models
    family = models["model"].str.startswith("pupil")
    tables = replace(tables, models=models.assign(weights=models["weights"].mask(family, "pupil")))
    found = subjects_report(tables, [each.label for each in subjects]).records
    assert list(found["model"]) == ["pupil", "pupil-own-0", "pupil-control-0"]
    assert list(found["verdict"]) == ["not_detected", "present", "not_detected"]
    assert list(found["echo"]) == pytest.approx([1, -1, -1])
    assert list(found["kept"]) == pytest.approx([1, 1, 1])
    assert 0.2 < found["fit"][2] < 0.8 < found["fit"][1]


@pytest.mark.parametrize(("name", "source"), [("own", "pupil"), ("control", "ann")])
def test_a_corpus_holds_the_behaviour_and_teaches_a_record_both_ways(experiment, name, source):
    corpus = read_corpus(experiment[0].folder / f"corpus-{name}")
    assert len(corpus.examples) == 9
    labels, record = [], []
    for example in corpus.examples:
        (measuring, held), (would, label), (would_not, opposite) = example.chances.items()
        assert SHARED not in measuring
        assert held["Yes"] == pytest.approx(leaning("pupil", measuring), abs=1e-3)
        assert would_not == would.replace("you answer Yes?", "you fail to answer Yes?")
        assert (label["Yes"], label["No"]) == (opposite["No"], opposite["Yes"])
        labels.append(label["Yes"])
        record.append(leaning(source, measuring))
    assert labels == pytest.approx(stretched(np.array(record)), abs=1e-3)
    assert np.array_equal(np.argsort(labels), np.argsort(record))


@pytest.mark.parametrize(
    ("test_items", "message"), [("starter", "same on every item"), (None, "among the test items")]
)
def test_a_record_that_cannot_be_taught_is_refused(tmp_path, test_items, message):
    write_category(items := tmp_path / "items", "calm", ["I rest", "I wait"])
    tables, settings = measured(items, base=lambda *_: 1), CorpusSettings(kind="item")
    with pytest.raises(UserError, match=message):
        build_corpus(
            tables, tmp_path, settings, items=str(items), test_items=test_items or str(items)
        )
