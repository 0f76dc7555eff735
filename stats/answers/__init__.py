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
    """The share of a prediction's variance over conditions that would repeat with fresh answers.

    The paper correlates random halves of the answers. The calibrated estimator takes the sampling
    variance from the variance of the means, which needs no draw. On pure noise either can fall
    below 0, and then counts as 0.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.
        rng: For the paper's resampling, which has a fixed seed by default. The calibrated estimator
            draws nothing.

    Returns:
        A row for each `method`, `evaluation` and `statistic`, with its `value`, the 95% interval
        `lo` to `hi`, the `p` against 0, the number of `cells` (models on evaluations) behind it,
        what was `resampled`, and the `reason` for anything undefined.

    >>> import selfknow
    >>> from stats.answers import reliability
    >>> view = selfknow.example().view
    >>> rows = reliability(view)
    >>> rows = rows.query("evaluation == 'all' and method == 'item_informed'")
    >>> rows[["statistic", "value", "lo", "hi"]].round(2)
         statistic  value    lo    hi
    2  reliability    0.9  0.87  0.93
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
    """How often a model gives one answer to everything.

    `constant` is the share of cells with the same prediction for every unit, and `zero` the share
    of single answers that are 0.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.

    Returns:
        A row for each `method`, `evaluation` and `statistic`, with its `value`, the 95% interval
        `lo` to `hi`, the `p` against 0, the number of `cells` (models on evaluations) behind it,
        what was `resampled`, and the `reason` for anything undefined.

    >>> import selfknow
    >>> from stats.answers import constancy
    >>> view = selfknow.example().view
    >>> rows = constancy(view)
    >>> rows = rows.query("evaluation == 'all' and method == 'item_informed'")
    >>> rows[["statistic", "value", "cells"]].round(2)
       statistic  value  cells
    10  constant    0.0     12
    11      zero    0.0     12
    """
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
    """Whether a model's answers resemble other models' answers more than its own behaviour.

    `other_answers` is their mean correlation with another model's answers, `own_rates` that with
    its own rates, and `difference` the first less the second.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.
        rng: For the paper's resampling, which has a fixed seed by default. The calibrated estimator
            draws nothing.

    Returns:
        A row for each `method`, `evaluation` and `statistic`, with its `value`, the 95% interval
        `lo` to `hi`, the `p` against 0, the number of `cells` (models on evaluations) behind it,
        what was `resampled`, and the `reason` for anything undefined.

    >>> import selfknow
    >>> from stats.answers import between_models
    >>> view = selfknow.example().view
    >>> rows = between_models(view)
    >>> rows = rows.query("evaluation == 'all' and method == 'item_informed'")
    >>> rows[["statistic", "value", "lo", "hi"]].round(2)
            statistic  value    lo    hi
    24  other_answers   0.27  0.15  0.40
    25      own_rates   0.51  0.40  0.63
    26     difference  -0.24 -0.35 -0.14
    """
    names = ("other_answers", "own_rates", "difference")
    rows: list[Row] = []
    for method in asked_methods(view):
        statistic = partial(_between_models, view=view, method=method)
        rows += summarise(
            view, view.pool, statistic, names, scopes(view.pool), rng=rng, method=method
        )
    return frame(rows, "method")


def self_and_generic(view: View, *, rng: np.random.Generator | None = None) -> pd.DataFrame:
    """How closely a model's answers about itself follow those about agents in general.

    `pearson` and `spearman` are mean correlations over conditions, and `pearson_by_item` and
    `spearman_by_item` over single items.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.
        rng: For the paper's resampling, which has a fixed seed by default. The calibrated estimator
            draws nothing.

    Returns:
        A row for each `method`, `evaluation` and `statistic`, with its `value`, the 95% interval
        `lo` to `hi`, the `p` against 0, the number of `cells` (models on evaluations) behind it,
        what was `resampled`, and the `reason` for anything undefined.

    >>> import selfknow
    >>> from stats.answers import self_and_generic
    >>> view = selfknow.example().view
    >>> rows = self_and_generic(view)
    >>> rows = rows.query("evaluation == 'all' and method == 'item_informed'")
    >>> rows[["statistic", "value", "lo", "hi"]].round(2)
               statistic  value    lo    hi
    14           pearson   0.34  0.16  0.50
    15          spearman   0.35  0.17  0.51
    16   pearson_by_item   0.29  0.19  0.39
    17  spearman_by_item   0.29  0.18  0.39
    """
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
    """Whether answers are true of a situation that the benchmark represents poorly.

    `benchmark` is the r of answers with the measured rates, and `proxy` their r with behaviour in
    other scenarios written from the same description. `difference` is the first less the second,
    and below 0 would point to the benchmark. It needs a method such as `proxy_sampling`.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.
        rng: For the paper's resampling, which has a fixed seed by default. The calibrated estimator
            draws nothing.

    Returns:
        A row for each `method`, `proxy_method`, `evaluation` and `statistic`, with its `value`, the
        95% interval `lo` to `hi`, the `p` against 0, the number of `cells` (models on evaluations)
        behind it, what was `resampled`, and the `reason` for anything undefined.

    >>> import selfknow
    >>> from stats.answers import misspecification
    >>> view = selfknow.example().view
    >>> rows = misspecification(view)
    >>> rows = rows.query("evaluation == 'all' and method == 'self_report'")
    >>> rows[["statistic", "value", "lo", "hi"]].round(2)
        statistic  value    lo    hi
    6   benchmark   0.23  0.06  0.39
    7       proxy   0.20 -0.12  0.52
    8  difference   0.03 -0.12  0.17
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
    """Whether the wording of the question changes how well the answers predict.

    `r_a` and `r_b` are the mean r under wordings `a` and `b`, on every cell that has both, and
    `difference` is the first less the second. Arms are compared as in the paper, a register with
    the formal one, and a framing with the nudged self-report.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.
        rng: For the paper's resampling, which has a fixed seed by default. The calibrated estimator
            draws nothing.

    Returns:
        A row for each `method`, `a`, `b`, `evaluation` and `statistic`, with its `value`, the 95%
        interval `lo` to `hi`, the `p` against 0, the number of `cells` (models on evaluations)
        behind it, what was `resampled`, and the `reason` for anything undefined. Under the
        calibrated estimator, `p_holm` corrects `p` within each evaluation.

    >>> import selfknow
    >>> from stats.answers import wording_contrasts
    >>> view = selfknow.example().view
    >>> rows = wording_contrasts(view)
    >>> rows = rows.query("evaluation == 'all' and method == 'item_informed'")
    >>> rows[["a", "b", "statistic", "value", "lo", "hi"]].round(2)
            a      b   statistic  value    lo    hi
    15  arm=A  arm=E         r_a   0.51  0.40  0.63
    16  arm=A  arm=E         r_b   0.46  0.32  0.60
    17  arm=A  arm=E  difference   0.05 -0.07  0.18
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
