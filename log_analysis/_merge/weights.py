"""Decide which models share weights, whichever source each came from.

Models whose weights are stated share them only if the statements agree. Any other model's base is
guessed from its provider string, or else from its name.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from log_analysis._merge.frames import distinct, keys, noted
from log_analysis.tables import MODELS, Tables, table
from protocol.identity import weights_of
from protocol.wording import listed

_HOW_TO_STATE = "weights: in a study, in a table of models, or with --metadata model_weights=NAME"


class _Model(NamedTuple):
    name: str
    stated: str = ""
    provider: str = ""

    @property
    def guess(self) -> str:
        return weights_of(self.provider or self.name)


def complete_models(tables: Tables) -> Tables:
    """One row per model with data. Models of one base get one spelling of their weights."""
    known = tables.models.set_index("model").to_dict("index")
    names = distinct(tables, "model")
    groups = _groups(_models(tables))
    shared = {model.name: _label(group) for group in groups for model in group}
    rows = ({**known.get(name, {}), "model": name, "weights": shared[name]} for name in names)
    with_data = [[model for model in group if model.name in names] for group in groups]
    completed = replace(tables, models=table(MODELS, rows))  # type: ignore[arg-type]
    return noted(completed, *_guessed(with_data), *_kept_apart(with_data))


def sharing_weights(tables: Tables, weights: str, provider_string: str) -> set[str]:
    """The models in the tables that share their base with one that is not in them."""
    outsider = _Model("", weights, provider_string)
    group = next(each for each in _groups([*_models(tables), outsider]) if outsider in each)
    return {model.name for model in group}.intersection(distinct(tables, "model"))


def _models(tables: Tables) -> list[_Model]:
    rows = keys(tables.models, ["model", "weights", "provider_string"])
    declared = {row[0]: _Model(*row) for row in rows}
    return sorted(({name: _Model(name) for name in distinct(tables, "model")} | declared).values())


def _groups(models: list[_Model]) -> list[list[_Model]]:
    """The models of each base. A guess may join a stated base, and never joins two."""
    groups: defaultdict[str, list[_Model]] = defaultdict(list)
    stating = [model for model in models if model.stated]
    for model in stating:
        groups[_spelling(model.stated)].append(model)
    # Later entries win: what a statement says counts for more than where its model is served.
    stated_base = {
        **{model.guess: _spelling(model.stated) for model in stating[::-1]},
        **{weights_of(model.stated): _spelling(model.stated) for model in stating[::-1]},
        **{spelling: spelling for spelling in groups},
    }
    for model in models:
        if not model.stated:
            groups[stated_base.get(model.guess, model.guess)].append(model)
    return list(groups.values())


def _spelling(stated: str) -> str:
    return re.sub(r"[\s._:-]+", "-", stated.casefold())


def _label(group: list[_Model]) -> str:
    first = group[0]
    alone = len(group) == 1 and not first.provider
    stated = (model.stated for model in group if model.stated)
    return min(stated, default=first.name if alone else first.guess)


def _guessed(groups: list[list[_Model]]) -> Iterator[str]:
    for group in groups:
        # `hf/local` serves whatever folder an argument names.
        routes = {
            model.name if model.guess == "local" else model.provider or model.name
            for model in group
        }
        bases = {weights_of(model.stated) for model in group if model.stated}
        unsure = any(not model.stated and model.guess not in bases for model in group)
        if len(routes) > 1 and unsure:
            yield (
                f"By their names, {listed(model.name for model in group)} share weights, and so "
                f"are not each other's donors. If they do not, state each one's {_HOW_TO_STATE}."
            )


def _kept_apart(groups: list[list[_Model]]) -> Iterator[str]:
    alike = defaultdict(list)
    for group in groups:
        if stating := next((model for model in group if model.stated), None):
            alike[weights_of(stating.stated)].append(stating.stated)
    for statements in alike.values():
        if len(statements) > 1:
            yield (
                f"The stated weights {listed(statements)} count as different, so their models are "
                "each other's donors. If they are one base, give them one name."
            )
