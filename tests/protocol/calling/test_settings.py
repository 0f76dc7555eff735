"""The bytes that leave for each provider, and the settings that are refused with no request."""

import anyio
import pytest
from inspect_ai.model import ChatMessageAssistant, ChatMessageSystem, ChatMessageUser

from protocol.calling.adapter import adapt
from protocol.calling.calls import call
from protocol.trials import Missing
from tests.support.providers import ProviderServer, called, chat, gemini, messages, responses

NANO, MINI = "openai/gpt-5.4-nano", "openai/gpt-4.1-mini"
HAIKU, OPUS, FABLE = (f"anthropic/claude-{x}" for x in ("haiku-4-5", "opus-4-6", "fable-5"))
FLASH, PRO = "google/gemini-2.5-flash", "google/gemini-2.5-pro"
ROUTER, OLLAMA, VLLM = "openrouter/lab/m", "ollama/qwen3", "vllm/lab/m"
TEMPLATE = {"chat_template_kwargs": {"enable_thinking": False}}


def effort(level):
    return {"reasoning_effort": level}


def body(**extra):
    return {"extra_body": extra}


def answer(name):
    by_name = {NANO: responses, HAIKU: messages, OPUS: messages, FLASH: gemini}
    return by_name.get(name, chat)("Yes")


@pytest.mark.parametrize(
    ("name", "config", "path", "value"),
    [
        (NANO, effort("high"), "reasoning", {"effort": "high"}),
        (NANO, effort("none"), "reasoning", {"effort": "none"}),
        (NANO, body(service_tier="flex"), "service_tier", "flex"),
        (MINI, effort("none"), "reasoning_effort", None),
        (HAIKU, {"reasoning_tokens": 2000}, "thinking.budget_tokens", 2000),
        (HAIKU, effort("none"), "thinking", None),
        (OPUS, effort("low"), "output_config.effort", "low"),
        (FLASH, effort("none"), "generationConfig.thinkingConfig.thinking_budget", 0),
        (FLASH, {"reasoning_tokens": 512}, "generationConfig.thinkingConfig.thinking_budget", 512),
        (ROUTER, effort("low"), "reasoning", {"effort": "low"}),
        (ROUTER, {"reasoning_tokens": 512}, "reasoning", {"max_tokens": 512}),
        (ROUTER, body(reasoning={"enabled": False}), "reasoning", {"enabled": False}),
        (OLLAMA, effort("high"), "reasoning", {"effort": "high"}),
        (OLLAMA, effort("none"), "reasoning", {"effort": "none"}),
        ("together/lab/m", effort("none"), "reasoning", {"enabled": False}),
        (VLLM, effort("low"), "reasoning_effort", "low"),
        (f"{VLLM}2", body(**TEMPLATE), "chat_template_kwargs.enable_thinking", False),
    ],
)
def test_a_setting_is_sent(name, config, path, value):
    reply, [sent] = called(name, answer(name), config=config)
    for key in path.split("."):
        sent = sent.get(key)
    assert (reply.text, sent) == ("Yes", value)


@pytest.mark.parametrize(
    ("name", "config", "cause"),
    [
        (NANO, body(reasoning={"effort": "high"}), "extra_body.reasoning.effort would not reach"),
        (NANO, body(reasoning_effort="high"), "extra_body.reasoning_effort would not reach"),
        (NANO, {"reasoning_tokens": 2000}, "reasoning_tokens would not reach"),
        (NANO, effort("max"), "the effort 'xhigh' for 'max'"),
        (MINI, effort("low"), "reasoning_effort would not reach"),
        (HAIKU, body(thinking={"type": "enabled"}), "extra_body.thinking.type would not reach"),
        (OPUS, effort("minimal"), "the effort 'low' for 'minimal'"),
        (FABLE, effort("none"), "cannot be told not to reason"),
        (PRO, effort("none"), "cannot be told not to reason"),
        (FLASH, body(top_k=3), "extra_body.top_k would not reach"),
        (ROUTER, effort("low") | {"reasoning_tokens": 9}, "reasoning_tokens would not reach"),
        (OLLAMA, body(think=False), "extra_body.think would not reach"),
        (OLLAMA, effort("xhigh"), "the effort 'high' for 'xhigh'"),
        (VLLM, body(enable_thinking=False), "from chat_template_kwargs"),
        (VLLM, {"reasoning_tokens": 512}, "reasoning_tokens would not reach"),
    ],
)
def test_a_setting_that_would_be_dropped_or_rounded_is_refused(name, config, cause):
    reply, requests = called(name, chat("Yes"), config=config)
    assert (reply.stopped, requests) == (Missing.ERROR, [])
    assert cause in reply.error


def test_a_reply_that_reasons_is_not_that_of_a_model_whose_reasoning_is_off():
    reply, _ = called(OLLAMA, chat("Yes", reasoning="Let me see."), config=effort("none"))
    assert (reply.text, "is set not to reason" in reply.error) == ("", True)
    for text in ("<think>\n</think>\nYes", "<reasoning>As asked.</reasoning>Yes"):
        assert called(OLLAMA, chat(text), config=effort("none"))[0].stopped is None


def test_claude_writes_to_its_cache_only_what_will_be_read():
    user, reply = ChatMessageUser(content="Well? " * 50), ChatMessageAssistant(content="Yes")
    system = ChatMessageSystem(content="Be brief. " * 50)
    prompts = [[user], [user, reply, user], [system, user], [system, user], [user, reply] * 2]
    with ProviderServer(messages("Yes")) as server:

        async def each():
            model = adapt(server.model(HAIKU))
            for prompt in prompts:
                await call(model, prompt, draw="d")

        anyio.run(each)
    assert ["cache_control" in str(x) for x in server.requests] == [False] * 3 + [True] * 2
