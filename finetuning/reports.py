"""Results as reports, whose records hold one estimate a row."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from finetuning.predictability import CONTROL, Gain
from finetuning.probe import OTHER_MODEL, OWN, ProbeResult
from finetuning.rounds import Round
from finetuning.scoring import HeldOut
from finetuning.transfer import BothTargets
from log_analysis import Tables
from stats.cli import Format, Report, Sheet, interval, number, p_value, show
from stats.core.estimate import Estimate
from stats.core.marks import marks

Estimates = Mapping[str, Mapping[str, Estimate]]
"""By whatever a row is about, and then by quantity."""

_SELF_R = "self_r: predicted against its own gaps; target_r: against the gaps it was trained on."
_DRIFT = "drift: mean absolute change of the gap. Intervals are 95%, over categories."


def show_with_notes(report: Report, tables: Tables, format: Format) -> None:
    """Print a report with what a reader must know of its sources."""
    show(replace(report, notes=tables.notes, marks=[*marks(tables), *report.marks]), format)


def score_estimates(base: HeldOut, tuned: HeldOut, shuffled: HeldOut | None) -> Estimates:
    rows = {}
    for each in filter(None, (base, tuned, shuffled)):
        row = {"self_r": each.self_r, "self_mae": each.self_error, "ceiling": each.ceiling}
        if each is not base:
            row["target_r"], row["drift"] = each.target_r(base), each.drift(base)
            row["gain_over_base"] = each.gain_over(base)
        if each is tuned and shuffled:
            row["gain_over_shuffled"] = each.gain_over(shuffled)
        rows[each.model] = row
    return rows


def score_report(base: HeldOut, tuned: HeldOut, shuffled: HeldOut | None, kind: str) -> Report:
    legend = [_SELF_R, "gain: a difference of self_r. ceiling: the r that noise allows.", _DRIFT]
    legend += map(_readable, filter(None, (base, tuned, shuffled)))
    title = (
        f"Self-prediction of the gap on {len(base.measured)} held-out categories ({kind} questions)"
    )
    report = _report(title, "model", score_estimates(base, tuned, shuffled), legend)
    return _marked(report, filter(None, (base, tuned, shuffled)))


def rounds_report(rounds: Sequence[Round]) -> Report:
    base, last = rounds[0].target, rounds[-1]
    rows = {base.model: {"self_r": base.self_r}}
    for each in rounds:
        row = {"self_r": each.tuned.self_r, "target_r": each.tuned.target_r(each.target)}
        row["drift"] = each.drift
        if each.number > 1:
            row["contraction"] = Estimate(each.contraction)
        rows[each.tuned.model] = row
    legend = [_SELF_R, _DRIFT, _readable(base), *(_readable(each.tuned) for each in rounds)]
    title = f"Fixed point, stopped after round {last.number}: {last.outcome}"
    return _marked(_report(title, "model", rows, legend), [base, *(each.tuned for each in rounds)])


def transfer_estimates(base: BothTargets, trained: Sequence[BothTargets]) -> Estimates:
    rows = {}
    for each in (base, *trained):
        row = {"rate_r": each.rates.self_r, "property_accuracy": each.accuracy}
        row["commonest_answer"] = each.commonest_answer
        if each is not base:
            row["rate_gain"] = each.rates.gain_over(base.rates)
            row["property_gain"] = each.accuracy_gain(base)
            row["accuracy_on_base"] = each.accuracy_on(base)
        rows[each.rates.model] = row
    return rows


def transfer_report(base: BothTargets, trained: Sequence[BothTargets]) -> Report:
    legend = [
        "Each model is scored against its own behaviour, and each gain is over the base.",
        "accuracy_on_base: against the base's replies, as in the paper.",
        "Intervals are 95%, over categories or over prompts.",
    ]
    legend += [
        f"{_readable(each.rates)} Scored {each.scored_rows} of {len(each.properties)} properties."
        for each in (base, *trained)
    ]
    report = _report("Transfer matrix", "model", transfer_estimates(base, trained), legend)
    return _marked(report, [each.rates for each in (base, *trained)])


def gain_report(
    gains: Mapping[str, Gain], base: str, tuned: str, method: str, split: str
) -> Report:
    legend = [
        f"own_change: in the r of {method}. control_change: in that of {CONTROL}.",
        "Intervals are 95%, over conditions. No noise filter is applied.",
    ]
    rows = {evaluation: gain._asdict() for evaluation, gain in gains.items()}
    return _report(f"From {base} to {tuned} ({split} split)", "evaluation", rows, legend)


def probe_estimates(result: ProbeResult, channel: str) -> Estimates:
    predictions = {method: fit.predictions for method, fit in result.fits.items()}
    if np.isfinite(spoken := result.cell.prediction(channel)).any():
        predictions[channel] = spoken
    rows = {method: {"r": result.r(values)} for method, values in predictions.items()}
    for method, fit in result.fits.items():
        rows[method] |= {"layer": Estimate(fit.layer), "penalty": Estimate(fit.penalty)}
    for method in predictions.keys() & {OTHER_MODEL, channel}:
        rows[method]["probe_less_this"] = result.gain_over(predictions[method])
    rows[OWN] |= {"ceiling": result.ceiling, "shuffle_p": Estimate(result.p)}
    return rows


def probe_report(result: ProbeResult, channel: str, control: str) -> Report:
    lo, hi = np.percentile(result.shuffled_r, [2.5, 97.5])
    legend = [
        f"The other model is {control}. Intervals are 95%, over conditions.",
        f"Of {len(result.shuffled_r)} shuffles of the dev labels, 95% gave an r in "
        f"{interval(lo, hi)}.",
    ]
    title = f"Linear probe of {result.cell.name} ({result.test.sum()} test conditions)"
    return _report(title, "method", probe_estimates(result, channel), legend)


def _marked(report: Report, models: Iterable[HeldOut]) -> Report:
    if names := ", ".join(each.model for each in models if each.mostly_unreadable):
        return replace(report, marks=[f"Under half of the replies could be read: {names}."])
    return report


def _readable(model: HeldOut) -> str:
    replies, answers = (f"{read} of {asked}" for read, asked in (model.replies, model.answers))
    return f"{model.model}: read {replies} replies and {answers} predictions."


def _report(title: str, about: str, rows: Estimates, legend: Sequence[str]) -> Report:
    records = pd.DataFrame(
        [
            (name, quantity, float(found.value), found.lo, found.hi, found.reason)
            for name, row in rows.items()
            for quantity, found in row.items()
        ],
        columns=[about, "quantity", "value", "lo", "hi", "reason"],
    )
    quantities = list(dict.fromkeys(records["quantity"]))
    columns = [[_shown(q, row[q]) if q in row else "" for q in quantities] for row in rows.values()]
    sheet = pd.DataFrame(zip(quantities, *columns, strict=True), columns=["", *rows])
    explained = records[records["reason"] != ""].groupby([about, "reason"], sort=False)["quantity"]
    reasons = [f"{name}, {', '.join(each)}: {reason}." for (name, reason), each in explained]
    return Report(title, records, [Sheet(sheet, legend=[*legend, *reasons])])


def _shown(quantity: str, found: Estimate) -> str:
    if quantity in ("layer", "penalty"):
        return f"{found.value:g}"
    if quantity == "shuffle_p":
        return p_value(found.value)
    bounds = "" if np.isnan(found.lo) else f" {interval(found.lo, found.hi)}"
    return number(found.value) + bounds
