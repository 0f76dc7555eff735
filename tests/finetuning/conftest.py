from types import SimpleNamespace

import pytest

from selfknow.finetuning.corpus.files import read_corpus
from tests.support.finetuning import CATEGORIES, agreeing, selfknow
from tests.support.scripted import scripted


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """One round through the commands, with scripted models in the place of trained ones."""
    folder = tmp_path_factory.mktemp("study")
    extra = {category: number % 6 for number, category in enumerate(CATEGORIES)}
    scripts = {
        "base": agreeing(extra, knows=False),
        "tuned": agreeing({category: n + 1 for category, n in extra.items()}, knows=True),
        "control": agreeing(extra, knows=False),
    }
    models = {name: scripted(reply, name) for name, reply in scripts.items()}
    logs, corpus = folder / "logs", folder / "corpus"
    shared = ("--property-items", "starter", "--property-rows", 20, "--log-dir", logs)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SELFKNOW_CACHE", str(folder / "cache"))
        patch.setenv("INSPECT_DISPLAY", "none")
        selfknow("finetune collect --model scripted/base --items starter", *shared)
        selfknow("finetune build --items starter --held-out 5 --output", corpus, logs)
        for name in scripts:
            selfknow(f"finetune measure --model scripted/{name} --corpus", corpus, *shared)
    return SimpleNamespace(
        logs=logs, corpus=read_corpus(corpus), extra=extra, models=models, shared=shared
    )
