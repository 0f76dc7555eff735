"""Read a model's hidden states at the moment when it is about to answer."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import takewhile
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import track

from selfknow.finetuning._extra import needs_extra
from selfknow.finetuning.training.local import asking, open_local
from stats.core.correlation import Floats

with needs_extra():
    import torch

    from selfknow.solvers.local.prefixes import cache_argument


def answer_time_activations(
    name: str, prompts: Sequence[Sequence[str]], *, device: str | None = None
) -> Floats:
    """Each layer's output at the last token before the answer: groups by layers by width.

    Args:
        name: A Hub name or a model's folder.
        prompts: Groups of user messages. A group's activations are averaged.
        device: By default a GPU if there is one.
    """
    model, tokenizer = open_local(name, device)
    groups = [[asking(tokenizer, prompt) for prompt in each] for each in prompts]
    opening = _shared_opening([ids[:-1] for group in groups for ids in group])  # run only once

    body = model.base_model
    cache_name = cache_argument(body)  # of the output too

    def forward(ids: list[int], cache: Any) -> Any:
        tokens = torch.tensor([ids], device=model.device)
        return body(tokens, use_cache=True, output_hidden_states=True, **{cache_name: cache})

    def states(ids: list[int]) -> Floats:
        layers = forward(ids[len(opening) :], deepcopy(cache)).hidden_states[1:]
        return torch.stack([layer[0, -1] for layer in layers]).cpu().double().numpy()

    with torch.inference_mode():
        cache = forward(opening, None)[cache_name] if opening else None
        shown = track(groups, f"Reading {name}", console=Console(stderr=True, markup=False))
        return np.array([np.mean([states(ids) for ids in group], axis=0) for group in shown])


def _shared_opening(sequences: Sequence[list[int]]) -> list[int]:
    columns = zip(*sequences, strict=False)
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]
