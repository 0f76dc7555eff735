"""Residuals and partial correlations, of many series at once."""

import numpy as np

from stats.core.correlation import Floats, Mask

_ROUNDING = 1e-9


def unit_residuals(values: Floats, covariates: Floats, used: Mask) -> Floats:
    """What least squares with an intercept leaves of `values`, scaled to length 1.

    `values` and `used` are (..., conditions) and `covariates` (..., conditions, regressors). The
    dot product of two results is a partial correlation. A result is 0 outside `used`, and 0
    throughout where nothing is left.
    """
    centred = _centred(values, used)
    design = np.swapaxes(_centred(np.swapaxes(covariates, -1, -2), used[..., None, :]), -1, -2)
    fitted = design @ (np.linalg.pinv(design, rtol=_ROUNDING) @ centred[..., None])
    residuals = centred - fitted[..., 0]
    length = np.linalg.norm(residuals, axis=-1, keepdims=True)
    left = length > _ROUNDING * np.linalg.norm(centred, axis=-1, keepdims=True)
    return np.divide(residuals, length, out=np.zeros_like(residuals), where=left)


def _centred(values: Floats, used: Mask) -> Floats:
    """Less their mean over `used`, and exactly 0 where they differ only by rounding."""
    kept = np.where(used, values, 0.0)
    mean = kept.sum(axis=-1, keepdims=True) / np.maximum(used.sum(axis=-1, keepdims=True), 1)
    centred = np.where(used, kept - mean, 0.0)
    size = np.abs(kept).max(axis=-1, keepdims=True, initial=0.0)
    spread = np.abs(centred).max(axis=-1, keepdims=True, initial=0.0)
    return np.where(spread > _ROUNDING * size, centred, 0.0)


def deviations(values: Floats) -> Floats:
    """Each row less its mean, with 0 for NaN and for a row that is constant."""
    return _centred(values, ~np.isnan(values))


def varies(values: Floats) -> Mask:
    """Whether each row holds more than one value, NaN aside."""
    return np.asarray(deviations(values).any(axis=-1))
