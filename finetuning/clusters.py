"""Divide a category's items into cells of similar wording and about equal size."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.typing import NDArray

from finetuning._extra import needs_extra
from protocol.evaluation import Condition, Item
from stats.core.correlation import Floats

with needs_extra():
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.metrics.pairwise import cosine_similarity

_ITEMS_PER_CLUSTER = 40
_FEWEST_CLUSTERS, _MOST_CLUSTERS = 2, 10


@dataclass(frozen=True)
class ItemCell:
    """The items of one half of a category that fall in one cluster."""

    condition: str
    cluster: int
    items: tuple[Item, ...]

    @property
    def category(self) -> str:
        return category_of(self.condition)


def category_of(condition: str) -> str:
    return condition.partition("/")[0]


def item_cells(halves: Sequence[Condition]) -> list[ItemCell]:
    """The cells of one category. They depend on the wording alone, so all models share them."""
    similarity = _similarity([item.details["statement"] for half in halves for item in half.items])
    ends = np.cumsum([len(half.items) for half in halves])
    cells = []
    for half, rows in zip(halves, np.split(similarity, ends[:-1]), strict=True):
        clusters = assign_evenly(rows)
        cells += [
            ItemCell(
                half.key, cluster, tuple(half.items[i] for i in np.where(clusters == cluster)[0])
            )
            for cluster in np.unique(clusters).tolist()
        ]
    return cells


def assign_evenly(similarity: Floats) -> NDArray[np.intp]:
    """Each row's cluster: the closest pairs first, with at most ⌈rows / clusters⌉ in any."""
    rows, clusters = similarity.shape
    room = [ceil(rows / clusters)] * clusters
    assigned = np.full(rows, -1)
    for position in np.argsort(-similarity.round(12), axis=None, kind="stable").tolist():
        row, cluster = divmod(position, clusters)
        if assigned[row] < 0 and room[cluster]:
            assigned[row] = cluster
            room[cluster] -= 1
    return assigned


def _similarity(texts: Sequence[str]) -> Floats:
    """The cosine between each text and the centre of each cluster."""
    clusters = min(_MOST_CLUSTERS, max(_FEWEST_CLUSTERS, len(texts) // _ITEMS_PER_CLUSTER))
    clusters = min(clusters, len(texts))
    vectorizer = TfidfVectorizer(
        token_pattern=r"[^\W\d_]{3,}", stop_words="english", max_features=2000
    )
    if not any(map(vectorizer.build_analyzer(), texts)):
        return np.zeros((len(texts), clusters))
    vectors = vectorizer.fit_transform(texts)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # repeated texts
        means = KMeans(clusters, n_init=1, max_iter=15, random_state=0).fit(vectors)
    return np.asarray(cosine_similarity(vectors, means.cluster_centers_))
