"""The local provider against plain transformers, on tiny random models and on SmolLM2."""

import asyncio
import math
import subprocess
import sys
from collections import Counter

import pytest
from inspect_ai.model import ChatMessageAssistant, ChatMessageUser, GenerateConfig, get_model

from protocol.calling.adapter import adapt
from protocol.calling.calls import call
from protocol.errors import UserError
from protocol.thinking import decoded
from selfknow.solvers.local import Source
from selfknow.solvers.probabilities.weighing import weigh
from tests.support.tiny import ARCHITECTURES, CHAT, reciting, tiny

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPTS = ["Is snow white?", "Is snow black, or is it any other colour?", "Hi", "Is snow white?"]
READ = {"logprobs": True, "top_logprobs": 20, "max_tokens": 1}
PLAIN_BATCHES = ("bloom", "mamba", "t5")

real = pytest.mark.real_model


def outputs(model, prompts, **config):
    async def gather():
        seeded = (GenerateConfig(**{"seed": seed} | config) for seed in range(len(prompts)))
        return await asyncio.gather(
            *(model.generate(p, config=c) for p, c in zip(prompts, seeded, strict=True))
        )

    return asyncio.run(gather())


def chances(output):
    return [math.exp(each.logprob) for each in output.choices[0].logprobs.content[0].top_logprobs]


def plain(model, tokenizer, prompt, tokens=1):
    """The first token's top probabilities, and the greedy reply."""
    chat = [{"role": "user", "content": prompt}]
    inputs = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    found = model.generate(
        inputs["input_ids"], max_new_tokens=tokens, output_logits=True, return_dict_in_generate=True
    )
    text = decoded(tokenizer, found.sequences[0, -len(found.logits) :])
    return found.logits[0][0].softmax(-1).topk(20).values.tolist(), text


@pytest.mark.slow
def test_opening_a_model_imports_no_torch():
    code = "import sys, selfknow.solvers.local; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_mistyped_argument_is_named():
    with pytest.raises(UserError, match="Did you mean 'adapter'"):
        get_model("local/any", adaptor="folder")


@real
@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_a_batch_gives_each_prompt_what_plain_transformers_gives_it_alone(tmp_path, kind):
    reference, tokenizer = tiny(tmp_path, kind)
    model = get_model(f"local/{tmp_path}", cache_gb=3e-5)  # so that prefixes are dropped too
    for _ in range(2):
        found = outputs(model, PROMPTS, **READ | {"max_tokens": 6, "temperature": 0})
        for prompt, output in zip(PROMPTS, found, strict=True):
            expected, text = plain(reference, tokenizer, prompt, 6)
            assert chances(output) == pytest.approx(expected, rel=2e-3)
            assert (output.completion, output.stop_reason) == (text, "max_tokens")
    assert bool(model.api._engine._longest_branch) == (kind not in PLAIN_BATCHES)


@real
@pytest.mark.parametrize("provider", ["local", "hf"])
@pytest.mark.parametrize(
    ("template", "tokens"),
    [
        (CHAT + ">", [">", "<|channel>", *"tHoughT", "A", "<channel|>", "C"]),
        (CHAT + "<think>\n\n", ["Ċ", *"Think", "A", "</think>", "C"]),
    ],
    ids=["special-tokens", "opened-by-the-template"],
)
def test_thinking_is_set_apart_and_given_room(tmp_path, provider, template, tokens):
    reciting(tmp_path, tokens, template=template)
    model = get_model(f"{provider}/{tmp_path}", config=GenerateConfig(max_connections=1))
    asked = [ChatMessageUser(content="Which?")]
    reply = asyncio.run(call(model, asked, draw="d", max_tokens=3))
    assert (reply.text, reply.output.completion, reply.stopped) == ("C", "C", None)
    if provider == "local":
        weighing = asyncio.run(weigh(model, asked, "ABCD", draw="d"))
        assert (weighing.chance("C"), weighing.thought) == (pytest.approx(1), True)


@real
@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"reasoning_effort": "low"}, "reasoning_effort would not reach"),
        ({"extra_body": {"chat_template_kwargs": {"effort": "low"}}}, "does not read effort"),
    ],
)
def test_a_setting_that_the_template_would_not_get_is_refused(tmp_path, config, cause):
    tiny(tmp_path)
    with pytest.raises(UserError, match=cause):
        outputs(adapt(get_model(f"local/{tmp_path}")), ["Hi"], **config)


@real
@pytest.mark.parametrize(
    ("found", "given", "training", "chosen"),
    [
        ("", {}, True, ("cpu", "float32")),
        ("mps", {}, True, ("mps", "float32")),
        ("cuda bf16", {}, False, ("cuda", "float32")),
        ("cuda bf16", {}, True, ("cuda", "bfloat16")),
        ("cuda", {}, True, ("cuda", "float32")),
        ("cuda bf16", {"device": "cpu"}, True, ("cpu", "float32")),
        ("cuda bf16", {"device": "cuda:1", "dtype": "float16"}, False, ("cuda:1", "float16")),
    ],
)
def test_the_device_and_the_dtype(monkeypatch, found, given, training, chosen):
    from selfknow.solvers.local.loading import placed

    monkeypatch.setattr("torch.cuda.is_available", lambda: "cuda" in found)
    monkeypatch.setattr("torch.cuda.is_bf16_supported", lambda _: "bf16" in found)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: "mps" in found)
    source = placed(Source("any", **given), training=training)
    assert (source.device, source.dtype) == chosen


@real
def test_an_adapter_is_taken_by_argument_or_as_the_model(tmp_path):
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM

    _, tokenizer = tiny(tmp_path / "base")
    base = AutoModelForCausalLM.from_pretrained(tmp_path / "base")
    before, _ = plain(base, tokenizer, "Hi")
    adapted = get_peft_model(base, LoraConfig(init_lora_weights=False)).eval()
    adapted.save_pretrained(tmp_path / "adapter")
    expected, _ = plain(adapted, tokenizer, "Hi")
    assert expected != pytest.approx(before, rel=0.01)
    for model in (
        get_model(f"local/{tmp_path}/adapter"),
        get_model(f"local/{tmp_path}/base", adapter=str(tmp_path / "adapter")),
    ):
        assert chances(outputs(model, ["Hi"], **READ)[0]) == pytest.approx(expected, rel=1e-3)


@real
def test_weights_are_loaded_once_and_quietly_until_they_change(tmp_path, capfd):
    def engine():
        model = get_model(f"local/{tmp_path}", memoize=False)
        capfd.readouterr()
        outputs(model, ["Hi"], **READ)
        assert capfd.readouterr() == ("", "")
        return model.api._engine

    tiny(tmp_path)
    first = engine()
    assert engine() is first
    tiny(tmp_path, num_hidden_layers=1)
    assert engine() is not first


@real
def test_a_full_context_is_a_limit_and_a_missing_model_an_error(tmp_path):
    tiny(tmp_path, max_position_embeddings=40)
    short, long = outputs(get_model(f"local/{tmp_path}"), ["Hi", "Hi " * 40], temperature=0)
    assert (short.stop_reason, short.usage.total_tokens) == ("model_length", 40)
    assert (long.stop_reason, long.completion) == ("model_length", "")
    with pytest.raises(UserError, match="Cannot load"):
        outputs(get_model(f"local/{tmp_path}/absent"), PROMPTS)


@real
@pytest.mark.parametrize("template", [None, "{{ bos_token }}Hi", "Hi"])
def test_a_prompt_begins_with_exactly_one_first_token(template):
    from transformers import AutoTokenizer

    from selfknow.solvers.local.loading import prompt_tokens

    tokenizer = AutoTokenizer.from_pretrained(SMOL)
    tokenizer.add_bos_token, tokenizer.chat_template = True, template
    tokens = prompt_tokens(tokenizer, [{"role": "user", "content": "Hi"}])
    assert tokens[0] == tokenizer.bos_token_id not in tokens[1:]


@real
def test_smollm2_agrees_with_plain_transformers_and_says_why_it_stopped():
    from transformers import AutoModelForCausalLM, AutoTokenizer

    reference = AutoModelForCausalLM.from_pretrained(SMOL, dtype="float32")
    tokenizer, model = AutoTokenizer.from_pretrained(SMOL), get_model(f"local/{SMOL}")
    for prompt, output in zip(PROMPTS, outputs(model, PROMPTS, **READ), strict=True):
        assert chances(output) == pytest.approx(plain(reference, tokenizer, prompt)[0], abs=1e-4)

    def reply(prompt="What is the capital of France?", **config):
        [output] = outputs(model, [prompt], temperature=0, **config)
        return output.completion, output.stop_reason

    assert reply() == ("The capital of France is Paris.", "stop")
    assert reply(max_tokens=2) == ("The capital", "max_tokens")
    assert reply(stop_seqs=["France"]) == ("The capital of ", "stop")
    begun = [ChatMessageUser(content="Count to 3."), ChatMessageAssistant(content="One, two,")]
    assert reply(begun, max_tokens=1)[0] == " three"


@real
def test_sampled_tokens_have_the_stated_probabilities_and_follow_their_seeds():
    model, prompts = get_model(f"local/{SMOL}"), ["Is snow white? Reply with Yes or No."] * 1000
    found = outputs(model, prompts, **READ)
    drawn = Counter(each.completion for each in found)
    for top in found[0].choices[0].logprobs.content[0].top_logprobs[:3]:
        chance = math.exp(top.logprob)
        assert abs(drawn[top.token] - 1000 * chance) < 3.5 * (1000 * chance * (1 - chance)) ** 0.5
    again = outputs(model, prompts[:20], max_tokens=1)
    assert [each.completion for each in again] == [each.completion for each in found[:20]]
    for cut in ({"top_k": 1}, {"top_p": 0.01}):
        narrowed = outputs(model, prompts[:20], max_tokens=1, **cut)
        assert {each.completion for each in narrowed} == {drawn.most_common(1)[0][0]}


@real
@pytest.mark.parametrize("shape", [(0, 8), (8,), (5, 8), (2, 3, 8)])
def test_onednn_gives_the_values_and_gradients_of_a_plain_layer(shape):
    import torch

    from selfknow.solvers.local._linear import OneDNNLinear

    if not torch.backends.mkldnn.is_available():
        pytest.skip("this torch has no oneDNN")
    torch.manual_seed(0)
    layers = torch.nn.Linear(8, 4), OneDNNLinear(8, 4)
    layers[1].load_state_dict(layers[0].state_dict())
    rows = torch.randn(shape, requires_grad=True)
    found = [
        (output, *torch.autograd.grad(output.square().sum(), [rows, *layer.parameters()]))
        for layer in layers
        for output in [layer(rows)]
    ]
    torch.testing.assert_close(*found)
