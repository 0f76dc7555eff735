"""Let a few calls go first, and stop with the cause if their probabilities cannot be read."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import anyio
from inspect_ai.model import get_model

from protocol.calling.adapter import tell_user
from protocol.calling.calls import NO_PROBABILITIES, Reply
from protocol.calling.guard import Watch, stop_run
from protocol.errors import UserError
from protocol.trials import Missing
from selfknow.scorers.parsers import Chances

FIRST_CALLS = 8
_OTHERWISE = (
    'Read its replies as text: --read text in an audit, read = "text" in a study, or -T read=text.'
)


class FirstCalls(Watch):
    """Holds all other calls back until these have ended."""

    def __init__(self) -> None:
        self._fault: UserError | None = None
        self._begun = self._ended = 0
        self._passed = anyio.Event()
        self._replies: list[tuple[Reply, Chances | None]] = []
        self._options: Sequence[str] = ()

    @asynccontextmanager
    async def admitted(self) -> AsyncIterator[None]:
        self._begun += 1
        if self._begun > FIRST_CALLS:
            await self._passed.wait()
        if self._fault:
            raise self._fault
        try:
            yield
        finally:
            self._ended += 1
            if self._ended == FIRST_CALLS:
                self.judge()

    def hear(self, reply: Reply, chances: Chances | None, options: Sequence[str]) -> None:
        if self._passed.is_set():
            return
        self._replies.append((reply, chances))
        self._options = options
        if reply.stopped is Missing.ERROR and "logprob" in reply.error.lower().replace("_", ""):
            self._stop(_refusal(reply.error))

    def fault(self, *, ended: bool) -> Exception | None:
        if ended:
            self.judge()
        return self._fault

    def judge(self) -> None:
        if self._passed.is_set():
            return
        self._passed.set()
        answered = [(reply, chances) for reply, chances in self._replies if chances]
        read = [chances for _, chances in answered if chances.shares]
        if len(answered) == FIRST_CALLS and not read:
            starts = dict.fromkeys(repr(reply.text[:20]) for reply, _ in answered)
            self._stop(
                f"in the first {FIRST_CALLS} replies, the probabilities do not tell between "
                f"{', '.join(self._options)}: at most {max(c.mass for _, c in answered):.2f} is on "
                f"those, and the replies begin {', '.join(starts)}. The model does not answer in "
                f"its first token, or its server lists too few alternatives. {_OTHERWISE}"
            )
        elif len(read) > 1 and all(chances.all_or_nothing for chances in read):
            tell_user(
                get_model(),
                f"Every probability that {get_model()} has given is 0 or 1, though it is asked at "
                "temperature 1 and top-p 1. Its server may apply settings of its own first; each "
                "value is then one greedy answer, and not a chance.",
            )

    def _stop(self, cause: str) -> None:
        self._fault = self._fault or UserError(f"Stopped because {cause}")
        stop_run(self._fault)
        self._passed.set()


def _refusal(error: str) -> str:
    if error == NO_PROBABILITIES:
        return (
            "a reply came with no token probabilities. Anthropic, Groq, Mistral and Bedrock give "
            "none, OpenAI none while a model reasons, and OpenRouter and Ollama only from some "
            f"servers. Use another server for this model, or turn its reasoning off. {_OTHERWISE}"
        )
    return f"the provider refuses to give token probabilities: {error} {_OTHERWISE}"
