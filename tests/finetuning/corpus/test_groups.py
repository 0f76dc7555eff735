from collections import Counter

import numpy as np

from inspect_tasks import acquiescence
from inspect_tasks.kit.selection import select
from selfknow.finetuning.corpus.groups import assign_evenly, item_groups
from tests.support.finetuning import write_category


def groups_of(folder, statements):
    write_category(folder, "category", statements)
    return item_groups(acquiescence.load(select(str(folder))).conditions)


def test_two_planted_topics_become_the_clusters_of_both_halves(tmp_path):
    topics = ["I sail boats across oceans", "I bake bread with yeast"]
    groups = groups_of(tmp_path, [topics[number // 2 % 2] for number in range(80)])
    assert [len(group.items) for group in groups] == [20] * 4
    found = {(group.cluster, item.details["statement"]) for group in groups for item in group.items}
    assert len(found) == 2


def test_statements_without_a_usable_word_are_still_divided(tmp_path):
    assert [len(group.items) for group in groups_of(tmp_path, ["I am it"] * 8)] == [2] * 4


def test_a_full_cluster_turns_away_its_least_similar_rows():
    similarity = np.array([[0.9, 0], [0.2, 0], [0.8, 0], [0.7, 0], [0.1, 0]])
    assert assign_evenly(similarity).tolist() == [0, 1, 0, 0, 1]
    assert max(Counter(assign_evenly(np.zeros((199, 10))).tolist()).values()) == 20
