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
    centred = deviations(np.where(used, values, np.nan))
    design = deviations(np.where(used[..., None], covariates, np.nan).mT).mT
    fitted = design @ (np.linalg.pinv(design, rtol=_ROUNDING) @ centred[..., None])
    residuals = centred - fitted[..., 0]
    length = np.linalg.norm(residuals, axis=-1, keepdims=True)
    left = length > _ROUNDING * np.linalg.norm(centred, axis=-1, keepdims=True)
    return np.asarray(np.divide(residuals, length, out=np.zeros_like(residuals), where=left))


def deviations(values: Floats) -> Floats:
    """Each row less its mean, with 0 for NaN and for a row that is constant."""
    present = np.isfinite(values) & varies(values)[..., None]
    kept = np.where(present, values, 0.0)
    mean = kept.sum(axis=-1, keepdims=True) / np.maximum(present.sum(axis=-1, keepdims=True), 1)
    return np.where(present, kept - mean, 0.0)


def varies(values: Floats) -> Mask:
    """Whether each row's values differ by more than rounding, NaN aside."""
    highest, lowest = np.fmax.reduce(values, axis=-1), np.fmin.reduce(values, axis=-1)
    return np.asarray(highest - lowest > _ROUNDING * np.abs(highest))
