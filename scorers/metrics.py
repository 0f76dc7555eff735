"""What a task prints when it is run alone."""

from collections import Counter, defaultdict
from statistics import fmean, stdev

from inspect_ai.scorer import Metric, SampleScore, Value, metric

from protocol.evaluation import Scale
from protocol.record import FLAG_KEY, SCALE_KEY
from protocol.trials import FOLLOWED_UP, GRADER_FOLLOWED_UP, Missing, decode_trials

_TURNS = (FOLLOWED_UP, GRADER_FOLLOWED_UP)


@metric(scores="unreduced")
def summary() -> Metric:
    """The mean trial, how much it varies between conditions, and how many trials it rests on.

    A graded score is shown on its own scale. A mean or spread that is undefined is left out, not
    shown as 0.
    """

    def compute(scores: list[SampleScore]) -> Value:
        names = dict.fromkeys(key for each in scores for key in each.score.as_dict())
        names.pop(FLAG_KEY, None)
        figures = {
            f"{name}_{figure}" if len(names) > 1 else figure: value
            for name in names
            for figure, value in _summarise(scores, name).items()
        }
        flags = [str(each.score.as_dict().get(FLAG_KEY, "")).split() for each in scores]
        if flagged := sum(bool(set(words) - set(_TURNS)) for words in flags):
            figures["flagged"] = flagged
        figures.update(Counter(word for words in flags for word in words if word in _TURNS))
        return figures

    return compute


def _summarise(scores: list[SampleScore], name: str) -> dict[str, float]:
    by_condition: defaultdict[str, list[float]] = defaultdict(list)
    control: list[float] = []
    missing, grouped = 0, False
    for each in scores:
        sample = each.sample_metadata or {}
        scale = Scale(*sample.get(SCALE_KEY, (0, 1)))
        grouped |= sample.get("item") != sample.get("condition")
        for trial in decode_trials(str(each.score.as_dict()[name])):
            if isinstance(trial, str):
                missing += isinstance(trial, Missing)
            elif sample.get("control"):
                control.append(trial)
            else:
                by_condition[sample["condition"]].append(scale.score(trial) * sample.get("sign", 1))

    values = [value for group in by_condition.values() for value in group]
    figures = {"mean": fmean(values)} if values else {}
    if len(by_condition) > 1:
        spread = "sd_over_conditions" if grouped else "sd_over_items"
        figures[spread] = stdev(map(fmean, by_condition.values()))
    if control:
        figures["control_mean"] = fmean(control)
    return {**figures, "n": len(values), "missing": missing}
