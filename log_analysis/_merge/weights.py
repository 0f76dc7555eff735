"""Decide which models share weights, whichever source each came from."""

from collections import defaultdict
from dataclasses import replace

from log_analysis._merge.frames import distinct, keys
from log_analysis.tables import MODELS, Tables, table
from protocol.identity import weights_of


def complete_models(tables: Tables) -> Tables:
    """One row per model with data. Models of one base get one spelling of their weights."""
    known = tables.models.set_index("model").to_dict("index")
    shared = _shared_weights(tables)
    rows = (
        {**known.get(name, {}), "model": name, "weights": shared[name]}
        for name in distinct(tables, "model")
    )
    return replace(tables, models=table(MODELS, rows))  # type: ignore[arg-type]


def sharing_weights(tables: Tables, weights: str, provider_string: str) -> set[str]:
    """The models in the tables that share their base with one that is not in them."""
    outsider = {"model": "", "weights": weights, "provider_string": provider_string}
    models = table(MODELS, [*tables.models.to_dict("records"), outsider])  # type: ignore[list-item]
    shared = _shared_weights(replace(tables, models=models))
    return {name for name in distinct(tables, "model") if shared[name] == shared[""]}


def _shared_weights(tables: Tables) -> dict[str, str]:
    declared = {
        row[0]: row[1:] for row in keys(tables.models, ["model", "weights", "provider_string"])
    }
    bases = _bases(declared)
    known = set().union(*bases.values())
    for name in distinct(tables, "model"):
        if not bases.get(name):
            bases[name] = {weights_of(name) if weights_of(name) in known else name}
    weights: dict[str, str] = {}
    for group in _linked(bases):
        spellings = (declared[name][0] for name in group if name in declared)
        label = min(filter(None, spellings), default=None) or min(bases[group[0]])
        weights |= dict.fromkeys(group, label)
    return weights


def _bases(declared: dict[str, tuple[str, ...]]) -> dict[str, set[str]]:
    """The names of each model's base: from its stated weights, and from its provider string."""
    served: defaultdict[str, set[str]] = defaultdict(set)
    for weights, provider in declared.values():
        if weights:
            served[provider].add(weights_of(weights))
    bases = {}
    for name, (weights, provider) in declared.items():
        # One string such as `hf/local` may serve several bases, which the user has told apart.
        told_apart = weights and len(served[provider]) > 1
        bases[name] = {
            weights_of(text) for text in (weights, "" if told_apart else provider) if text
        }
    return bases


def _linked(bases: dict[str, set[str]]) -> list[list[str]]:
    """Groups of models that a chain of shared base names joins."""
    groups: list[tuple[set[str], list[str]]] = []
    for name, own in sorted(bases.items()):
        if own:
            joined = [group for group in groups if group[0] & own]
            groups = [group for group in groups if not group[0] & own]
            members = [member for _, each in joined for member in each]
            groups.append((own.union(*(names for names, _ in joined)), [*members, name]))
    return [members for _, members in groups]
