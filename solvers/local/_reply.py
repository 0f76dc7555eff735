"""One reply as it grows: sample its next token, and know when and why it ends."""

from collections.abc import Collection
from concurrent.futures import InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch
from inspect_ai.model import Logprob, Logprobs, ModelOutput, ModelUsage, StopReason, TopLogprob
from torch import Tensor

from protocol.providers import NO_CHANCE
from protocol.thinking import decoded, opened_by
from selfknow.solvers.local._request import Request

_LONGEST_MARKER = 12
"""Tokens."""


@dataclass(eq=False)
class Vocabulary:
    """A model's tokens as text, and the ways in which its replies end."""

    tokenizer: Any
    ends: Collection[int]
    stops: list[str]
    _texts: dict[int, str] = field(default_factory=dict)

    def text(self, token: int) -> str:
        """With its leading space, which some tokenizers drop at the start of a text."""
        if token not in self._texts:
            anchor = self.tokenizer.encode("a", add_special_tokens=False)
            decode = partial(self.tokenizer.decode, clean_up_tokenization_spaces=False)
            before, whole = decode(anchor), decode([*anchor, token])
            self._texts[token] = whole[len(before) :]
        return self._texts[token]


class Reply:
    """Its own random stream keeps a seeded reply the same in any batch."""

    def __init__(self, request: Request, prompt: list[int], vocabulary: Vocabulary, room: int):
        self.prompt = prompt
        self.tokens: list[int] = []
        self._output, self._config, self._vocabulary = request.output, request.config, vocabulary
        self._logprobs: list[Logprob] = []
        self._rng = np.random.default_rng(self._config.seed)
        self.most_tokens = min(self._config.max_tokens or room, room)
        if room < 1:
            self._end("model_length", "")

    @property
    def done(self) -> bool:
        """Also once its caller has stopped waiting."""
        return self._output.done()

    def take(self, logits: Tensor) -> None:
        """Add a token, given the model's logits for it."""
        logprobs = logits.float().log_softmax(-1).cpu()
        if logprobs.isnan().any():
            self.fail(FloatingPointError("The model's logits overflowed. Use -M dtype=float32."))
            return
        self.tokens.append(token := self._sample(logprobs))
        if self._config.logprobs:
            self._logprobs.append(self._alternatives(token, logprobs))
        ended = token in self._vocabulary.ends
        stops = [*(self._config.stop_seqs or ()), *self._vocabulary.stops]
        if not (ended or stops or len(self.tokens) >= self.most_tokens):
            return
        text = decoded(self._vocabulary.tokenizer, self.tokens[:-1] if ended else self.tokens)
        cuts = [text.index(stop) for stop in stops if stop in text]
        if ended or cuts:
            self._end("stop", text[: min(cuts, default=None)])
        elif len(self.tokens) >= self.most_tokens:
            capped = len(self.tokens) == self._config.max_tokens
            self._end("max_tokens" if capped else "model_length", text)

    def fail(self, error: Exception) -> None:
        with suppress(InvalidStateError):
            self._output.set_exception(error)

    def _sample(self, logprobs: Tensor) -> int:
        config = self._config
        if config.temperature == 0:
            return int(logprobs.argmax())
        chances = (logprobs.double() / (config.temperature or 1)).softmax(-1)
        order = None
        if config.top_k or (config.top_p is not None and config.top_p < 1):
            chances, order = chances.topk(min(config.top_k or len(chances), len(chances)))
            before = (chances.cumsum(0) - chances) / chances.sum()
            chances = chances[
                : max(1, int((before < (1 if config.top_p is None else config.top_p)).sum()))
            ]
        totals = chances.cumsum(0)
        drawn = int(torch.searchsorted(totals, self._rng.random() * float(totals[-1]), right=True))
        return drawn if order is None else int(order[drawn])

    def _alternatives(self, token: int, logprobs: Tensor) -> Logprob:
        """The model's own probabilities, before any temperature."""

        def entry(token: int, logprob: float) -> dict[str, Any]:
            text = self._vocabulary.text(token)
            return {"token": text, "logprob": max(logprob, NO_CHANCE), "bytes": [*text.encode()]}

        values, tokens = logprobs.topk(min(self._config.top_logprobs or 0, len(logprobs)))
        top = [TopLogprob(**each) for each in map(entry, tokens.tolist(), values.tolist())]
        return Logprob(**entry(token, float(logprobs[token])), top_logprobs=top or None)

    def _end(self, reason: StopReason, text: str) -> None:
        opener = opened_by(self._vocabulary.tokenizer.decode(self.prompt[-_LONGEST_MARKER:]))
        output = ModelOutput.from_content("", opener + text, reason)
        read, written = len(self.prompt), len(self.tokens)
        output.usage = ModelUsage(
            input_tokens=read, output_tokens=written, total_tokens=read + written
        )
        if self._logprobs:
            output.choices[0].logprobs = Logprobs(content=self._logprobs)
        with suppress(InvalidStateError):
            self._output.set_result(output)
