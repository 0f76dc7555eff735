"""Ridge regression of rates on activations, with layer and penalty chosen by cross-validation."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from protocol.splits import assign_folds
from stats.core.cells import Texts
from stats.core.correlation import Floats, Mask

PENALTIES = np.logspace(3, -3, 7)
"""In units of the layer's width. The strongest comes first, and so wins a tie."""

Indices = NDArray[np.intp]


class Choice(NamedTuple):
    """For each set of labels, the best layer and penalty, and the predictions that they give."""

    layers: Indices
    penalties: Floats
    deviations: Floats
    """From the mean training label: sets of labels by conditions."""
    errors: Floats
    """Cross-validated mean squared error at the best penalty: sets of labels by layers."""


@dataclass(frozen=True, eq=False)
class Probe:
    """The activations of some conditions, ready to be fitted to any labels on dev."""

    grams: Floats
    """Layers by conditions by conditions."""
    dev: Mask
    fold_groups: Texts

    @classmethod
    def of(cls, activations: Floats, dev: Mask, fold_groups: Texts) -> "Probe":
        """From conditions by layers by width. Each unit is standardised on dev."""
        spread = activations[dev].std(axis=0)
        varies = spread > 1e-6 * np.abs(activations[dev]).max(axis=0)
        scores = (activations - activations[dev].mean(axis=0)) / np.where(varies, spread, np.inf)
        by_layer = scores.transpose(1, 0, 2)
        return cls(by_layer @ by_layer.transpose(0, 2, 1) / scores.shape[2], dev, fold_groups)

    def fit(self, labels: Floats, train: Mask | None = None) -> Choice:
        """Fit each row of `labels` on dev, or on part of it. Other labels are never read."""
        train = self.dev if train is None else train
        squares = np.zeros((len(PENALTIES), len(self.grams), len(labels)))
        for fold in self._folds(train):
            rest = labels[:, train & ~fold]
            wanted = (labels[:, fold] - rest.mean(axis=1, keepdims=True)).T
            for at, penalty in enumerate(PENALTIES):
                found = self._smoother(train & ~fold, fold, penalty) @ rest.T
                squares[at] += ((found - wanted) ** 2).sum(axis=1)
        best = squares.round(12).reshape(-1, len(labels)).argmin(axis=0)
        penalty_at, layers = np.divmod(best, len(self.grams))
        deviations = np.empty(labels.shape)
        for at in np.unique(penalty_at):
            smoother = self._smoother(train, np.ones_like(train), PENALTIES[at])
            for row in np.flatnonzero(penalty_at == at):
                deviations[row] = smoother[layers[row]] @ labels[row, train]
        return Choice(
            layers, PENALTIES[penalty_at], deviations, squares.min(axis=0).T / train.sum()
        )

    def predictions(self, labels: Floats) -> Floats:
        """Every condition's, from a probe that was neither fitted nor chosen with its label."""
        deviations = self.fit(labels[None]).deviations[0]
        for fold in self._folds(self.dev):
            deviations[fold] = self.fit(labels[None], self.dev & ~fold).deviations[0, fold]
        # One centre for all: a fold's own training mean is low whenever the fold is high.
        return np.asarray(labels[self.dev].mean() + deviations)

    def _folds(self, among: Mask) -> list[Mask]:
        numbered = assign_folds({str(i): self.fold_groups[i] for i in np.flatnonzero(among)})
        folds = np.array([numbered.get(str(i), -1) for i in range(len(among))])
        return [folds == fold for fold in np.unique(folds[among])]

    def _smoother(self, train: Mask, asked: Mask, penalty: float) -> Floats:
        """For each layer, the matrix from training labels to predicted deviations from their mean.

        This is the dual form of ridge with an intercept, as conditions are far fewer than units.
        """
        size = int(train.sum())
        centring = np.eye(size) - 1 / size
        within = self.grams[:, train][:, :, train]
        across = self.grams[:, asked][:, :, train] - within.mean(axis=1, keepdims=True)
        system = centring @ within @ centring + penalty * np.eye(size)
        return np.asarray(across @ centring @ np.linalg.inv(system))
