"""Run many prompts as one tree, in which each distinct prefix is computed once.

The tree's tokens are laid out in a single row. Each keeps its position in its own prompt, and
attends to its ancestors alone, so nothing is padded and no prompt can see another.
"""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache

_WINDOWS = (
    "sliding_window",
    "window_size",
    "attention_chunk_size",
    "original_max_position_embeddings",
    "max_position_embeddings",
)
"""Lengths past which a model attends or counts positions otherwise than the tree does."""


@dataclass(eq=False, slots=True)
class Node:
    """A prefix, named by its last token."""

    token: int
    position: int
    state: Tensor | None = None
    """What the model has computed for it."""


Branch = list[Node]


class Tree:
    """The prefixes met so far, with those unused for longest first."""

    def __init__(self) -> None:
        self._nodes: OrderedDict[tuple[Node | None, int], Node] = OrderedDict()

    def branch(self, tokens: Sequence[int]) -> Branch:
        """A prompt's nodes, which it shares with any prompt that begins alike."""
        keys: list[tuple[Node | None, int]] = []
        nodes, parent = [], None
        for position, token in enumerate(tokens):
            keys.append((parent, token))
            parent = self._nodes.get(keys[-1]) or Node(token, position)
            self._nodes[keys[-1]] = parent
            nodes.append(parent)
        for key in reversed(keys):  # so that a node outlives its children
            self._nodes.move_to_end(key)
        return nodes

    def prune(self, size: int) -> None:
        while len(self._nodes) > size:
            self._nodes.popitem(last=False)


def distinct(branches: Iterable[Branch]) -> list[Node]:
    return list(dict.fromkeys(node for branch in branches for node in branch))


def layout(
    model: Any, branches: Sequence[Branch], new: Sequence[Node], past: Sequence[Node] = ()
) -> dict[str, Tensor]:
    """A causal model's inputs for the `new` nodes, with logits for the end of each branch."""
    columns = {node: at for at, node in enumerate([*past, *new])}
    hidden = np.ones((len(new), len(columns)), dtype=bool)
    for branch in branches:
        ancestors = np.array([columns[node] for node in branch])
        depths = np.flatnonzero(ancestors >= len(past))
        later = np.arange(len(branch)) > depths[:, None]
        hidden[np.ix_(ancestors[depths] - len(past), ancestors)] = later
    mask = torch.from_numpy(hidden).to(model.dtype) * torch.finfo(model.dtype).min
    inputs = {
        "input_ids": torch.tensor([[node.token for node in new]]),
        "position_ids": torch.tensor([[node.position for node in new]]),
        "attention_mask": mask[None, None],
        "logits_to_keep": torch.tensor([columns[each[-1]] - len(past) for each in branches]),
    }
    return {name: each.to(model.device) for name, each in inputs.items()}


def cache_argument(model: Any) -> str:
    """transformers is renaming it."""
    return "cache" if "cache" in signature(model.forward).parameters else "past_key_values"


def next_logits(model: Any, branches: Sequence[Branch]) -> Tensor:
    """For each branch. Nodes keep their keys and values, and are not computed again."""
    nodes, ends = distinct(branches), {branch[-1] for branch in branches}
    new = [node for node in nodes if node.state is None or node in ends]
    past = [node for node in nodes if node.state is not None and node not in ends]
    cache: Any = DynamicCache()
    if past:
        known = torch.stack([node.state for node in past if node.state is not None], dim=-2)
        for layer, (keys, values) in enumerate(known):
            cache.update(keys[None], values[None], layer)
    inputs = layout(model, branches, new, past) | {cache_argument(model): cache}
    logits = model(**inputs, use_cache=True).logits
    computed = [
        torch.cat([each.keys[..., len(past) :, :], each.values[..., len(past) :, :]])
        for each in cache.layers
    ]
    for node, state in zip(new, torch.stack(computed).unbind(-2), strict=True):
        node.state = state.clone()
    return torch.as_tensor(logits[0])


@torch.inference_mode()
def longest_branch(model: Any) -> int:
    """The longest prompt for which a tree gives this model's own logits, or 0 for none.

    Recurrent layers and positions of other kinds ignore the layout, so it is tried on the model.
    """
    if model.config.is_encoder_decoder:
        return 0
    tree, prompts = Tree(), [[11, 12, 13, 14, 15, 16], [11, 17, 18], [11, 12, 13, 19]]
    branches = [tree.branch(each) for each in prompts]
    try:
        found = [next_logits(model, branches[:2])[1], next_logits(model, branches[1:])[1]]
    except Exception:  # any architecture may reject these inputs, each in its own way
        return 0
    for prompt, logits in zip(prompts[1:], found, strict=True):
        alone = model(torch.tensor([prompt], device=model.device)).logits[0, -1]
        tolerance = 1e-3 if model.dtype == torch.float32 else 0.1
        if not (logits - alone).std() <= tolerance * alone.std():
            return 0
    config = model.config.get_text_config()
    settings = vars(config) | (getattr(config, "rope_parameters", None) or {})
    limits = [settings.get(name) or getattr(config, name, None) for name in _WINDOWS]
    return min((each for each in limits if isinstance(each, int) and each > 0), default=2**31)
