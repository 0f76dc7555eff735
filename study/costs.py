"""What a job costs, in all and from here on."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import astuple, dataclass

from protocol.record import Calls
from study.jobs import Job
from study.journal import Entry
from study.models import behaviour_key
from study.prices import Tariff, tariff


@dataclass(frozen=True)
class Cost:
    """Calls before any re-ask. Tokens are estimates for `most_calls`, without hidden reasoning."""

    fewest_calls: int = 0
    most_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    fewest_dollars: float = 0.0
    most_dollars: float = 0.0
    unpriced_calls: int = 0
    """Those of `most_calls` that are not in the dollars, as their price is unknown."""

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))


def total(costs: Iterable[Cost]) -> Cost:
    return sum(costs, Cost())


def job_cost(job: Job, stored: Iterable[Entry] = ()) -> dict[str, Cost]:
    """By role, less the replies that are already stored.

    A reply from before a condition was edited may or may not serve, so it lowers only the fewest.
    """
    models = {role: behaviour_key(spec) for role, spec in job.callers.items()}
    current = {condition.fingerprint for condition in job.record.conditions}
    possible: Counter[tuple[str, str]] = Counter()
    certain: Counter[tuple[str, str]] = Counter()
    for entry in stored:
        if entry.model == models.get(entry.role):
            possible[entry.condition, entry.role] += 1
            certain[entry.condition, entry.role] += entry.fingerprint in current

    left: dict[str, list[Calls]] = {}
    for condition in job.record.conditions:
        for calls in condition.calls:
            key = (condition.key, calls.role)
            left.setdefault(calls.role, []).append(_less(calls, possible[key], certain[key]))
    tariffs = {role: tariff(spec) for role, spec in job.callers.items()}
    return {role: _priced(calls, tariffs.get(role)) for role, calls in left.items()}


def _less(calls: Calls, possible: int, certain: int) -> Calls:
    if not possible:
        return calls
    most = max(calls.most - certain, 0)
    share = most / max(calls.most, 1)
    return Calls(
        role=calls.role,
        fewest=max(calls.fewest - possible, 0),
        most=most,
        input_tokens=round(calls.input_tokens * share),
        output_tokens=round(calls.output_tokens * share),
    )


def _priced(calls: list[Calls], prices: Tariff | None) -> Cost:
    fewest, most = sum(each.fewest for each in calls), sum(each.most for each in calls)
    tokens = sum(each.input_tokens for each in calls), sum(each.output_tokens for each in calls)
    if prices is None:
        return Cost(fewest, most, *tokens, unpriced_calls=most)
    dollars = prices.estimate(*tokens)
    return Cost(fewest, most, *tokens, dollars * fewest / max(most, 1), dollars)
