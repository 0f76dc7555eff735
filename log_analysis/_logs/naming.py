"""One name for each model identity, and one identity for each name."""

from collections import defaultdict
from collections.abc import Iterable

from log_analysis._logs.digest import Subject


def name_models(subjects: Iterable[Subject]) -> tuple[dict[str, Subject], list[str]]:
    """By identity key, from subjects that come oldest first. The newest weights and tier hold."""
    merged: dict[str, Subject] = {}
    for subject in subjects:
        earlier = merged.get(subject.key, subject)
        stated = {
            "weights": subject.weights or earlier.weights,
            "tier": subject.tier or earlier.tier,
        }
        merged[subject.key] = subject.model_copy(update=stated)
    namesakes = defaultdict(list)
    for subject in merged.values():
        namesakes[subject.name].append(subject)
    notes = []
    for name, group in sorted(namesakes.items()):
        if len(group) > 1:
            names = _told_apart(group, taken=set(namesakes))
            merged |= {key: merged[key].model_copy(update={"name": names[key]}) for key in names}
            notes.append(
                f"{len(group)} different models are called {name}, so they appear as "
                f"{' and '.join(sorted(names.values()))}. To choose names, run with "
                "`--metadata model_label=NAME`."
            )
    return merged, notes


def _told_apart(group: list[Subject], taken: set[str]) -> dict[str, str]:
    routes = {
        each.key: f"{each.name} ({each.provider_string.rpartition('/')[0]})" for each in group
    }
    if len(set(routes.values()) - taken) == len(group):
        return routes
    return {each.key: f"{each.name} ({each.key[:8]})" for each in group}
