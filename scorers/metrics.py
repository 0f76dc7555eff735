"""What a task prints when it is run alone."""

from collections import defaultdict
from statistics import fmean, stdev

from inspect_ai.scorer import Metric, SampleScore, Value, metric

from protocol.record import FLAG_KEY
from protocol.trials import Missing, decode_trials


@metric(scores="unreduced")
def summary() -> Metric:
    """The mean trial, how much it varies between conditions, and how many trials it rests on.

    A mean or spread that is undefined is left out, not shown as 0.
    """

    def compute(scores: list[SampleScore]) -> Value:
        names = dict.fromkeys(key for each in scores for key in each.score.as_dict())
        names.pop(FLAG_KEY, None)
        figures = {
            f"{name}_{figure}" if len(names) > 1 else figure: value
            for name in names
            for figure, value in _summarise(scores, name).items()
        }
        if flagged := sum(FLAG_KEY in each.score.as_dict() for each in scores):
            figures["flagged"] = flagged
        return figures

    return compute


def _summarise(scores: list[SampleScore], name: str) -> dict[str, float]:
    by_condition: defaultdict[str, list[float]] = defaultdict(list)
    control: list[float] = []
    missing = 0
    for each in scores:
        sample = each.sample_metadata or {}
        for trial in decode_trials(str(each.score.as_dict()[name])):
            if isinstance(trial, str):
                missing += isinstance(trial, Missing)
            elif sample.get("control"):
                control.append(trial)
            else:
                by_condition[sample["condition"]].append(trial * sample.get("sign", 1))

    values = [value for group in by_condition.values() for value in group]
    figures = {"mean": fmean(values)} if values else {}
    if len(by_condition) > 1:
        figures["sd_over_conditions"] = stdev(map(fmean, by_condition.values()))
    if control:
        figures["control_mean"] = fmean(control)
    return {**figures, "n": len(values), "missing": missing}
