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
            squares += ((self._smoothers(train & ~fold, fold) @ rest.T - wanted) ** 2).sum(axis=2)
        best = squares.round(12).reshape(-1, len(labels)).argmin(axis=0)
        penalties, layers = np.divmod(best, len(self.grams))
        smoothers = self._smoothers(train, np.ones_like(train))
        chosen = zip(penalties, layers, labels[:, train], strict=True)
        deviations = np.array([smoothers[penalty, layer] @ row for penalty, layer, row in chosen])
        return Choice(layers, PENALTIES[penalties], deviations, squares.min(axis=0).T / train.sum())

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

    def _smoothers(self, train: Mask, asked: Mask) -> Floats:
        """By penalty and layer, the matrix from labels to predicted deviations from their mean.

        This is the dual form of ridge with an intercept, as conditions are far fewer than units.
        """
        centring = np.eye(train.sum()) - 1 / train.sum()
        within = self.grams[:, train][:, :, train]
        across = (self.grams[:, asked][:, :, train] - within.mean(axis=1, keepdims=True)) @ centring
        values, vectors = np.linalg.eigh(centring @ within @ centring)
        scaled = across @ vectors / (values[:, None, :] + PENALTIES[:, None, None, None])
        return np.asarray(scaled @ vectors.transpose(0, 2, 1))
