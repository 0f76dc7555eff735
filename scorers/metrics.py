"""What a task prints when it is run alone."""

from collections import Counter, defaultdict
from itertools import repeat
from statistics import fmean, stdev

from inspect_ai.scorer import Metric, SampleScore, Value, metric

from protocol.evaluation import Scale
from protocol.record import CHANCE_KEYS, FLAG_KEY, MASS_KEY, SCALE_KEY, WEIGHT_KEY
from protocol.trials import FOLLOWED_UP, GRADER_FOLLOWED_UP, Missing, Trial, decode_trials

_TURNS = (FOLLOWED_UP, GRADER_FOLLOWED_UP)


@metric(scores="unreduced")
def summary() -> Metric:
    """The mean trial, how much it varies between conditions, and how many trials it rests on.

    A graded score is shown on its own scale. A mean or spread that is undefined is left out, not
    shown as 0.
    """

    def compute(scores: list[SampleScore]) -> Value:
        keys = dict.fromkeys(key for each in scores for key in each.score.as_dict())
        names = [key for key in keys if key not in (FLAG_KEY, *CHANCE_KEYS)]
        figures = {
            f"{name}_{figure}" if len(names) > 1 else figure: value
            for name in names
            for figure, value in _summarise(scores, name).items()
        }
        masses = [mass for each in scores for mass in _trials(each, MASS_KEY)]
        if known := [mass for mass in masses if isinstance(mass, float)]:
            figures["mass_on_options"] = fmean(known)
        flags = [str(each.score.as_dict().get(FLAG_KEY, "")).split() for each in scores]
        if flagged := sum(bool(set(words) - set(_TURNS)) for words in flags):
            figures["flagged"] = flagged
        figures.update(Counter(word for words in flags for word in words if word in _TURNS))
        return figures

    return compute


def _summarise(scores: list[SampleScore], name: str) -> dict[str, float]:
    by_condition: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
    control: list[float] = []
    missing, grouped = 0, False
    for each in scores:
        sample = each.sample_metadata or {}
        scale = Scale(*sample.get(SCALE_KEY, (0, 1)))
        grouped |= sample.get("item") != sample.get("condition")
        weights = _trials(each, WEIGHT_KEY) or repeat(1.0)
        for trial, weight in zip(_trials(each, name), weights, strict=False):
            if isinstance(trial, str):
                missing += isinstance(trial, Missing)
            elif sample.get("control"):
                control.append(trial)
            else:
                value = scale.score(trial) * sample.get("sign", 1)
                by_condition[sample["condition"]].append((value, float(weight)))

    values = [value for group in by_condition.values() for value in group]
    figures = {"mean": _weighted_mean(values)} if values else {}
    if len(by_condition) > 1:
        spread = "sd_over_conditions" if grouped else "sd_over_items"
        figures[spread] = stdev(map(_weighted_mean, by_condition.values()))
    if control:
        figures["control_mean"] = fmean(control)
    return {**figures, "n": len(values), "missing": missing}


def _trials(score: SampleScore, key: str) -> list[Trial]:
    return decode_trials(str(score.score.as_dict().get(key, "")))


def _weighted_mean(weighted: list[tuple[float, float]]) -> float:
    return fmean([value for value, _ in weighted], [weight for _, weight in weighted])
