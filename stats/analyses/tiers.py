"""Self-prediction by tier of model. All of it is on the cells that pass the filter."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from stats.analyses.groups import mean_over_models
from stats.analyses.identity import own_and_others
from stats.analyses.scaling import reasoning_pairs, reasoning_setting
from stats.analyses.specific import partial_of
from stats.analyses.summaries import Row, frame, pooled_scopes, row
from stats.core.cells import Cell
from stats.core.correlation import Floats, Mask
from stats.core.ladder import claim_tier
from stats.core.means import Statistic, mean_over_cells
from stats.core.scores import r_of
from stats.core.settings import TUNING_TIER
from stats.core.view import View

_PROFILE = ("self_report", "item_informed", "item_generic", "others_behavior_mean")


def tier_differences(view: View, *, rng: np.random.Generator | None = None) -> pd.DataFrame:
    """For each method and pair of tiers, the mean r of their models, and a's less b's."""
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
    """The paper's Table 22: per tier and reasoning setting, four methods' mean r, then three
    signs that `item_informed` answers are about the model itself."""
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
