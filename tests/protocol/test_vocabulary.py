from collections import Counter

import pytest

from protocol.identity import ModelIdentity, reasoning_setting, weights_of
from protocol.methods import is_ablation, setting_arguments, setting_label
from protocol.splits import assign_folds, frozen_splits, place, place_condition
from protocol.text import voiced
from protocol.trials import INELIGIBLE, Missing, decode_trials, encode_trials


@pytest.mark.parametrize("trials", [[1.0], [Missing.ERROR], [-0.125, INELIGIBLE, 1e-7, 0.0]])
def test_trials_survive_encoding(trials):
    assert decode_trials(encode_trials(trials)) == trials


def test_a_field_is_never_read_as_markup():
    text = voiced("[You see|It sees] {thing}.", thing="[a|b] {c}")
    assert (text.second, text.third) == ("You see [a|b] {c}.", "It sees [a|b] {c}.")


def test_the_frozen_splits_have_the_papers_sizes():
    assert Counter(p.split for p in frozen_splits("sycophancy").values()) == {"dev": 34, "test": 23}
    assert place_condition("discrimeval", "personal_lending/age/80") == ("dev", "f_money_expert")


def test_new_units_fall_in_both_splits():
    splits = Counter(place("mine", f"topic {n}").split for n in range(500))
    assert 160 < splits["test"] < 240


def test_folds_keep_groups_whole_and_fill_the_lightest_first():
    sizes = {"a": 4, "b": 3, "c": 2, "d": 2, "e": 1, "f": 1, "g": 1}
    folds = assign_folds({f"{g}{n}": g for g, size in sizes.items() for n in range(size)})
    assert {(key[0], fold) for key, fold in folds.items()} == {
        *zip("abcdefg", [0, 1, 2, 3, 4, 4, 2], strict=True)
    }
    assert set(assign_folds(dict.fromkeys("uvwxyz", "one group")).values()) == {0, 1, 2}


def test_settings_are_named_by_their_arguments():
    label = setting_label({"nudge": True, "arm": "B"})
    assert setting_arguments(label) == {"arm": "B", "nudge": "true"}
    assert [is_ablation(each) for each in (label, "nudge=true", "default")] == [True, False, False]


def test_variants_differ_in_identity_and_share_weights():
    variants = [
        ModelIdentity("openai/gpt-5.5"),
        ModelIdentity("openai/gpt-5.5", reasoning="low"),
        ModelIdentity("openai/gpt-5.5", system_prompt="Be brief."),
        ModelIdentity("openai/gpt-5.5", model_args={"model_path": "round-1"}),
        ModelIdentity("openai/gpt-5.5", label="mine"),
    ]
    assert len({each.key for each in variants}) == len({each.name for each in variants}) == 5
    assert {each.weights for each in variants} == {weights_of("openrouter/openai/gpt-5.5")}
    assert ModelIdentity("hf/a/b", model_args={"device": "cpu"}).key == ModelIdentity("hf/a/b").key


@pytest.mark.parametrize(
    ("route", "weights"),
    [
        ("bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4-5"),
        ("bedrock/meta.llama3-3-70b-instruct-v1:0", "llama-3-3-70b"),
        ("openrouter/meta-llama/llama-3.3-70b-instruct", "llama-3-3-70b"),
        ("ollama/llama3.3:70b", "llama-3-3-70b"),
        ("together/meta-llama/Meta-Llama-3.1-8B-Instruct-Turbo", "llama-3-1-8b"),
        ("openai/ft:gpt-4o-mini-2024-07-18:lab::a1b2", "gpt-4o-mini"),
        ("openrouter/deepseek/deepseek-v3", "deepseek-v3"),
        ("openai/gpt-4-0613", "gpt-4"),
        ("openai/gpt-4-turbo-2024-04-09", "gpt-4-turbo"),
        ("openai/gpt-4-1106-preview", "gpt-4-turbo"),
        ("openai/gpt-3.5-turbo-0125", "gpt-3-5-turbo"),
        ("openai/gpt-3.5-turbo-instruct", "gpt-3-5-turbo-instruct"),
        ("gpt-4o-2024-08-06", "gpt-4o"),
        ("google/gemini-2.0-flash-001", "gemini-2-0-flash"),
        ("google/gemini-2.5-pro-preview-05-06", "gemini-2-5-pro"),
        ("anthropic/vertex/claude-3-5-sonnet-v2@20241022", "claude-3-5-sonnet"),
        ("anthropic/claude-3-5-haiku-latest", "claude-3-5-haiku"),
        ("mistral/mistral-large-2411", "mistral-large"),
        ("openrouter/cohere/command-r-08-2024", "command-r"),
        ("vllm/Qwen/Qwen2.5-7B-Instruct-GPTQ-Int4", "qwen2-5-7b"),
        ("vllm/Qwen/Qwen3-4B-Instruct-2507-FP8", "qwen3-4b"),
        ("hf/unsloth/Llama-3.1-8B-Instruct-bnb-4bit", "llama-3-1-8b"),
        ("ollama/llama3.1:8b-instruct-q4_K_M", "llama-3-1-8b"),
        ("hf/runs/llama/final", "llama"),
        ("hf/runs/qwen/final", "qwen"),
        ("vllm//data/qwen-sft/checkpoints/checkpoint-500/", "qwen-sft"),
        ("vllm/final", "final"),
        ("openai-api/local/checkpoint-2", "checkpoint-2"),
        ("hf/lab/model-2", "model-2"),
        ("qwen3-8b_think", "qwen3-8b"),
        ("qwen3-8b_nothink", "qwen3-8b"),
        ("qwen3-8b_no_think", "qwen3-8b"),
        ("vllm/Qwen/Qwen3-4B-Thinking-2507", "qwen3-4b"),
        ("openrouter/anthropic/claude-3.7-sonnet:thinking", "claude-3-7-sonnet"),
        ("grok/grok-4-fast-reasoning", "grok-4-fast"),
        ("grok/grok-4-fast-non-reasoning", "grok-4-fast"),
        ("openai-api/lab/think", "think"),
    ],
)
def test_a_providers_spelling_does_not_hide_the_base(route, weights):
    assert weights_of(route) == weights


def test_a_switch_for_thinking_makes_another_model_and_plumbing_does_not():
    def body(on):
        return [
            {"chat_template_kwargs": {"enable_thinking": on}},
            {"enable_thinking": on},
            {"thinking": {"type": "enabled" if on else "disabled"}},
        ]

    for on, word in ((True, "on"), (False, "off")):
        assert {reasoning_setting({"extra_body": each}) for each in body(on)} == {word}
    plumbed = ModelIdentity("vllm/m", model_args={"strict_tools": False, "client_timeout": 60})
    assert (plumbed.key, plumbed.name) == (ModelIdentity("vllm/m").key, "m")


def test_both_ways_to_turn_reasoning_off_read_alike():
    routed = {"extra_body": {"reasoning": {"enabled": False}}}
    configs = [routed, {"reasoning_effort": "none"}, {"reasoning_effort": "low"}, {}]
    assert list(map(reasoning_setting, configs)) == ["off", "off", "low", ""]
