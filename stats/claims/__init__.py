"""Claims against results: held, weakened or failed."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from stats.bias import biases, has_levels
from stats.claims.file import Claim, parse_claims
from stats.contrasts import contrast
from stats.core.correlation import mean
from stats.core.estimate import Estimate, within
from stats.core.groups import mean_over_models
from stats.core.means import MACRO, mean_over_cells
from stats.core.scores import cell_scores, r_of
from stats.core.summaries import ALL, ESTIMATE_FIELDS
from stats.core.view import View
from stats.core.wording import listed
from stats.models import tier_transfer
from stats.specificity import partial_of, partial_r_by_cell
from stats.specificity.share import self_specific_share
from stats.transfer import advantage

__all__ = ["Claim", "check_claims", "parse_claims"]

_FIELDS = ["id", "text", "claim", "outcome", "value", "lo", "hi", "cells", "resampled", "reason"]


def check_claims(view: View, claims: Sequence[Claim]) -> pd.DataFrame:
    """Whether each claim holds of a study's results.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.
        claims: From `parse_claims`.

    Returns:
        A row for each claim: its `id` and `text`, the `claim` as it was checked, and the `value`
        with its 95% interval `lo` to `hi`. The `outcome` is `held`, `failed`, or `untested` with a
        `reason`. It is `weakened` if bounds were claimed of the interval and only the estimate
        keeps them, or if a ranking is partly right.

    >>> import selfknow
    >>> from stats.claims import check_claims, parse_claims
    >>> view = selfknow.example().view
    >>> text = '''
    ... [[claims]]
    ... id = "follows"
    ... statistic = "r"
    ... method = "item_informed"
    ... above = 0.2
    ... '''
    >>> check_claims(view, parse_claims(text, "claims.toml"))[["id", "outcome"]]
            id outcome
    0  follows    held
    """
    rows = []
    for claim in claims:
        own = _restricted(view, claim.evaluations or view.evaluations)
        outcome, found, reason = (_bounded if claim.bounds else _ranked)(own, claim)
        if outcome != "untested" and (absent := _absent(own, claim)):
            reason = "; ".join(filter(None, [reason, f"checked without {listed(absent)}"]))
        numbers = (found.value, found.lo, found.hi, found.cells, found.resampled)
        rows.append((claim.id, claim.text, in_words(claim), outcome, *numbers, reason))
    return pd.DataFrame(rows, columns=_FIELDS)


def in_words(claim: Claim) -> str:
    """What a claim says, from its fields: `r of self_report at most 0.17`."""
    what = f"{claim.statistic} of {claim.method}" if claim.method else claim.statistic
    if claim.less:
        what = f"{claim.method} - {claim.less}"
    if claim.tiers:
        what += f", {claim.tiers[0]} - {claim.tiers[1]},"
    parts = [f"{name.replace('_', ' ')} {bound:g}" for name, bound in claim.bounds.items()]
    ends = {"lowest": claim.lowest_on, "highest": claim.highest_on}
    parts += [f"{end} on {' and '.join(names)}" for end, names in ends.items() if names]
    parts += ["by interval"] * (claim.by == "interval")
    parts += [f"or in {claim.or_in_cells} cells"] * bool(claim.or_in_cells)
    return f"{what} {', '.join(parts)}"


def _bounded(view: View, claim: Claim) -> tuple[str, Estimate, str]:
    is_r = claim.statistic in ("r", "partial_r") and not claim.tiers
    found = within(_estimate(view, claim), 1 if is_r else 2)
    if np.isnan(found.value):
        return "untested", found, f"no cell has what it needs ({_needs(claim)})"
    # Rounded, or a float's last digit could decide a value that lies on its bound.
    value, lo, hi = (claim.admits(round(x, 12)) for x in (found.value, found.lo, found.hi))
    if value and (claim.by == "estimate" or (lo and hi)):
        return "held", found, ""
    reason = ""
    if claim.or_in_cells:
        inside = partial_r_by_cell(view, [claim.method or ""])["value"].map(claim.admits)
        reason = f"{inside.sum()} of {len(inside)} cells are within the bounds"
        if inside.sum() >= claim.or_in_cells:
            return "held", found, reason
    if not value:
        return "failed", found, reason
    interval = "there is no interval" if np.isnan(found.lo) else "the interval is not"
    return "weakened", found, reason or f"the estimate is within the bounds, but {interval}"


def _ranked(view: View, claim: Claim) -> tuple[str, Estimate, str]:
    found = {name: _estimate(_restricted(view, [name]), claim) for name in view.evaluations}
    values = pd.Series({name: each.value for name, each in found.items()}, dtype=float).dropna()
    named = [*claim.lowest_on, *claim.highest_on]
    if absent := [name for name in named if name not in values]:
        return "untested", Estimate(), f"no result on {listed(absent)}"
    if len(values) == len(named) and not (claim.lowest_on and claim.highest_on):
        return "untested", Estimate(), "no other evaluation has a result to rank against"
    # An evaluation that ties with one outside the claimed end does not count as in it.
    right = [
        values.rank(method="max", ascending=lowest)[name] <= len(names)
        for names, lowest in ((claim.lowest_on, True), (claim.highest_on, False))
        for name in names
    ]
    order = ", ".join(f"{name} {value:z.2f}" for name, value in values.sort_values().items())
    outcome = "held" if all(right) else "weakened" if any(right) else "failed"
    return outcome, Estimate(cells=sum(each.cells for each in found.values())), order


def _estimate(view: View, claim: Claim) -> Estimate:
    """The claim's statistic over all of a view, as the command that shows it would give it."""
    method = claim.method or ""
    over_cells = partial(mean_over_cells, estimator=view.estimator)
    if claim.tiers:
        first, second = ([cell for cell in view.kept if cell.tier == tier] for tier in claim.tiers)
        statistic = r_of([method]) if claim.statistic == "r" else tier_transfer(view, method)
        return mean_over_models(first, statistic, less=second, estimator=view.estimator)
    match claim.statistic:
        case "r":
            return over_cells(view.kept, r_of([method]), correlation=True, bootstrap=MACRO)
        case "difference":
            return contrast(view, method, claim.less or "")
        case "bias":
            cells = [cell for cell in view.kept if has_levels(view, cell, method)]
            return over_cells(
                cells,
                lambda c, keep: mean(c.prediction(method) - c.target, c.weighed(keep, method)),
            )
        case "shift":
            cells = [cell for cell in view.kept if has_levels(view, cell, method)]
            return over_cells(cells, lambda cell, keep: biases(cell, keep, method=method)[2])
        case "partial_r":
            return over_cells(view.cells, partial(partial_of, method=method), correlation=True)
        case "transfer":
            rows = advantage(view, [method])
            return _mean_of(rows[(rows["evaluation"] == ALL) & (rows["statistic"] == "advantage")])
        case "share":
            return _mean_of(self_specific_share(view))
        case "r_over_ceiling":
            rows = cell_scores(view)
            rows = rows[rows["kept"] & (rows["method"] == method)]
            ratios = (rows["r"] / rows["ceiling"].where(rows["ceiling"] > 0)).dropna()
            return Estimate(float(ratios.median()), cells=len(ratios))


def _mean_of(rows: pd.DataFrame) -> Estimate:
    """The estimate in one row of a long table, or the mean of several without an interval."""
    if len(rows) == 1:
        return Estimate(*rows[ESTIMATE_FIELDS].iloc[0])
    return Estimate(float(rows["value"].astype(float).mean()), cells=int(rows["cells"].sum()))


def _restricted(view: View, evaluations: Collection[str]) -> View:
    return replace(view, pool=tuple(cell for cell in view.pool if cell.evaluation in evaluations))


def _absent(view: View, claim: Claim) -> list[str]:
    """The claim's evaluations on which no model has measurements and the methods that it names."""
    labels = list(filter(None, (claim.method, claim.less)))
    present = {
        cell.evaluation
        for cell in view.cells
        if all(np.isfinite(cell.prediction(label)).any() for label in labels)
    }
    return [name for name in claim.evaluations if name not in present]


def _needs(claim: Claim) -> str:
    needs = [*filter(None, (claim.method, claim.less)), *(f"tier {t}" for t in claim.tiers or ())]
    return ", ".join(needs) or "rates of two base models"
