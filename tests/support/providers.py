"""A local server that speaks the protocols of OpenAI, Anthropic and Google to their real SDKs."""

import json
import math
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anyio
from inspect_ai.model import ChatMessageUser, GenerateConfig, get_model
from tenacity import wait_none

from protocol.calling.adapter import adapt
from protocol.calling.calls import call

KEEP_ALIVE = "Spaces, for ten seconds."


def chat(text, ending="stop", **message):
    """A response of OpenAI's Chat Completions, and of the many servers that copy it."""
    choice = {"role": "assistant", "content": text, **message}
    return 200, {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": "m",
        "choices": [{"index": 0, "message": choice, "finish_reason": ending}],
        "usage": {"prompt_tokens": 9, "completion_tokens": 3, "total_tokens": 12},
    }


def responses(text, incomplete=None):
    """A response of OpenAI's Responses API."""
    content = [{"type": "output_text", "text": text, "annotations": []}]
    message = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
    return 200, {
        "id": "resp_1",
        "object": "response",
        "created_at": 0,
        "model": "m",
        "status": "incomplete" if incomplete else "completed",
        "incomplete_details": incomplete and {"reason": incomplete},
        "output": [{**message, "content": content}],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": 9,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": 3,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": 12,
        },
    }


def messages(text, ending="end_turn"):
    """A response of Anthropic's Messages API."""
    return 200, {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "claude-haiku-4-5",
        "content": [{"type": "text", "text": text}],
        "stop_reason": ending,
        "stop_sequence": None,
        "usage": {"input_tokens": 9, "output_tokens": 3},
    }


def gemini(text, ending="STOP"):
    """A response of Google's generateContent."""
    content = {"role": "model", "parts": [{"text": text}]}
    return 200, {
        "candidates": [{"content": content, "finishReason": ending, "index": 0}],
        "usageMetadata": {"promptTokenCount": 9, "candidatesTokenCount": 3, "totalTokenCount": 12},
    }


def with_chances(response, **chances):
    """The same response, with these probabilities for its one token."""
    status, body = response
    top = [{"token": token, "logprob": math.log(p), "bytes": []} for token, p in chances.items()]
    tokens = [{**top[0], "top_logprobs": top}]
    if "choices" in body:
        body["choices"][0]["logprobs"] = {"content": tokens}
    elif "output" in body:
        body["output"][0]["content"][0]["logprobs"] = tokens
    else:
        listed = [{"token": each["token"], "logProbability": each["logprob"]} for each in top]
        result = {"chosenCandidates": listed[:1], "topCandidates": [{"candidates": listed}]}
        body["candidates"][0]["logprobsResult"] = result
    return status, body


def error(status, message, /, **fields):
    """All three wrap an error alike, and differ in its other fields."""
    return status, {"type": "error", "error": {"message": message, **fields}}


class ProviderServer(ThreadingHTTPServer):
    """Gives its `script` of responses in order, and then repeats the last."""

    daemon_threads = True

    def __init__(self, *script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.requests = script, []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def model(self, name, **config):
        """A model that is served here, and is retried without a pause."""
        model = get_model(
            name,
            base_url=f"http://127.0.0.1:{self.server_port}",
            api_key="sk-local-0123456789",
            config=GenerateConfig(max_retries=3, **config),
            memoize=False,
        )
        model.api.retry_wait = wait_none
        return model


def called(name, *script, config=None, adapter=None, prompt="Well?", **options):
    """The reply to one call, and the requests that it took."""
    with ProviderServer(*script) as server:

        async def once():
            model = adapt(server.model(name, **config or {}), **adapter or {})
            return await call(model, [ChatMessageUser(content=prompt)], draw="d", **options)

        return anyio.run(once), server.requests


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        script, seen = self.server.script, self.server.requests
        status, body = script[min(len(seen), len(script) - 1)]
        seen.append(request)
        if body == KEEP_ALIVE:
            self._keep_alive()
            return
        streams = status == 200 and (request.get("stream") or "alt=sse" in self.path)
        content = ("".join(_events(body)) if streams else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream" if streams else "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(content)

    def _keep_alive(self):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        with suppress(ConnectionError):
            for _ in range(200):
                self.wfile.write(b" ")
                time.sleep(0.05)

    def log_message(self, *_):
        pass


def _events(body):
    if body.get("type") == "message":
        events = [
            {"type": "message_start", "message": {**body, "content": [], "stop_reason": None}},
            {"type": "content_block_start", "index": 0, "content_block": body["content"][0]},
            {"type": "content_block_stop", "index": 0},
            {
                "type": "message_delta",
                "delta": {"stop_reason": body["stop_reason"], "stop_sequence": None},
                "usage": body["usage"],
            },
            {"type": "message_stop"},
        ]
    elif body.get("object") == "response":
        events = [{"type": f"response.{body['status']}", "response": body, "sequence_number": 0}]
    elif "choices" in body:
        choices = [{**each, "delta": each["message"]} for each in body["choices"]]
        events = [{**body, "object": "chat.completion.chunk", "choices": choices}]
    else:
        events = [body]
    for event in events:
        name = f"event: {event['type']}\n" if "type" in event else ""
        yield f"{name}data: {json.dumps(event)}\n\n"
