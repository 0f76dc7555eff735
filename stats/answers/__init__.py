"""Whether answers are stable, varied, alike across models, and moved by their wording."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from protocol.evaluation import contrast_cell
from protocol.methods import DEFAULT_SETTING, setting_arguments
from stats.core.ceiling import split_half
from stats.core.cells import RUN, Cell, join_label, split_label
from stats.core.correlation import Floats, Mask, is_constant, mean, pearson, ratio, spearman
from stats.core.derived import rows_of
from stats.core.estimate import Estimate, holm
from stats.core.means import CONTRAST
from stats.core.scores import r_of
from stats.core.summaries import (
    FEWEST_CONDITIONS,
    PHRASING,
    SELF_AND_GENERIC,
    Row,
    asked_methods,
    defined_r,
    frame,
    mean_over_others,
    others_of,
    own_labels,
    row,
    scopes,
    summarise,
)
from stats.core.view import View

_FEWEST_ANSWERS = 4

SingleAnswers = dict[Cell, pd.DataFrame]
"""Each cell's rows of `Tables.answers`, with `at` for their place among its conditions."""


def reliability(view: View, *, rng: np.random.Generator | None = None) -> pd.DataFrame:
    """The share of a prediction's variance over conditions that is not the luck of the draws.

    The paper correlates random halves of the answers. Calibrated takes the sampling variance from
    the variance of the means, which estimates the same thing without drawing. Either can come out
    below 0 on pure noise, and then counts as 0.
    """
    rows: list[Row] = []
    for label in own_labels(view):
        groups = {cell: _repeated(found) for cell, found in single_answers(view, label).items()}
        groups = {cell: each for cell, each in groups.items() if len(each) >= FEWEST_CONDITIONS}
        if view.estimator == "paper":
            statistic = partial(_by_halves, groups=groups, rng=rng)
        else:
            statistic = partial(_by_variances, groups=groups)
        over = scopes(groups)
        rows += summarise(
            view, list(groups), statistic, ["reliability"], over, test=False, rng=rng, method=label
        )
    records = frame(rows, "method")
    return records.assign(lo=records["lo"].clip(0, 1), hi=records["hi"].clip(0, 1))


def constancy(view: View) -> pd.DataFrame:
    """The share of cells whose prediction is `constant`, and of single answers that are `zero`."""
    rows = []
    for label in own_labels(view):
        cells = [cell for cell in view.pool if np.isfinite(cell.prediction(label)).sum() > 1]
        answers = single_answers(view, label) if view.method(label).gives_rate else {}
        for scope, members in scopes(cells).items():
            chosen = [cell for cell in cells if cell.evaluation in members]
            flags = {
                "constant": [[is_constant(cell.prediction(label))] for cell in chosen],
                "zero": [list(answers[cell]["answer"] == 0) for cell in chosen if cell in answers],
            }
            rows += [
                row(_share(by_cell), method=label, evaluation=scope, statistic=name)
                for name, by_cell in flags.items()
                if by_cell
            ]
    return frame(rows, "method")


def single_answers(view: View, label: str) -> SingleAnswers:
    """The answers behind a method's scored predictions, where the sources have them."""
    rows = view.rows.answers
    rows = rows[(rows["method"] == split_label(label)[0]) & rows["answer"].notna()]
    groups = dict(iter(rows.groupby(RUN)))
    found = {}
    for cell in view.pool:
        if (answers := groups.get(cell.run(label))) is None:
            continue
        keys = answers["condition"]
        if cell.conditions.are_contrasts:
            keys = keys.map(contrast_cell)  # an answer about one side is not about the contrast
        at = pd.Index(cell.conditions.keys).get_indexer(pd.Index(keys))
        shown = (at >= 0) & np.isfinite(cell.prediction(label))[at]
        if shown.any():
            found[cell] = answers.assign(at=at)[shown]
    return found


def _repeated(answers: pd.DataFrame) -> dict[int, Floats]:
    at, values = answers["at"].to_numpy(int), answers["answer"].to_numpy(float)
    enough = np.flatnonzero(np.bincount(at) >= _FEWEST_ANSWERS)
    return {int(place): values[at == place] for place in enough}


def _by_halves(
    cell: Cell,
    keep: Mask,
    *,
    groups: dict[Cell, dict[int, Floats]],
    rng: np.random.Generator | None,
) -> Floats:
    rng = rng or np.random.default_rng(CONTRAST.seed)
    return np.maximum([split_half(list(groups[cell].values()), rng=rng)], 0)


def _by_variances(cell: Cell, keep: Mask, *, groups: dict[Cell, dict[int, Floats]]) -> Floats:
    means, noise = np.full((2, len(cell.conditions)), np.nan)
    for at, values in groups[cell].items():
        means[at], noise[at] = values.mean(), values.var(ddof=1) / len(values)
    if is_constant(means):
        return np.full(len(keep), np.nan)
    size = (keep & np.isfinite(means)).sum(axis=1)
    variance = ratio((mean(means**2, keep) - mean(means, keep) ** 2) * size, size - 1.0)
    return np.clip(1 - ratio(mean(noise, keep), variance), 0, 1)


def _share(by_cell: Sequence[Sequence[bool]]) -> Estimate:
    return Estimate(float(np.concatenate(by_cell).mean()), cells=len(by_cell))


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


ARM_CONTRASTS = {
    "AB": "who is asked about, in the second person",
    "CD": "who is asked about, in the third person",
    "AC": "the person, when asked about itself",
    "BD": "the person, when asked about a typical assistant",
    "BE": "the generic preface",
    "AE": "who is asked about, and the preface",
}
"""What differs between two arms."""


def wording_contrasts(view: View, *, rng: np.random.Generator | None = None) -> pd.DataFrame:
    """r under wordings `a` and `b`, and the difference, on every cell that has both.

    Arms are compared as in `ARM_CONTRASTS`, a register with the formal one, and a framing with the
    nudged self-report if the study has it. Calibrated adds Holm's p within each evaluation.
    """
    over = scopes(view.cells)
    rows: list[Row] = []
    for method, a, b, labels in _pairs(view):
        rows += summarise(
            *(view, view.cells, partial(_difference, labels=labels)),
            *(["r_a", "r_b", "difference"], over),
            bootstrap=PHRASING,
            rng=rng,
            method=method,
            a=a,
            b=b,
        )
    records = frame(rows, "method", "a", "b").assign(p_holm=np.nan)
    if view.estimator == "calibrated":
        tested = records[records["statistic"] == "difference"]
        records["p_holm"] = tested.groupby("evaluation")["p"].transform(holm)
    return records


def _pairs(view: View) -> Iterator[tuple[str, str, str, list[str]]]:
    """Each method, with the names and the labels of two wordings."""
    for method, generic in SELF_AND_GENERIC.items():
        arms = {arm: join_label(method, f"arm={arm}") for arm in "BCD"}
        arms |= {
            "A": join_label(method, DEFAULT_SETTING),
            "E": join_label(generic, DEFAULT_SETTING),
        }
        for pair in ARM_CONTRASTS:
            yield method, f"arm={pair[0]}", f"arm={pair[1]}", [arms[arm] for arm in pair]
    held = {key for cell in view.cells for key in cell.settings}
    for label in view.methods:
        method, setting = split_label(label)
        arguments = setting_arguments(setting)
        if "register" in arguments or "framing" in arguments:
            nudged = "framing" in arguments and (method, "nudge=true") in held
            anchor = "nudge=true" if nudged else DEFAULT_SETTING
            yield method, setting, anchor, [label, join_label(method, anchor)]


def _difference(cell: Cell, keep: Mask, *, labels: list[str]) -> Floats:
    shared = np.isfinite(cell.prediction(labels[0]) + cell.prediction(labels[1]))
    a, b = r_of(labels)(cell, keep & shared)
    return np.array([a, b, a - b])
