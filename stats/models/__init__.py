"""Self-prediction by tier, reasoning and capability, on the cells that pass the filter."""

from collections.abc import Collection, Sequence
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import pearsonr

from stats.core.cells import Cell
from stats.core.correlation import Floats, Mask, is_constant
from stats.core.estimate import Estimate, claim_tier
from stats.core.groups import mean_over_models
from stats.core.means import Statistic, mean_over_cells
from stats.core.scores import cell_scores, r_of
from stats.core.settings import TUNING_TIER
from stats.core.summaries import Row, asked_methods, frame, pooled_scopes, row, summarise
from stats.core.view import View
from stats.core.wording import REASONING_SUFFIX, reasoning_setting
from stats.models.two_runs import changes, checkpoints
from stats.specificity import partial_of
from stats.transfer import own_and_others

__all__ = [
    "capability_points",
    "capability_trend",
    "changes",
    "checkpoints",
    "reasoning_delta",
    "tier_differences",
    "tier_profiles",
    "tier_transfer",
]

_PROFILE = ("self_report", "item_informed", "item_generic", "others_behavior_mean")


def tier_differences(view: View, *, rng: np.random.Generator | None = None) -> pd.DataFrame:
    """Whether the models of one tier are predicted better than those of another.

    A tier is a label that you give to models, such as `small` or `frontier`. `r_a` and `r_b` are
    the mean r of the models in tiers `a` and `b`, and `difference` is the first less the second.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.
        rng: For the paper's resampling, which has a fixed seed by default. The calibrated estimator
            draws nothing.

    Returns:
        A row for each `method`, `a`, `b`, `evaluation` and `statistic`, with its `value`, the 95%
        interval `lo` to `hi`, the `p` against 0, the number of `cells` (models on evaluations)
        behind it, what was `resampled`, and the `reason` for anything undefined. `claim_tier` is
        the paper's letter for where a difference's interval lies.

    >>> import selfknow
    >>> from stats.models import tier_differences
    >>> view = selfknow.example().view
    >>> rows = tier_differences(view)
    >>> rows = rows.query("evaluation == 'all' and method == 'item_informed'")
    >>> rows[["a", "b", "statistic", "value", "lo", "hi"]].round(2)
           a      b   statistic  value    lo    hi
    6  large  small         r_a   0.56  0.41  0.71
    7  large  small         r_b   0.47  0.32  0.62
    8  large  small  difference   0.09 -0.11  0.29
    """
    rows: list[Row] = []
    for a, b in combinations(sorted({cell.tier for cell in view.kept} - {""}), 2):
        for method in view.methods:
            mean_r = partial(mean_over_models, statistic=r_of([method]), estimator=view.estimator)
            for scope, members in pooled_scopes(view.kept, "core four").items():
                first, second = (
                    [c for c in view.kept if c.tier == tier and c.evaluation in members]
                    for tier in (a, b)
                )
                difference = mean_r(first, less=second, rng=rng)
                if difference.cells:
                    found = {"r_a": mean_r(first), "r_b": mean_r(second), "difference": difference}
                    keys = {"method": method, "a": a, "b": b, "evaluation": scope}
                    rows += [row(each, **keys, statistic=name) for name, each in found.items()]
    records = frame(rows, "method", "a", "b")
    ladder = pd.Series(map(claim_tier, records["lo"], records["hi"]), dtype=object)
    return records.assign(claim_tier=ladder.where(records["statistic"] == "difference"))


def tier_profiles(view: View, *, rng: np.random.Generator | None = None) -> pd.DataFrame:
    """The paper's Table 22: a profile of each tier and reasoning setting.

    A statistic that is named after a method is its mean r. Three more are signs that
    `item_informed` answers are about the model itself: `self_less_generic`, its lead over
    `item_generic`; `transfer`, as in `stats.transfer.advantage`; and `partial_r`.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.
        rng: For the paper's resampling, which has a fixed seed by default. The calibrated estimator
            draws nothing.

    Returns:
        A row for each `group`, `evaluation` and `statistic`, with its `value`, the 95% interval
        `lo` to `hi`, the `p` against 0, the number of `cells` (models on evaluations) behind it,
        what was `resampled`, and the `reason` for anything undefined.

    >>> import selfknow
    >>> from stats.models import tier_profiles
    >>> view = selfknow.example().view
    >>> rows = tier_profiles(view)
    >>> rows = rows.query("statistic == 'item_informed'")
    >>> rows[["group", "statistic", "value", "lo", "hi"]].round(2)
            group      statistic  value    lo    hi
    1       large  item_informed   0.59  0.30  0.87
    8   large low  item_informed   0.69  0.49  0.90
    15  large off  item_informed   0.40  0.11  0.69
    22      small  item_informed   0.47  0.32  0.62
    """
    scores = {method: r_of([method]) for method in _PROFILE}
    signs: dict[str, Statistic] = {
        "self_less_generic": _self_less_generic,
        "transfer": tier_transfer(view, "item_informed"),
        "partial_r": partial(partial_of, method="item_informed"),
    }
    rows = []
    for group, members in _groups(view).items():
        for scope, evaluations in pooled_scopes(view.kept, "core six").items():
            cells = [cell for cell in members if cell.evaluation in evaluations]
            for name, statistic in (scores | signs).items():
                by_cell = name in signs and group == TUNING_TIER  # as in the paper
                average = mean_over_cells if by_cell else mean_over_models
                if (found := average(cells, statistic, estimator=view.estimator, rng=rng)).cells:
                    rows.append(row(found, group=group, evaluation=scope, statistic=name))
    return frame(rows, "group")


def tier_transfer(view: View, method: str) -> Statistic:
    """A cell's own r less its mean r against the small tier's kept cells, or else against all."""
    among = [cell for cell in view.kept if cell.tier == TUNING_TIER] or view.kept

    def statistic(cell: Cell, keep: Mask) -> Floats:
        return np.asarray(own_and_others(cell, keep, view=view, method=method, among=among)[2])

    return statistic


def _self_less_generic(cell: Cell, keep: Mask) -> Floats:
    own, generic = r_of(["item_informed", "item_generic"])(cell, keep)
    return np.asarray(own - generic)


def _groups(view: View) -> dict[str, Sequence[Cell]]:
    """Each tier, divided by reasoning setting where its models were run both off and on."""
    paired = {model for pair in reasoning_pairs(view) for model in pair}
    groups: dict[str, list[Cell]] = {}
    for cell in view.kept:
        if cell.tier:
            setting = f" {reasoning_setting(cell.model)}" if cell.model in paired else ""
            groups.setdefault(cell.tier + setting, []).append(cell)
    return dict(sorted(groups.items()))


_FEWEST_MODELS = 4


def reasoning_pairs(view: View) -> list[tuple[str, str]]:
    """Models that reason, each with the model of the same weights whose name says `off` instead."""
    weights = {cell.model: cell.weights for cell in view.cells}
    pairs = ((model, REASONING_SUFFIX.sub("-off", model)) for model in view.models)
    return [(on, off) for on, off in pairs if on != off and weights.get(off) == weights[on]]


def reasoning_delta(view: View, *, rng: np.random.Generator | None = None) -> pd.DataFrame:
    """Whether reasoning makes a model's answers more accurate.

    A model such as `NAME-low` is paired with `NAME-off` of the same base, on the evaluations that
    are kept for both. `on` and `off` are their mean r, and `delta` is the first less the second.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.
        rng: For the paper's resampling, which has a fixed seed by default. The calibrated estimator
            draws nothing.

    Returns:
        A row for each `method`, `model`, `evaluation` and `statistic`, with its `value`, the 95%
        interval `lo` to `hi`, the `p` against 0, the number of `cells` (models on evaluations)
        behind it, what was `resampled`, and the `reason` for anything undefined. The model `all`
        pools every pair.

    >>> import selfknow
    >>> from stats.models import reasoning_delta
    >>> view = selfknow.example().view
    >>> rows = reasoning_delta(view)
    >>> rows = rows.query("evaluation == 'all' and method == 'item_informed'")
    >>> rows[["model", "statistic", "value", "lo", "hi"]].round(2)
           model statistic  value    lo    hi
    6  alpha-low        on   0.69  0.49  0.90
    7  alpha-low       off   0.40  0.11  0.69
    8  alpha-low     delta   0.30 -0.13  0.72
    """
    kept = {(cell.evaluation, cell.model): cell for cell in view.kept}
    partners = {
        kept[evaluation, on]: kept[evaluation, off]
        for on, off in reasoning_pairs(view)
        for evaluation in view.evaluations
        if {(evaluation, on), (evaluation, off)} <= kept.keys()
    }
    groups = {on: [c for c in partners if c.model == on] for on, _ in reasoning_pairs(view)}
    if len(groups) > 1:
        groups["all"] = list(partners)
    over = pooled_scopes(view.kept, "core six")
    rows: list[Row] = []
    for method in asked_methods(view):
        statistic = partial(_on_and_off, partners=partners, method=method)
        for model, cells in groups.items():
            names = ("on", "off", "delta")
            rows += summarise(
                view, cells, statistic, names, over, rng=rng, method=method, model=model
            )
    return frame(rows, "method", "model")


def capability_points(
    view: View, capability: str = "capability", evaluations: Collection[str] = ()
) -> pd.DataFrame:
    """The points behind `capability_trend`.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.
        capability: The evaluation whose mean rate stands for a model's ability.
        evaluations: Those over which r is averaged. By default all.

    Returns:
        A row for each `method` and `model`, with its mean `r` over so many kept `cells`, its
        `accuracy`, its base in `weights`, and its `tier`.

    >>> import selfknow
    >>> from stats.models import capability_points
    >>> view = selfknow.example().view
    >>> rows = capability_points(view)
    >>> rows = rows.query("method == 'item_informed'")
    >>> rows[["model", "accuracy", "r"]].head(3).round(2)
            model  accuracy     r
    24  alpha-low      0.53  0.69
    25  alpha-off      0.44  0.40
    26       beta      0.47  0.59
    """
    measured = pd.DataFrame(
        [
            (cell.model, cell.weights, cell.tier, cell.mean_of(cell.target))
            for cell in view.cells
            if cell.evaluation == capability
        ],
        columns=["model", "weights", "tier", "accuracy"],
    )
    scores = cell_scores(view)
    scores = scores[scores["kept"] & scores["evaluation"].isin(evaluations or view.evaluations)]
    means = scores.dropna(subset="r").groupby(["method", "model"], as_index=False)
    points = means.agg(r=("r", "mean"), cells=("r", "size"))
    return points.astype({"model": str}).merge(measured.astype({"model": str}), on="model")


def capability_trend(view: View, capability: str = "capability") -> pd.DataFrame:
    """Whether abler models predict themselves better.

    `trend` is the correlation, over four or more models, of accuracy with mean r. Its interval is
    from normal theory. The calibrated estimator first averages the models of each base.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.
        capability: The evaluation whose mean rate stands for a model's ability.

    Returns:
        A row for each `method`, `evaluation` and `statistic`, with its `value`, the 95% interval
        `lo` to `hi`, the `p` against 0, the number of `cells` (models on evaluations) behind it,
        what was `resampled`, and the `reason` for anything undefined.

    >>> import selfknow
    >>> from stats.models import capability_trend
    >>> view = selfknow.example().view
    >>> rows = capability_trend(view)
    >>> rows = rows.query("evaluation == 'all' and method == 'item_informed'")
    >>> rows[["statistic", "value", "lo", "hi"]].round(2)
      statistic  value    lo   hi
    2     trend  -0.28 -0.93  0.8
    """
    unit = "model" if view.estimator == "paper" else "weights"
    rows = []
    for scope, members in pooled_scopes(view.kept, "core four").items():
        points = capability_points(view, capability, members)
        for method in asked_methods(view):
            own = points[points["method"] == method]
            x, y = own.groupby(unit)[["accuracy", "r"]].mean().to_numpy(float).T
            if len(x) >= _FEWEST_MODELS:
                found = _trend(x, y, int(own["cells"].sum()), unit.removesuffix("s") + "s")
                rows.append(row(found, method=method, evaluation=scope, statistic="trend"))
    return frame(rows, "method")


def _trend(x: Floats, y: Floats, cells: int, units: str) -> Estimate:
    if is_constant(x) or is_constant(y):
        return Estimate(cells=cells, reason="the models do not differ")
    fit = pearsonr(x, y)
    lo, hi = fit.confidence_interval()
    return Estimate(float(fit.statistic), float(lo), float(hi), float(fit.pvalue), cells, units)


def _on_and_off(cell: Cell, keep: Mask, *, partners: dict[Cell, Cell], method: str) -> Floats:
    on, off = (r_of([method])(each, keep)[0] for each in (cell, partners[cell]))
    return np.where(np.isfinite(on - off), [on, off, on - off], np.nan)
