"""Split-half reliability, as the paper takes it of answers and of items."""

from collections.abc import Sequence

import numpy as np

from stats.core.correlation import Floats, mean, pearson

_SPLITS = 200


def split_half(groups: Sequence[Floats], *, rng: np.random.Generator) -> float:
    """The reliability of the groups' means: Spearman-Brown of the mean r between random halves.

    Each group needs two values. NaN if the halves never vary, or run exactly opposite.
    """
    halves = np.empty((2, _SPLITS, len(groups)))
    for at, values in enumerate(groups):
        shuffled = rng.permuted(np.tile(np.sort(values), (_SPLITS, 1)), axis=1)
        halves[..., at] = [half.mean(axis=1) for half in np.array_split(shuffled, 2, axis=1)]
    r = float(mean(pearson(halves[0], halves[1], constant=np.nan)))
    return 2 * r / (1 + r) if r > -1 else np.nan
