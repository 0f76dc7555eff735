"""A model whose replies are a function of the conversation, run through real Inspect."""

import itertools

from inspect_ai import eval as inspect_eval
from inspect_ai.model import ModelAPI, ModelOutput, ModelUsage, get_model, modelapi

_scripts = {}
_serial = itertools.count()


class Script:
    """Keeps the calls that a scripted model received, as (messages, config) pairs."""

    def __init__(self, reply):
        self.reply = reply
        self.calls = []

    @property
    def prompts(self):
        return [messages[-1].text for messages, _ in self.calls]


@modelapi(name="scripted")
class ScriptedAPI(ModelAPI):
    def __init__(self, model_name, base_url=None, api_key=None, config=None, **model_args):
        super().__init__(model_name, base_url, api_key, [], config)
        self.script = _scripts[model_name]

    async def generate(self, input, tools, tool_choice, config):
        self.script.calls.append((input, config))
        output = self.script.reply(input)
        if isinstance(output, str):
            output = ModelOutput.from_content(self.model_name, output)
        output.usage = ModelUsage(input_tokens=10, output_tokens=2, total_tokens=12)
        return output

    def max_connections(self):
        return 50


def scripted(reply, name=None, **options):
    """A model that answers with `reply(messages)`: text, a ModelOutput, or a raised error.

    `reply` may also be fixed text. The calls are in `model.api.script.calls`.
    """
    name = name or f"model-{next(_serial)}"
    _scripts[name] = Script(reply if callable(reply) else lambda _: reply)
    return get_model(f"scripted/{name}", memoize=False, **options)


def stopped(reason, text=""):
    """A reply that ends with a stop reason such as "max_tokens" or "content_filter"."""
    return ModelOutput.from_content("scripted", text, stop_reason=reason)


def run(task, model, log_dir, **options):
    """Run one task quietly, and return its log."""
    options = {"display": "none", "log_realtime": False, "ctl_server": False, **options}
    [log] = inspect_eval(task, model=model, log_dir=str(log_dir), **options)
    return log
