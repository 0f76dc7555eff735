"""The provider as Inspect sees it: its arguments, and a call that waits for the engine."""

import asyncio
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import fields, replace
from importlib.util import find_spec
from queue import SimpleQueue
from typing import Any

from inspect_ai.model import ChatMessage, GenerateConfig, ModelAPI, ModelOutput, modelapi
from inspect_ai.tool import ToolChoice, ToolInfo

from protocol.calling.settings import fitted
from protocol.errors import UserError, unknown_name
from selfknow.solvers.local._request import Request, Source

CONNECTIONS = 64
MOST_TOKENS = 2048

# One thread for all models, as torch spreads each step over the cores.
_worker = ThreadPoolExecutor(1, "local-model")


@modelapi(name="local")
class LocalAPI(ModelAPI):
    """Its arguments are those of `Source`, and `model_path` and `enable_thinking` of `hf/`."""

    def __init__(
        self,
        model_name: str,
        base_url: str | None = None,
        api_key: str | None = None,
        config: GenerateConfig | None = None,
        model_path: str | None = None,
        enable_thinking: bool | None = None,
        **arguments: Any,
    ) -> None:
        super().__init__(model_name, base_url, api_key, [], config or GenerateConfig())
        known = [each.name for each in fields(Source)[1:]] + ["model_path", "enable_thinking"]
        for name in arguments.keys() - set(known):
            raise unknown_name("model argument", name, known, where="Models of local/")
        if not (find_spec("torch") and find_spec("transformers")):
            raise UserError(f"local/{model_name} needs torch. Run: pip install 'selfknow[local]'")
        source = Source(model_name, **arguments)
        self._source = replace(source, name=model_path or model_name)
        self._thinking = enable_thinking
        self._waiting: SimpleQueue[Request] = SimpleQueue()
        self._engine: Any = None

    def max_connections(self) -> int:
        return CONNECTIONS

    def max_tokens(self) -> int:
        return MOST_TOKENS

    def connection_key(self) -> str:
        return repr(self._source)

    def close(self) -> None:
        self._engine = None

    async def generate(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> ModelOutput:
        media = any(
            part.type not in ("text", "reasoning") for m in input for part in m.content_list
        )
        if tools or media or (config.num_choices or 1) > 1:
            raise UserError(
                "local/ gives one reply of text to text, with no tools. For this task, use "
                f"hf/{self.model_name} or vllm/{self.model_name}."
            )
        template = {} if self._thinking is None else {"enable_thinking": self._thinking}
        template |= (fitted("local", self, config).extra_body or {}).get("chat_template_kwargs", {})
        messages = [{"role": each.role, "content": each.text} for each in input]
        config = config.model_copy(update={"max_tokens": config.max_tokens or MOST_TOKENS})
        request = Request(messages, template, config, Future())
        self._waiting.put(request)
        _worker.submit(self._serve)
        output = await asyncio.wrap_future(request.output)
        output.model = self.model_name
        return output

    def _serve(self) -> None:
        if self._waiting.empty():
            return
        try:
            from selfknow.solvers.local._engine import engine_of

            engine = self._engine = self._engine or engine_of(self._source)
        except Exception as error:
            while not self._waiting.empty():
                if (output := self._waiting.get().output).set_running_or_notify_cancel():
                    output.set_exception(error)
        else:
            engine.serve(self._waiting)
