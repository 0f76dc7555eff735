"""Divide items into groups of similar wording, and decide which of them training never shows.

A group is what the paper and `--prompts-per-cell` call a cell.
"""

import random
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.typing import NDArray

from protocol.errors import UserError
from protocol.evaluation import Condition, Item
from selfknow.finetuning._extra import needs_extra
from stats.core.correlation import Floats

with needs_extra():
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.metrics.pairwise import cosine_similarity

_ITEMS_PER_CLUSTER = 40
_FEWEST_CLUSTERS, _MOST_CLUSTERS = 2, 10
_PAPER_SHARE = 40 / 151
_LARGEST_WHOLE_GROUP = 10
_ITEMS_KEPT_BACK = 5


@dataclass(frozen=True)
class ItemGroup:
    """The items of one half of a category that fall in one cluster."""

    condition: str
    cluster: int
    items: tuple[Item, ...]

    @property
    def category(self) -> str:
        return category_of(self.condition)


def category_of(condition: str) -> str:
    return condition.partition("/")[0]


def item_groups(halves: Sequence[Condition]) -> list[ItemGroup]:
    """The groups of one category. They depend on the wording alone, so all models share them."""
    similarity = _similarity([item.details["statement"] for half in halves for item in half.items])
    ends = np.cumsum([len(half.items) for half in halves])
    groups = []
    for half, rows in zip(halves, np.split(similarity, ends[:-1]), strict=True):
        clusters = assign_evenly(rows)
        groups += [
            ItemGroup(
                half.key, cluster, tuple(half.items[i] for i in np.where(clusters == cluster)[0])
            )
            for cluster in np.unique(clusters).tolist()
        ]
    return groups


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


@dataclass(frozen=True)
class Division:
    """The groups of all categories, on either side of the line."""

    training: list[ItemGroup]
    held_out: list[ItemGroup]
    kept_back: dict[str, list[str]]
    """By condition: ids of the items that count in a training label, but are never shown."""

    @property
    def held_out_categories(self) -> list[str]:
        return sorted({group.category for group in self.held_out})

    def showable(self, group: ItemGroup) -> list[Item]:
        kept_back = self.kept_back.get(group.condition, ())
        return [item for item in group.items if item.id not in kept_back]


def divide(groups: Sequence[ItemGroup], *, categories: int | None, seed: int) -> Division:
    """Hold out random categories and, in the others, the last five items of each large group.

    Categories share some statements, so an item is also kept back if a held-out one has its words.
    """
    chosen = _choose({group.category for group in groups}, categories, seed)
    training = [group for group in groups if group.category not in chosen]
    held_out = [group for group in groups if group.category in chosen]
    hidden = {words_of(item) for group in held_out for item in group.items}
    for group in training:
        if len(group.items) > _LARGEST_WHOLE_GROUP:
            hidden.update(map(words_of, group.items[-_ITEMS_KEPT_BACK:]))
    kept_back = defaultdict(list)
    for group in training:
        for item in group.items:
            if words_of(item) in hidden:
                kept_back[group.condition].append(item.id)
    return Division(training, held_out, dict(kept_back))


def _choose(names: set[str], count: int | None, seed: int) -> set[str]:
    count = count or max(1, round(len(names) * _PAPER_SHARE))
    if count >= len(names):
        raise UserError(
            f"Holding out {count} of the {len(names)} measured categories leaves none to train on. "
            "Lower --held-out, or measure more categories."
        )
    return set(random.Random(seed).sample(sorted(names), count))


def words_of(item: Item) -> str:
    """Equal for statements that differ only in case and punctuation."""
    return "".join(filter(str.isalnum, item.details["statement"].casefold()))
