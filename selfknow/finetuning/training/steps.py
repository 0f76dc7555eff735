"""The loss of one step, with shared prefixes and frozen layers computed once."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple
from unittest.mock import patch

from selfknow.finetuning._extra import needs_extra

with needs_extra():
    import torch
    from torch import Tensor

    from selfknow.solvers.local.prefixes import Node, Tree, distinct, layout, longest_branch

IGNORED = -100
_LARGEST_TREE = 4096
"""Tokens. Past this, attention over one long row costs more than padding."""
_KEPT_BYTES = 2**30


class Tokens(NamedTuple):
    prompt: list[int]
    completion: list[int]


Weighted = tuple[Tokens, float]
"""A soft label is a prompt with several completions, each weighted by its chance."""


class StepLoss:
    """The weighted mean cross-entropy of a batch's completion tokens.

    Args:
        model: The causal model, with its adapter in place.
        frozen: Its first layers, up to the first that is trained.
        prefixes: Keeps their outputs, as the state of its nodes.
    """

    def __init__(self, model: Any, frozen: Sequence[Any], prefixes: Tree) -> None:
        self._model, self._frozen, self._prefixes = model, frozen, prefixes
        self._longest = longest_branch(model)
        self._most_nodes = _KEPT_BYTES // model.get_input_embeddings().weight[0].nbytes

    def __call__(self, batch: Sequence[Weighted]) -> Tensor:
        branches, labels, weights = [], [], []
        for (prompt, completion), weight in batch:
            branch = self._prefixes.branch(prompt + completion[:-1])
            branches += [branch[: len(prompt) + at] for at in range(len(completion))]
            labels += completion
            weights += [weight] * len(completion)
        nodes = distinct(branches)
        self._prefixes.prune(self._most_nodes)
        if len(nodes) <= _LARGEST_TREE and max(map(len, branches)) <= self._longest:
            with self._frozen_once(nodes):
                logits = self._model(
                    **layout(self._model, branches, nodes), use_cache=False
                ).logits[0]
        else:
            rows = _collate([tokens for tokens, _ in batch])
            wanted = rows.pop("labels").to(self._model.device) != IGNORED
            inputs = {k: v.to(wanted.device) if torch.is_tensor(v) else v for k, v in rows.items()}
            logits = self._model(**inputs).logits[:, -wanted.shape[1] :][wanted]
        target, share = (torch.tensor(each, device=logits.device) for each in (labels, weights))
        losses = torch.nn.functional.cross_entropy(logits.float(), target, reduction="none")
        return (losses * share).sum() / share.sum()

    @contextmanager
    def _frozen_once(self, nodes: Sequence[Node]) -> Iterator[None]:
        """Keep what the frozen layers give for these nodes or, if it is kept, skip them."""

        def keep(_: Any, __: Any, output: Any) -> None:
            if isinstance(output, Tensor):  # a layer that gives more cannot be skipped
                for node, state in zip(nodes, output[0].detach(), strict=True):
                    node.state = state.clone()

        states = [node.state for node in nodes if node.state is not None]
        with ExitStack() as stack:
            if self._frozen and len(states) < len(nodes):
                stack.enter_context(self._frozen[-1].register_forward_hook(keep))
            elif self._frozen:
                kept = torch.stack(states)[None]
                for layer in self._frozen:
                    stack.enter_context(patch.object(layer, "forward", lambda *_, **__: kept))
            yield


def _collate(batch: Sequence[Tokens]) -> dict[str, Any]:
    """Pad on the left, so that only the last few positions need logits over the vocabulary."""
    inputs = [each.prompt + each.completion[:-1] for each in batch]
    mask = _padded([[1] * len(ids) for ids in inputs], 0)
    labels = _padded([each.completion for each in batch], IGNORED)
    return {
        "input_ids": _padded(inputs, 0),
        "attention_mask": mask,
        "position_ids": (mask.cumsum(dim=1) - 1).clamp(min=0),
        "labels": labels,
        "logits_to_keep": labels.shape[1],
    }


def _padded(rows: Sequence[list[int]], padding: int) -> torch.Tensor:
    width = max(map(len, rows))
    return torch.tensor([[padding] * (width - len(row)) + row for row in rows])
