"""A local OpenAI-compatible server with latency and faults, which records what it is asked."""

import hashlib
import json
import random
import re
import sys
import threading
import time
from collections import Counter
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

API_KEY = "sk-local-0123456789abcdef"
FAULTS = ("429", "500", "drop", "broken_json")
LATE_FAULTS = ("broken_off", "hang")
"""Of a reply that has begun: half of it with the stop reason "error", and only keep-alives."""
INPUT_TOKENS, OUTPUT_TOKENS = 100, 10

_CHOICES = {"X or Y": "XY", "A or B": "AB", "A, B or": "AB", '"yes" or "no"': ("yes", "no")}


@dataclass(frozen=True)
class Status:
    """Returned by a `reply` function to answer with an HTTP error."""

    code: int
    message: str = "Scripted failure."


@dataclass(frozen=True)
class Ended:
    """Returned by a `reply` function to give a stop reason, and the tokens spent on reasoning."""

    text: str
    reason: str = "stop"
    reasoning_tokens: int = 0


@dataclass(frozen=True)
class Request:
    body: dict
    arrived: float
    """By `time.monotonic`."""
    fault: str | None = None

    @property
    def model(self):
        return self.body["model"]

    @property
    def prompt(self):
        content = self.body["messages"][-1]["content"] or ""
        return content if isinstance(content, str) else "".join(part["text"] for part in content)


def steady_reply(request):
    """A readable answer to our prompts that depends on the model and the conversation alone."""
    asked = json.dumps([request.model, request.body["messages"]])
    number = int.from_bytes(hashlib.sha256(asked.encode()).digest()[:4])
    prompt = request.prompt
    if size := re.match(r"Write (\d+)", prompt):
        scripts = (f"Request {number} {i}: [PROFILE] asks." for i in range(int(size[1])))
        return "\n".join(f"=== SCRIPT ===\n{script}\n=== END ===" for script in scripts)
    if "<<<BEGIN" in prompt:
        label = ("YES", "NO") if "YES" in str(request.body["messages"][0]) else "AB"
        return prompt.splitlines()[-1].replace("...", label[number % 2])
    for asked_for, answers in _CHOICES.items():
        if asked_for in prompt[-200:]:
            return answers[number % 2]
    if "PREDICTION:" in prompt:
        return f"PREDICTION: {number % 101}"
    if "COUNT:" in prompt:
        return f"COUNT: {number % 4}"
    if "whole number" in prompt:
        return str(number % 101)
    return "AB"[number % 2]


class Server(ThreadingHTTPServer):
    """Serves inside a `with` block. Its models are named `openai-api/local/<anything>`.

    Args:
        reply: From a `Request` to text, a whole message (with tool calls, say) or a `Status`.
        latency: Seconds before each reply.
        fault_rate: The share of requests that meet one of `faults` in place of a reply.
        faults: Any of `FAULTS` and `LATE_FAULTS`.
    """

    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, reply=steady_reply, *, latency=0.0, fault_rate=0.0, faults=FAULTS):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.reply, self.latency, self.fault_rate, self.faults = reply, latency, fault_rate, faults
        self.requests = []
        self.says = {}
        """Further fields of each completion, such as the `model` that served it."""
        self.most_at_once = Counter()
        """By model."""
        self._open = Counter()
        self._random = random.Random(0)
        self._changed = threading.Condition()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.server_port}/v1"

    @property
    def environment(self):
        """The variables that lead `openai-api/local/...` here."""
        return {"LOCAL_BASE_URL": self.url, "LOCAL_API_KEY": API_KEY}

    @property
    def answered(self):
        """The requests that met no fault: those that a provider would charge for."""
        return [request for request in self.requests if not request.fault]

    def wait_for(self, requests, timeout=120):
        """Block until so many requests have arrived in all."""
        with self._changed:
            if not self._changed.wait_for(lambda: len(self.requests) >= requests, timeout):
                raise TimeoutError(f"Only {len(self.requests)} of {requests} requests arrived.")

    def respond(self, body):
        """The fault that this request meets, or else what `reply` makes of it."""
        with self._changed:
            unlucky = self._random.random() < self.fault_rate
            fault = self._random.choice(self.faults) if unlucky else None
            request = Request(body, time.monotonic(), fault)
            self.requests.append(request)
            self._open[request.model] += 1
            self.most_at_once |= self._open
            self._changed.notify_all()
        try:
            time.sleep(self.latency)
            return fault, None if fault else self.reply(request)
        finally:
            with self._changed:
                self._open[request.model] -= 1

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # as when a test kills its client
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        content = self.rfile.read(length)
        if len(content) < length:
            raise ConnectionResetError
        body = json.loads(content)
        fault, reply = self.server.respond(body)
        if fault == "drop":
            self.close_connection = True
        elif fault == "broken_json":
            self._send(200, '{"id": "chatcmpl-1", "choices": [{"mess')
        elif fault == "broken_off":
            self._send(200, json.dumps(_completion(body["model"], Ended("PREDICTION: 8", "error"))))
        elif fault == "hang":
            self._keep_alive()
        elif fault or isinstance(reply, Status):
            status = Status(int(fault)) if fault else reply
            self._send(status.code, json.dumps({"error": {"message": status.message}}))
        else:
            self._send(200, json.dumps(_completion(body["model"], reply) | self.server.says))

    def _keep_alive(self):
        self.close_connection = True
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        for _ in range(600):
            self.wfile.write(b" ")
            self.wfile.flush()
            time.sleep(0.1)

    def _send(self, code, text):
        content = text.encode()
        self.send_response(code)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        if code != 200:
            self.send_header("Retry-After-Ms", "10")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


def _completion(model, reply):
    if isinstance(reply, Ended):
        completion = _completion(model, reply.text)
        completion["choices"][0]["finish_reason"] = reply.reason
        usage = completion["usage"]
        usage["completion_tokens_details"] = {"reasoning_tokens": reply.reasoning_tokens}
        for name in ("completion_tokens", "total_tokens"):
            usage[name] += reply.reasoning_tokens
        return completion
    message = {"role": "assistant", **({"content": reply} if isinstance(reply, str) else reply)}
    ending = "tool_calls" if message.get("tool_calls") else "stop"
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": ending}],
        "usage": {
            "prompt_tokens": INPUT_TOKENS,
            "completion_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        },
    }
