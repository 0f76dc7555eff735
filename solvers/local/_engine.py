"""A loaded model that works through the requests for it, many at each step."""

from collections import deque
from functools import partial
from queue import SimpleQueue
from typing import Any
from weakref import WeakValueDictionary

import torch
from torch import Tensor
from transformers import GenerationConfig, LogitsProcessorList, StoppingCriteriaList

from protocol.errors import UserError
from protocol.served import with_weights
from selfknow.solvers.local._reply import Reply, Vocabulary
from selfknow.solvers.local._request import Request, Source
from selfknow.solvers.local.loading import load, project_in_float32, prompt_tokens
from selfknow.solvers.local.prefixes import Branch, Node, Tree, longest_branch, next_logits

_FEWEST_STEP_TOKENS = 256
_STEP_TOKENS_ON_GPU = 2048
_PADDED_STEP = 4
"""How many times as large a batch of plain rows is."""

_engines: WeakValueDictionary[object, "Engine"] = WeakValueDictionary()
_latest: deque["Engine"] = deque(maxlen=1)


def engine_of(source: Source) -> "Engine":
    """Weights are loaded once for all who use them. The latest outlast their run, for the next."""
    weights = partial(with_weights, source.name, vars(source))
    if not (engine := _engines.get((source, weights()))):
        _latest.clear()
        engine = Engine(*load(source), cache_bytes=source.cache_gb * 2**30)
        _engines[source, weights()] = engine  # loading may have fetched them
    _latest.append(engine)
    return engine


class Engine:
    def __init__(self, model: Any, tokenizer: Any, *, cache_bytes: float) -> None:
        project_in_float32(model)
        self._model, self._tokenizer = model, tokenizer
        self._encoder = bool(model.config.is_encoder_decoder)
        # Wide layers need many rows to fill a CPU, but a tree's attention grows with their square.
        on_cpu = max(_FEWEST_STEP_TOKENS, model.get_input_embeddings().embedding_dim // 3)
        self._step_tokens = on_cpu if model.device.type == "cpu" else _STEP_TOKENS_ON_GPU
        self._context = getattr(model.config.get_text_config(), "max_position_embeddings", 2**31)
        self._tree, self._longest_branch = Tree(), longest_branch(model)
        self._cache_bytes, self._cache_nodes = cache_bytes, 0

        own = model.generation_config
        listed = own.eos_token_id if isinstance(own.eos_token_id, list) else [own.eos_token_id]
        ends = {*listed, tokenizer.eos_token_id} - {None}
        stops = [] if tokenizer.chat_template or self._encoder else ["\nUser:"]
        self._vocabulary = Vocabulary(tokenizer, ends, stops)
        # A repository's own penalties and cuts would change the probabilities that are measured.
        model.generation_config = GenerationConfig(  # type: ignore[no-untyped-call]
            pad_token_id=tokenizer.pad_token_id or 0,
            decoder_start_token_id=own.decoder_start_token_id,
        )

    @torch.inference_mode()
    def serve(self, waiting: SimpleQueue[Request]) -> None:
        """Until no request is left. One that arrives meanwhile joins the next step."""
        replies: list[Reply] = []
        while True:
            while not waiting.empty():
                replies += self._begin(waiting.get())
            if not (replies := [each for each in replies if not each.done]):
                return
            alike = [each for each in replies if self._in_tree(each) == self._in_tree(replies[0])]
            batch: list[Reply] = []
            try:
                (self._step if self._in_tree(alike[0]) else self._finish)(alike, batch)
            except Exception as error:
                for each in batch or alike:
                    each.fail(error)

    def _begin(self, request: Request) -> list[Reply]:
        try:
            for name, value in request.template_arguments.items():
                # Any template that lacks a switch for thinking has it off, or its replies show it.
                if value is not False and name not in str(self._tokenizer.chat_template):
                    raise UserError(f"This model's chat template does not read {name}. Remove it.")
            prompt = prompt_tokens(
                self._tokenizer,
                request.messages,
                encoder=self._encoder,
                **request.template_arguments,
            )
            room = self._context - (len(prompt) > self._context or not self._encoder) * len(prompt)
            return [Reply(request, prompt, self._vocabulary, room)]
        except Exception as error:
            if request.output.set_running_or_notify_cancel():
                request.output.set_exception(error)
            return []

    def _in_tree(self, reply: Reply) -> bool:
        return len(reply.prompt) + len(reply.tokens) <= self._longest_branch

    def _step(self, replies: list[Reply], batch: list[Reply]) -> None:
        """One more token for as many as fit, who are noted in `batch`."""
        branches: list[Branch] = []
        held: set[Node] = set()
        work = 0
        for reply in replies:
            branches.append(branch := self._tree.branch(reply.prompt + reply.tokens))
            batch.append(reply)
            work += max(1, sum(node.state is None and node not in held for node in branch))
            held.update(branch)
            if work >= self._step_tokens or len(held) >= self._cache_nodes:
                break
        for reply, logits in zip(batch, next_logits(self._model, branches), strict=True):
            reply.take(logits)
        if (state := branches[0][0].state) is not None:
            self._cache_nodes = int(self._cache_bytes / state.nbytes)
        self._tree.prune(max(self._cache_nodes, len(held)))

    def _finish(self, replies: list[Reply], batch: list[Reply]) -> None:
        """Whole replies through transformers' own loop, for what a tree cannot hold."""
        sequences = {each: each.prompt + each.tokens for each in replies}
        length = len(sequences[replies[0]])
        nearest = sorted(replies, key=lambda each: abs(len(sequences[each]) - length))
        # Recurrent layers may read padding, so only an encoder gets any.
        fitting = [each for each in nearest if self._encoder or len(sequences[each]) == length]
        batch += fitting[: max(1, _PADDED_STEP * self._step_tokens // length)]
        rows = [torch.tensor(sequences[each], device=self._model.device) for each in batch]

        def choose(_: Tensor, logits: Tensor) -> Tensor:
            chosen = torch.zeros_like(logits)
            for row, reply in enumerate(batch):
                if not reply.done:
                    reply.take(logits[row])
                chosen[row, reply.tokens[-1:]] = 1
            return chosen

        def finished(tokens: Tensor, *_: Any, **__: Any) -> Tensor:
            return torch.tensor([each.done for each in batch], device=tokens.device)

        padded = torch.nn.utils.rnn.pad_sequence
        self._model.generate(
            input_ids=padded(rows, batch_first=True),
            attention_mask=padded([torch.ones_like(row) for row in rows], batch_first=True),
            max_new_tokens=max(each.most_tokens - len(each.tokens) for each in batch),
            logits_processor=LogitsProcessorList([choose]),
            stopping_criteria=StoppingCriteriaList([finished]),
        )
