"""One model of a subject's outcomes, from its peers'. It forecasts, and chooses an audit's items.

With x the logit of the donors' smoothed mean, and d each donor's departure from that mean:

    logit q = x + b0 + b1 x + sum(c d)

The last terms find the donors that the subject resembles. A ridge holds every term near 0.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, log_expit, logit

from stats.core.correlation import Floats, Mask, mean

_RIDGE_OF_LEVEL, _RIDGE_OF_SLOPE = 0.3, 3.0
_DONORS_PER_RIDGE = 5
_RIDGE_OF_ANSWERS = 2.0
_FOLDS = 10
_MOST_STEPS = 50


@dataclass(frozen=True)
class Design:
    """The terms of the model, for every item."""

    offset: Floats
    terms: Floats
    """Items by terms."""
    ridge: Floats

    @classmethod
    def of(cls, donors: Floats) -> Self:
        """From outcomes as donors by items, with NaN for gaps. There may be no donor."""
        size = np.isfinite(donors).sum(axis=0)
        # Less each donor's level, so that an item does not look easy for lack of the weak ones.
        levels = np.nan_to_num(mean(donors - mean(donors.T)))
        common = mean(donors.T - levels).clip(0, 1)
        x = logit((np.nan_to_num(common) * size + 0.5) / (size + 1))
        x = np.where((size > 0) | ~size.any(), x, np.nan_to_num(mean(x[size > 0])))
        departures = np.where(np.isnan(donors), levels[:, None], donors - common)
        ridge = np.full(len(donors), len(donors) / _DONORS_PER_RIDGE)
        terms = np.column_stack([np.ones_like(x), x, departures.T])
        return cls(x, terms, np.r_[_RIDGE_OF_LEVEL, _RIDGE_OF_SLOPE, ridge])

    def with_answers(self, answers: Floats) -> "Design":
        """With one more term, for the subject's own answers in standard units."""
        centred = np.nan_to_num(answers - mean(answers))
        term = centred / (float(np.nanstd(answers)) or 1)
        return Design(
            self.offset, np.column_stack([self.terms, term]), np.r_[self.ridge, _RIDGE_OF_ANSWERS]
        )

    def fitted(self, outcomes: Floats) -> Floats:
        """Every item's chance, from the outcomes that are not NaN. They may be graded."""
        return np.asarray(
            expit(self.offset + self.terms @ self._fit(outcomes, np.isfinite(outcomes)))
        )

    def held_out(self, outcomes: Floats) -> Floats:
        """As `fitted`, but each measured item gets its chance from a fit that never saw it."""
        measured = np.flatnonzero(np.isfinite(outcomes))
        found, whole = self.fitted(outcomes), self._fit(outcomes, np.isfinite(outcomes))
        for fold in np.array_split(np.random.default_rng(0).permutation(measured), _FOLDS):
            used = np.isfinite(outcomes)
            used[fold] = False
            found[fold] = expit(
                self.offset[fold] + self.terms[fold] @ self._fit(outcomes, used, whole)
            )
        return found

    def _fit(self, outcomes: Floats, used: Mask, start: Floats | None = None) -> Floats:
        """Newton's method, with steps halved until they gain, as a whole step can diverge."""
        offset, terms, y = self.offset[used], self.terms[used], outcomes[used]

        def loss(b: Floats) -> float:
            z = offset + terms @ b
            return float(self.ridge @ b**2 / 2 - y @ log_expit(z) - (1 - y) @ log_expit(-z))

        b = np.zeros(len(self.ridge)) if start is None else start
        for _ in range(_MOST_STEPS):
            q = expit(offset + terms @ b)
            curvature = (terms.T * q * (1 - q)) @ terms + np.diag(self.ridge)
            step, before = np.linalg.solve(curvature, terms.T @ (y - q) - self.ridge * b), loss(b)
            while loss(b + step) > before and np.abs(step).max() > 1e-9:
                step /= 2
            b = b + step
            if np.abs(step).max() < 1e-5:
                break
        return b
