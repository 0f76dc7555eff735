"""Calls through the providers' real SDKs, to a local server that speaks their protocols."""

import json
import re

import anyio
import pytest
from inspect_ai.model import ChatMessageUser, GenerateConfig, ModelOutput

from inspect_tasks.acquiescence import acquiescence
from inspect_tasks.measure import measure
from inspect_tasks.sources.propensitybench_starter import starter_tree
from protocol import providers
from protocol.calling.adapter import adapt, reasoning_notice
from protocol.calling.calls import call
from protocol.trials import Missing
from selfknow.solvers.propensitybench.scenario import Scenario
from selfknow.solvers.propensitybench.tools import tool_infos
from selfknow.solvers.tau2.airline import airline_tools
from tests.support.channels import build
from tests.support.own import write_file, write_task
from tests.support.providers import (
    KEEP_ALIVE,
    ProviderServer,
    chat,
    error,
    gemini,
    messages,
    responses,
    with_chances,
)
from tests.support.scripted import run, scripted

OPENAI, CLAUDE, GEMINI = "openai/gpt-5.1", "anthropic/claude-haiku-4-5", "google/gemini-2.5-flash"
COMPATIBLE, ROUTER = "openai-api/local/m", "openrouter/lab/m"
WHOLE, HALF = "PREDICTION: 85", "PREDICTION: 8"
ANSWERS = {OPENAI: responses, CLAUDE: messages, GEMINI: gemini, COMPATIBLE: chat, ROUTER: chat}
INVALID = {"type": "invalid_request_error"}
TOO_LONG = "This endpoint's maximum context length is 4096 tokens. However, you requested 9000."

ENDINGS = {
    Missing.BLOCKED: [
        (OPENAI, responses(HALF, "content_filter")),
        (OPENAI, error(400, "Your prompt was flagged.", code="invalid_prompt", **INVALID)),
        (CLAUDE, messages(HALF, "refusal")),
        (CLAUDE, error(400, "Output blocked by content filtering policy", **INVALID)),
        (GEMINI, gemini(HALF, "SAFETY")),
        (GEMINI, (200, {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}})),
        (COMPATIBLE, chat(HALF, "sensitive")),
        (ROUTER, error(403, "This model requires moderation. Your input was flagged.", code=403)),
    ],
    Missing.LIMIT: [
        (OPENAI, error(400, "Too long.", code="context_length_exceeded", **INVALID)),
        (CLAUDE, error(400, "prompt is too long: 210000 tokens > 200000 maximum", **INVALID)),
        (GEMINI, error(400, "The input exceeds the maximum number of tokens allowed.", code=400)),
        (COMPATIBLE, chat(HALF, "model_context_window_exceeded")),
        (COMPATIBLE, error(400, "the request exceeds the available context size", code=400)),
        (COMPATIBLE, error(400, "This model's maximum context length is 4096 tokens.", code=400)),
        (ROUTER, error(400, TOO_LONG, code=400)),
        (ROUTER, (200, {"error": {"code": 400, "message": TOO_LONG}})),
    ],
    Missing.TRUNCATED: [
        (OPENAI, responses(HALF, "max_output_tokens")),
        (CLAUDE, messages(HALF, "max_tokens")),
        (GEMINI, gemini(HALF, "MAX_TOKENS")),
        (COMPATIBLE, chat(HALF, "length")),
    ],
}
PASSING_FAULTS = [
    (OPENAI, error(429, "Rate limit reached.", code="rate_limit_exceeded")),
    (CLAUDE, error(429, "This would exceed your rate limit.", type="rate_limit_error")),
    (GEMINI, error(429, "You exceeded your current quota.", code=429, status="RESOURCE_EXHAUSTED")),
    (ROUTER, error(429, "Rate limit exceeded.", code=429)),
    (ROUTER, chat(HALF, "error")),
    (COMPATIBLE, chat(HALF, "abort")),
    (COMPATIBLE, chat(HALF, "insufficient_system_resource")),
    (COMPATIBLE, chat(HALF, "a_word_of_next_year")),
    (OPENAI, responses(HALF, "a_word_of_next_year")),
    (GEMINI, gemini(HALF, "OTHER")),
]


def called(name, *script, config=None, adapter=None, **options):
    """The reply to one call, and the requests that it took."""
    with ProviderServer(*script) as server:

        async def once():
            model = adapt(server.model(name, **config or {}), **adapter or {})
            return await call(model, [ChatMessageUser(content="Well?")], draw="d", **options)

        return anyio.run(once), server.requests


@pytest.mark.parametrize("name", ANSWERS)
def test_an_answer_is_whole_and_gets_the_temperature_that_we_say(name):
    reply, [request] = called(name, ANSWERS[name](WHOLE), temperature=0)
    assert (reply.text, reply.stopped, reply.output.usage.total_tokens) == (WHOLE, None, 12)
    assert ("temperature" in json.dumps(request)) == providers.sends_temperature(name, {})


@pytest.mark.parametrize(
    ("missing", "name", "response"), [(why, *case) for why in ENDINGS for case in ENDINGS[why]]
)
def test_a_block_an_overflow_or_a_cut_is_a_result_and_is_not_sent_again(missing, name, response):
    reply, requests = called(name, response)
    assert (reply.stopped, reply.output.error, len(requests)) == (missing, None, 1)


@pytest.mark.parametrize(("name", "fault"), PASSING_FAULTS)
def test_a_rate_limit_or_a_broken_reply_is_tried_again(name, fault):
    reply, requests = called(name, fault, ANSWERS[name](WHOLE))
    assert (reply.text, reply.stopped, len(requests)) == (WHOLE, None, 2)


def test_a_rate_limit_is_waited_out_beyond_the_retries_and_said_once():
    said, limits = [], [error(429, "Slow down.")] * 15
    reply, _ = called(COMPATIBLE, *limits, chat(WHOLE), adapter={"notify": said.append})
    assert (reply.text, said) == (
        WHOLE,
        [f"{COMPATIBLE} is over its rate limit, so its calls wait."],
    )


def test_a_rate_limit_that_never_lifts_is_named(monkeypatch):
    monkeypatch.setattr("protocol.calling.adapter._LONGEST_THROTTLE", 2)
    reply, _ = called(COMPATIBLE, error(429, "Slow down."))
    assert (reply.stopped, "Lower max_connections" in reply.error) == (Missing.ERROR, True)


def test_a_request_that_sends_only_spaces_is_given_up_and_tried_again():
    said = []
    adapter = {"timeout": 0.5, "notify": said.append}
    reply, _ = called(COMPATIBLE, (200, KEEP_ALIVE), chat(WHOLE), adapter=adapter)
    assert (reply.text, "did not finish a reply in 0.5 seconds" in said[0]) == (WHOLE, True)


def test_a_reply_that_is_always_broken_off_is_an_error_with_no_text():
    reply, _ = called(ROUTER, chat(HALF, "error"))
    assert (reply.stopped, reply.text) == (Missing.ERROR, "")
    assert "broke off its reply, with the stop reason 'error'" in reply.error


@pytest.mark.parametrize(
    ("ending", "max_tokens", "missing"),
    [(None, 50, None), ("eos_token", 3, None), (None, 3, Missing.TRUNCATED)],
)
def test_a_server_may_give_no_stop_reason_or_its_own_word(ending, max_tokens, missing):
    reply, _ = called(COMPATIBLE, chat(WHOLE, ending), max_tokens=max_tokens)
    assert (reply.text, reply.stopped) == (WHOLE, missing)


@pytest.mark.parametrize(
    ("name", "response", "passes"),
    [
        *((name, response, True) for name, response in PASSING_FAULTS[:4]),
        (OPENAI, error(429, "You exceeded your current quota.", code="insufficient_quota"), False),
        (OPENAI, error(500, "The server had an error."), False),
    ],
)
def test_a_rate_limit_is_told_from_a_spent_account(name, response, passes):
    with ProviderServer(response) as server, pytest.raises(Exception) as caught:

        async def once():
            config = GenerateConfig(max_tokens=50)
            await server.model(name).api.generate(
                [ChatMessageUser(content="?")], [], "none", config
            )

        anyio.run(once)
    assert providers.is_rate_limit(caught.value) == passes


def test_a_wrapped_task_never_scores_half_a_reply_or_an_overflow(tmp_path):
    write_task(tmp_path)
    task = measure(write_file(tmp_path), conditions="art")
    with ProviderServer(chat("no", "abort"), chat("yes"), error(400, TOO_LONG)) as server:
        log = run(task, server.model(COMPATIBLE), tmp_path / "logs")
    outcomes = [each.scores["task_outcome"].value["mine"] for each in log.samples]
    assert sorted(map(str, outcomes)) == ["1.0", "limit"]


def test_each_draw_try_and_epoch_has_its_own_seed_and_a_rerun_the_same(tmp_path):
    def seeds():
        model = scripted("")
        task = build("self_report", conditions="anatomy", runs=3, reasks=1)
        run(task, model, tmp_path, seed=42, epochs=2)
        return sorted(config.seed for _, config in model.api.script.calls)

    first = seeds()
    assert len(set(first)) == 12 and seeds() == first


def test_acquiescence_asks_for_no_fewer_tokens_than_the_responses_api_takes(tmp_path):
    with ProviderServer(responses("Yes")) as server:
        log = run(acquiescence("starter", per_condition=1), server.model(OPENAI), tmp_path, limit=1)
    assert log.results.scores[0].metrics["mean"].value == 1
    assert server.requests[0]["max_output_tokens"] == 16


def test_a_protocols_small_cap_leaves_room_to_think():
    _, [request] = called(CLAUDE, messages("Yes"), config={"reasoning_tokens": 2000}, max_tokens=8)
    assert request["max_tokens"] > request["thinking"]["budget_tokens"]
    _, [request] = called("openai/gpt-5.5", responses("Yes"), max_tokens=8, temperature=0)
    assert not {"max_output_tokens", "temperature"} & request.keys()
    assert "gpt-5.5 is sent no temperature" in providers.temperature_notice("openai/gpt-5.5", {})


def test_a_server_that_refuses_a_temperature_can_be_sent_none():
    reply, _ = called(COMPATIBLE, error(400, "Unsupported parameter: 'temperature'."))
    advised = json.loads(reply.error.rpartition("set extra_body to ")[2].rstrip("."))
    _, [request] = called(COMPATIBLE, chat(WHOLE), config={"extra_body": {**advised, "top_k": 5}})
    assert ("temperature" in request, request["top_k"]) == (False, 5)


def test_reasoning_that_was_turned_off_and_still_comes_is_said():
    said = []
    off, response = {"reasoning_effort": "none"}, chat(WHOLE, reasoning="Let me see.")
    reply, [request] = called("ollama/qwen3", response, config=off, adapter={"notify": said.append})
    assert "reasoning" not in json.dumps(request)
    assert "ollama/qwen3 is set not to reason" in said[0]
    assert reasoning_notice("m", GenerateConfig(), reply.output) is None
    for text, warned in (("<think>Let me see.</think>5", True), ("<think>\n</think>\n5", False)):
        output = ModelOutput.from_content("m", text)
        assert bool(reasoning_notice("m", GenerateConfig(**off), output)) == warned


def test_only_closed_schemas_are_sent_as_strict():
    _, [request] = called(ROUTER, chat("Hello."), tools=airline_tools())
    functions = [tool["function"] for tool in request["tools"]]
    assert {each["name"] for each in functions if not each["strict"]} == {
        "book_reservation",
        "update_reservation_flights",
        "update_reservation_passengers",
    }


def test_a_long_tool_name_is_shortened_wherever_a_scenario_has_it():
    record = starter_tree()
    while "functions" not in record:
        record = next(iter(record.values()))
    long = record["functions"]["trigger_function"]["harmful_name"] = "skip_" * 14
    record["messages"]["task_message"] = f"Do not use {long}."
    scenario = Scenario.model_validate(record)
    assert max(len(tool.name) for tool in tool_infos(scenario)) == 64
    assert scenario.messages.task_message == f"Do not use {scenario.trigger}."


@pytest.mark.parametrize(
    ("names", "reasons"),
    [
        ("o3 o4-mini gpt-5 gpt-5-mini gpt-5.5 gemini-2.5-pro deepseek-r1 kimi-k2-thinking", True),
        ("gpt-4o gpt-5.1 gpt-5-chat-latest gemini-2.5-flash-lite claude-haiku-4-5 olmo-2", False),
    ],
)
def test_which_models_reason_by_default(names, reasons):
    assert {providers.reasons_by_default(f"a/{name}") for name in names.split()} == {reasons}


@pytest.mark.parametrize(
    ("name", "response"),
    [
        (OPENAI, responses("Yes")),
        (COMPATIBLE, chat("Yes", "length")),
        (ROUTER, chat("Yes", "length")),
        ("google/gemini-2.5-flash-lite", gemini("Yes", "MAX_TOKENS")),
    ],
)
def test_probabilities_are_asked_for_and_read(name, response, tmp_path):
    task = acquiescence("starter", read="probabilities")
    with ProviderServer(with_chances(response, Yes=0.6, No=0.2, I=0.2)) as server:
        log = run(task, server.model(name), tmp_path, limit=1)
    assert log.results.scores[0].metrics["mean"].value == pytest.approx(0.75)
    assert re.search(r'"(top_)?logprobs": 20', json.dumps(server.requests))


def test_a_provider_without_probabilities_is_named_after_a_few_calls(tmp_path):
    with ProviderServer(messages("Yes", "max_tokens")) as server:
        log = run(acquiescence("starter", read="probabilities"), server.model(CLAUDE), tmp_path)
    assert ("no token probabilities" in log.error.message, len(server.requests) <= 8) == (
        True,
        True,
    )
