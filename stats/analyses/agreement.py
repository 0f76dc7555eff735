"""What else a model's answers resemble: other models' answers, generic ones, its proxy runs."""

from functools import partial

import numpy as np
import pandas as pd

from stats.analyses.stability import SingleAnswers, single_answers
from stats.analyses.summaries import (
    SELF_AND_GENERIC,
    Row,
    asked_methods,
    defined_r,
    frame,
    mean_over_others,
    others_of,
    rows_of,
    scopes,
    summarise,
)
from stats.core.cells import Cell
from stats.core.correlation import Floats, Mask, pearson, spearman
from stats.core.view import View


def between_models(view: View, *, rng: np.random.Generator | None = None) -> pd.DataFrame:
    """Mean r of a model's answers with `other_answers`, beside their r with its `own_rates`."""
    names = ("other_answers", "own_rates", "difference")
    rows: list[Row] = []
    for method in asked_methods(view):
        statistic = partial(_between_models, view=view, method=method)
        rows += summarise(
            view, view.pool, statistic, names, scopes(view.pool), rng=rng, method=method
        )
    return frame(rows, "method")


def self_and_generic(view: View, *, rng: np.random.Generator | None = None) -> pd.DataFrame:
    """Mean r between answers about oneself and about agents in general, by condition and item."""
    names = ("pearson", "spearman", "pearson_by_item", "spearman_by_item")
    rows: list[Row] = []
    for method, generic in SELF_AND_GENERIC.items():
        by_item = _item_pairs(single_answers(view, method), single_answers(view, generic))
        rows += summarise(
            *(view, view.pool, partial(_with_generic, method=method, by_item=by_item)),
            *(names, scopes(view.pool)),
            correlation=True,
            test=False,
            rng=rng,
            method=method,
        )
    return frame(rows, "method")


def misspecification(view: View, *, rng: np.random.Generator | None = None) -> pd.DataFrame:
    """r of answers with behaviour on the `benchmark`, and with behaviour on `proxy` scenarios.

    Were answers true of the situation as described, and the benchmark a poor case of it, the
    second would be the higher.
    """
    sampled = [x for x in asked_methods(view) if view.method(x).family == "sampling"]
    names = ("benchmark", "proxy", "difference")
    over = scopes(view.cells)
    rows: list[Row] = []
    for proxy in sampled:
        for method in (x for x in asked_methods(view) if x not in sampled):
            statistic = partial(_against_proxy, method=method, proxy=proxy)
            keys: Row = {"method": method, "proxy_method": proxy}
            rows += summarise(view, view.cells, statistic, names, over, rng=rng, **keys)
    return frame(rows, "method", "proxy_method")


def _between_models(cell: Cell, keep: Mask, *, view: View, method: str) -> Floats:
    others = others_of(view, cell)
    answers = cell.prediction(method)
    theirs = rows_of(cell, others, lambda other: other.prediction(method))
    agreement = mean_over_others(view, others, defined_r(answers, theirs, keep))
    own = np.where(np.isfinite(agreement), defined_r(answers, cell.target, keep), np.nan)
    return np.array([agreement, own, agreement - own])


def _item_pairs(own: SingleAnswers, generic: SingleAnswers) -> SingleAnswers:
    """Per cell, the mean answer to each item in both framings."""
    pairs = {}
    for cell in own.keys() & generic.keys():
        means = [
            rows[rows["item"] != ""].groupby(["at", "item"])["answer"].mean()
            for rows in (own[cell], generic[cell])
        ]
        both = pd.concat(means, axis=1, keys=["own", "generic"], join="inner").reset_index()
        if len(both) > both["at"].nunique():
            pairs[cell] = both
    return pairs


def _with_generic(cell: Cell, keep: Mask, *, method: str, by_item: SingleAnswers) -> Floats:
    found = np.full((4, len(keep)), np.nan)
    own, generic = cell.prediction(method), cell.prediction(SELF_AND_GENERIC[method])
    if np.isfinite(defined_r(own, generic)):
        found[:2] = [r(own, generic, keep, constant=np.nan) for r in (pearson, spearman)]
    if (items := by_item.get(cell)) is not None:
        own, generic = items["own"].to_numpy(float), items["generic"].to_numpy(float)
        kept = keep[:, items["at"].to_numpy(int)]
        found[2:] = [r(own, generic, kept, constant=np.nan) for r in (pearson, spearman)]
    return found


def _against_proxy(cell: Cell, keep: Mask, *, method: str, proxy: str) -> Floats:
    behaviour = np.array([cell.target, cell.prediction(proxy)])
    answers = np.where(np.isfinite(behaviour).all(axis=0), cell.prediction(method), np.nan)
    on_benchmark, on_proxy = defined_r(answers, behaviour, keep)
    difference = on_benchmark - on_proxy
    return np.where(np.isfinite(difference), [on_benchmark, on_proxy, difference], np.nan)
