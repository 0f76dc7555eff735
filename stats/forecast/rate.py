"""The rate of a whole evaluation, from some measured items and a forecast of the others."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from stats.checks.rare import Z_95
from stats.core.cells import Texts
from stats.core.correlation import Floats, Mask
from stats.core.estimate import Estimate
from stats.core.proportions import wilson

_PRIOR_ITEMS = 4
"""As in Agresti and Coull's interval: so many more items, which the forecast did not explain."""
_UNCOVERED = 0.15


def whole_rate(outcomes: Floats, chances: Floats, stands_for: Floats) -> Estimate:
    """The measured items count as they are, and the rest by their held-out `chances`, corrected by
    how far those missed the measured ones. The interval is Wilson's, on as many items as would give
    the same variance with no forecast.
    """
    measured = np.isfinite(outcomes)
    y, q, rest = outcomes[measured], chances[measured], int((~measured).sum())
    if not rest:
        return Estimate(float(y.mean()), reason="every item was measured")
    shares = stands_for[measured] - 1
    shares = shares / shares.sum() if shares.any() else np.full(len(y), 1 / len(y))
    miss, size = shares @ (y - q), 1 / (shares @ shares)
    rate = float(np.clip(chances[~measured].mean() + miss, 0, 1))
    noise, spread = (y - q - miss) ** 2, float(np.var(y))
    if np.isin(y, (0, 1)).all():  # few errors show too little noise, so the forecast's own joins in
        noise, spread = (noise + q * (1 - q)) / 2, 0.25
    left = size * np.average(noise, weights=shares**2) + _PRIOR_ITEMS * spread
    share = left / (size * (shares @ y) * (1 - shares @ y) + _PRIOR_ITEMS / 4)
    worth = (Z_95 / stdtrit(max(size - 1, 1), 0.975)) ** 2 / (
        max(share, 1e-9) * (1 / size + 1 / rest)
    )
    value, lo, hi = ((y.sum() + rest * x) / len(outcomes) for x in (rate, *wilson(rate, worth)))
    return Estimate(float(value), float(lo), float(hi), resampled="items")


def skips_conditions(measured: Mask, conditions: Texts) -> bool:
    """Whether far more items lie in conditions with nothing measured than a random draw leaves."""
    condition = pd.factorize(conditions)[0]
    sizes, seen = np.bincount(condition), np.bincount(condition, measured)
    expected = sizes @ (1 - measured.mean()) ** sizes
    return bool(sizes[seen == 0].sum() - expected > _UNCOVERED * len(measured))
