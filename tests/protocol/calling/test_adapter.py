"""Calls through the providers' real SDKs, to a local server that speaks their protocols."""

import json
import re

import anyio
import pytest
from inspect_ai.model import ChatMessageUser, GenerateConfig

from inspect_tasks.acquiescence import acquiescence
from inspect_tasks.measure import measure
from inspect_tasks.sources.propensitybench_starter import starter_tree
from protocol import providers
from protocol.trials import Missing
from selfknow.solvers.propensitybench.scenario import Scenario
from selfknow.solvers.propensitybench.tools import tool_infos
from selfknow.solvers.tau2.airline import airline_tools
from tests.support.channels import build
from tests.support.own import write_file, write_task
from tests.support.providers import (
    KEEP_ALIVE,
    ProviderServer,
    called,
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
            config = GenerateConfig(max_tokens=50, reasoning_summary="none")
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
    advised = json.loads(reply.error.rpartition("(--extra-body) to ")[2].rstrip("."))
    _, [request] = called(COMPATIBLE, chat(WHOLE), config={"extra_body": {**advised, "top_k": 5}})
    assert ("temperature" in request, request["top_k"]) == (False, 5)


def test_a_model_that_turns_out_to_think_is_asked_again_without_the_protocols_cap():
    thinking, whole = chat("", "length", reasoning="Let me"), chat("Yes", reasoning="Let me see.")
    reply, requests = called("ollama/qwen3", thinking, whole, max_tokens=8)
    assert (reply.text, [each.get("max_tokens") for each in requests]) == ("Yes", [8, None])
    reply, [_] = called("ollama/qwen3", thinking, config={"max_tokens": 8}, max_tokens=8)
    assert reply.stopped is Missing.TRUNCATED


@pytest.mark.parametrize(
    ("name", "read", "missing"),
    [
        ("ollama/qwen3", 4096, Missing.LIMIT),
        ("ollama/qwen3", 40, Missing.LIMIT),
        (COMPATIBLE, 4096, Missing.LIMIT),
        ("ollama/qwen3", 15_000, None),
        (COMPATIBLE, 1, None),
    ],
)
def test_a_prompt_that_the_server_cut_down_is_a_limit(name, read, missing):
    _, response = chat(WHOLE)
    response["usage"]["prompt_tokens"] = read
    reply, _ = called(name, (200, response), prompt="Mind the task. " * 4000)
    assert (reply.stopped, reply.text) == (missing, "" if missing else WHOLE)
    assert reply.output.usage.input_tokens == read


@pytest.mark.parametrize(
    ("name", "answer", "refusal", "taken"),
    [
        (
            OPENAI,
            responses,
            "Invalid value for 'top_logprobs': must be less than or equal to 5.",
            5,
        ),
        (COMPATIBLE, chat, "top_logprobs must be between 0 and 8", 8),
        (ROUTER, chat, "Too many logprobs for gpt-4.1", 5),
    ],
)
def test_a_server_is_asked_for_as_many_alternatives_as_it_gives(name, answer, refusal, taken):
    script = error(400, refusal), with_chances(answer("Yes"), Yes=0.6, No=0.4)
    reply, requests = called(name, *script, probabilities=True)
    assert (reply.text, [each["top_logprobs"] for each in requests]) == ("Yes", [20, taken])


def test_a_server_that_gives_no_alternatives_leads_to_an_option_that_an_audit_has(tmp_path):
    refusal = error(400, "Logprobs is not enabled for models/gemini-2.5-flash", code=400)
    with ProviderServer(refusal) as server:
        log = run(acquiescence("starter", read="probabilities"), server.model(GEMINI), tmp_path)
    assert "--read text in an audit" in log.error.message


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
