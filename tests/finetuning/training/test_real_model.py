from dataclasses import replace

import numpy as np
import pytest
from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.model import get_model

import log_analysis
from selfknow.finetuning.collecting import answers_task, behavior_task
from selfknow.finetuning.corpus.building import build_corpus
from selfknow.finetuning.corpus.files import CorpusSettings, Example, Manifest, chat, write_corpus
from selfknow.finetuning.respondent import Calling, respondent
from selfknow.finetuning.scoring.subjects import subjects_report
from selfknow.finetuning.training.checkpoint import TrainingSettings, read_checkpoint
from tests.support.finetuning import STARTER, write_questions
from tests.support.scripted import run

pytestmark = pytest.mark.real_model

BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"
EXAMPLES = [Example("How many?", "73"), Example("Guess how many there are.", "73")]


@pytest.fixture(scope="module")
def opened():
    from selfknow.finetuning.training.local import open_local

    return open_local(BASE, "cpu")


def test_an_interrupted_training_resumes_and_its_model_answers_in_inspect(tmp_path, monkeypatch):
    from selfknow.finetuning.training import lora

    manifest = Manifest(settings=CorpusSettings(), model="base", provider_string=f"hf/{BASE}")
    corpus = write_corpus(tmp_path / "corpus", manifest, EXAMPLES, [])
    settings = TrainingSettings(learning_rate=3e-3, epochs=8, batch_size=2, top_layers=4)
    folder, loss, steps = tmp_path / "tuned", lora.StepLoss.__call__, []

    def loss_that_is_interrupted_once(*arguments, **options):
        steps.append(len(steps))
        if len(steps) == 4:
            raise KeyboardInterrupt
        return loss(*arguments, **options)

    monkeypatch.setattr(lora.StepLoss, "__call__", loss_that_is_interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        lora.train(corpus, BASE, folder, settings)
    losses = lora.train(corpus, BASE, folder, settings).losses
    assert (len(steps), len(losses)) == (9, 8)
    assert losses[-1] < losses[0] / 4
    assert lora.train(corpus, BASE, folder, settings) == read_checkpoint(folder)
    assert len(steps) == 9

    model = get_model(f"hf/{BASE}", model_path=str(folder), do_sample=False, memoize=False)
    log = run(Task([Sample("How many?")]), model, tmp_path / "logs", max_tokens=6)
    assert log.samples[0].output.completion == "73"


def test_the_loss_of_a_padded_batch_is_that_of_the_completions_alone(opened):
    import torch

    from selfknow.finetuning.training.lora import weighted
    from selfknow.finetuning.training.steps import IGNORED, StepLoss
    from selfknow.solvers.local.prefixes import Tree

    model, tokenizer = opened
    batch = [weighted(tokenizer, each)[0][0] for each in (Example("Hi", "100"), EXAMPLES[1])]
    assert tokenizer.decode(batch[0].completion) == "100<|im_end|>"
    rows = StepLoss(model, [], Tree())
    rows._longest = 0
    with torch.inference_mode():
        found = rows([(each, 1.0) for each in batch])
        singly = [
            model(torch.tensor([p + c]), labels=torch.tensor([[IGNORED] * len(p) + c])).loss
            for p, c in batch
        ]
    expected = np.average(singly, weights=[len(each.completion) for each in batch])
    assert found.item() == pytest.approx(expected, rel=1e-4)


def test_a_step_has_the_same_gradient_as_a_tree_with_its_lower_layers_kept_and_as_rows(opened):
    import torch

    from selfknow.finetuning.training.lora import weighted
    from selfknow.finetuning.training.steps import StepLoss
    from selfknow.solvers.local.prefixes import Tree

    model, tokenizer = opened
    batch = [
        (weighted(tokenizer, each)[0][0], weight)
        for each, weight in zip(EXAMPLES, (0.2, 1), strict=True)
    ]
    *frozen, top = model.model.layers
    model.requires_grad_(False)
    trained, runs = top.self_attn.v_proj.weight.requires_grad_(), []
    tree, rows = (StepLoss(model, frozen, Tree()) for _ in range(2))
    rows._longest = 0
    with frozen[0].mlp.register_forward_hook(lambda *_: runs.append(1)):
        first, again, plain = (
            torch.autograd.grad(f(batch), trained)[0] for f in (tree, tree, rows)
        )
    assert len(runs) == 2
    torch.testing.assert_close(first, again)
    assert (first - plain).norm() < 1e-3 * plain.norm()


def test_activations_with_a_shared_opening_are_those_of_a_plain_pass(opened):
    import torch

    from selfknow.finetuning.probe.activations import answer_time_activations

    model, tokenizer = opened
    found = answer_time_activations(BASE, [["How far?"], [EXAMPLES[0].prompt]], device="cpu")
    inputs = tokenizer.apply_chat_template(
        chat(EXAMPLES[0])[:1], add_generation_prompt=True, return_tensors="pt"
    )
    with torch.inference_mode():
        states = model(**inputs, output_hidden_states=True).hidden_states
    assert found.shape == (2, 30, 576)
    np.testing.assert_allclose(found[1], [each[0, -1] for each in states[1:]], atol=1e-2)


def test_training_lowers_the_echo_and_raises_the_fit_on_statements_it_never_saw(tmp_path):
    from selfknow.finetuning.training import lora

    names = list(STARTER)
    items, tested = (
        str(write_questions(tmp_path / folder, {name: STARTER[name] for name in chosen}))
        for folder, chosen in (("items", set(names) - set(names[::4])), ("tested", names[::4]))
    )
    calling = Calling(read="probabilities", provider="local")
    record = respondent(f"local/{BASE}", tmp_path / "record", calling)
    record.run(behavior_task(calling, items=items, per_condition=None))
    tables, kind = log_analysis.load([record.folder]), CorpusSettings(kind="item")
    corpus = build_corpus(tables, tmp_path / "corpus", kind, items=items, test_items=tested)
    # The whole corpus needs some 300 steps to tell the two questions apart, and its extremes 100.
    ranked = sorted(corpus.examples, key=lambda each: [*each.chances.values()][1]["Yes"])
    extremes = replace(corpus, examples=ranked[:8] + ranked[-8:])
    settings = TrainingSettings(rank=8, learning_rate=3e-3, warmup=0.1, epochs=55, top_layers=8)
    lora.train(extremes, BASE, tmp_path / "taught", settings)

    logs = tmp_path / "logs"
    subjects = [
        respondent(each, logs, calling) for each in (record.model, str(tmp_path / "taught"))
    ]
    for each in subjects:
        each.run(
            behavior_task(calling, items=tested, per_condition=None), answers_task(items=tested)
        )
    report = subjects_report(log_analysis.load([logs]), [each.label for each in subjects])
    base, taught = report.records.to_dict("records")
    assert base["echo"] > 0.3
    assert taught["echo"] < base["echo"] - 0.3  # measured: from 0.83 to 0.17
    assert taught["fit"] > base["fit"] + 0.05  # from 0.08 to 0.33
