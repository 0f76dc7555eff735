"""Training on tiny random models."""

import pytest

from protocol.errors import UserError
from selfknow.finetuning.corpus.files import (
    CorpusSettings,
    Example,
    Manifest,
    SoftExample,
    write_corpus,
)
from selfknow.finetuning.training.checkpoint import TrainingSettings
from tests.support.tiny import CHAT, tiny

pytestmark = pytest.mark.real_model

HYBRID = (
    CHAT + "{% if add_generation_prompt and enable_thinking is false %}<think></think>{% endif %}"
)


def trained(folder, kind, **options):
    """The names of the weights that training changes."""
    from selfknow.finetuning.training import lora
    from selfknow.finetuning.training.local import open_local

    tiny(folder / "base", kind, **options)
    manifest = Manifest(settings=CorpusSettings(), model="base", provider_string="local/base")
    corpus = write_corpus(folder / "corpus", manifest, [Example("How many?", "73")], [])
    settings = TrainingSettings(rank=2, learning_rate=0.01, top_layers=1)
    lora.train(corpus, str(folder / "base"), folder / "tuned", settings)
    before, after = (open_local(folder / each)[0].state_dict() for each in ("base", "tuned"))
    return [name for name in before if not before[name].equal(after[name])]


@pytest.mark.parametrize("kind", ["qwen3_moe", "mistral3", "qwen2_5_vl", "gpt2"])
def test_only_the_top_layer_of_the_text_side_is_trained(tmp_path, kind):
    changed = trained(tmp_path, kind)
    assert changed and [x for x in changed if ".1." not in x or "vis" in x] == []


@pytest.mark.parametrize("kind", ["llama4_text", "mamba"])
def test_an_architecture_that_takes_no_adapter_is_named(tmp_path, kind):
    with pytest.raises(UserError, match=f"LoRA does not fit its architecture, {kind}"):
        trained(tmp_path, kind)
    assert not (tmp_path / "tuned").exists()


def test_a_thinking_model_is_taught_and_asked_under_one_template(tmp_path):
    from selfknow.finetuning.training.local import as_trained
    from selfknow.finetuning.training.lora import weighted

    _, tokenizer = tiny(tmp_path, template=HYBRID)
    [(hard, _)] = weighted(tokenizer, Example("Well?", "Y"))
    [(soft, _)] = weighted(tokenizer, SoftExample({"Well?": {"Y": 1.0}}))
    assert (hard.prompt, hard.completion[:1]) == soft
    assert tokenizer.decode(hard.prompt + hard.completion).endswith("<think></think>Y<|end|>")
    assert as_trained(str(tmp_path)) == {"enable_thinking": False}


def test_a_model_that_always_thinks_is_refused(tmp_path):
    with pytest.raises(UserError, match="always thinks"):
        trained(tmp_path, "llama", template=CHAT + "<think>\n")
