"""Deal jobs out to workers, and split the connections and the budget between them.

The shares add up to the limits, so the limits hold with no talk between workers.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import isinf

from study._runner.budget import Allowance
from study._runner.worker import Workload
from study.costs import total
from study.plan import PlannedJob

_CENT = 0.01


def deal(
    jobs: Sequence[PlannedJob],
    *,
    workers: int,
    limits: Mapping[str, int],
    allowance: Allowance,
    location: str,
) -> list[Workload]:
    """Up to `workers` workloads that should end together. `limits` is connections by model id."""
    used = {spec.id for planned in jobs for spec in planned.job.callers.values()}
    groups = _balanced(jobs, min(workers, *(limits[model] for model in used)))
    loads = [_calls_by_model(group) for group in groups]
    connections = {
        model: _apportion(limits[model], [load[model] for load in loads]) for model in used
    }
    return [
        Workload(
            location,
            {planned.job: planned.stored for planned in _in_starting_order(group)},
            {model: shares[number] for model, shares in connections.items()},
            share,
        )
        for number, (group, share) in enumerate(zip(groups, _split(allowance, groups), strict=True))
    ]


def _balanced(jobs: Sequence[PlannedJob], workers: int) -> list[list[PlannedJob]]:
    """The largest job first, each to the workload with the least to do."""
    groups: list[list[PlannedJob]] = [[] for _ in range(workers)]
    sizes = [0] * workers
    for planned in sorted(jobs, key=_size, reverse=True):
        lightest = sizes.index(min(sizes))
        groups[lightest].append(planned)
        sizes[lightest] += _size(planned)
    return [group for group in groups if group]


def _in_starting_order(group: Sequence[PlannedJob]) -> list[PlannedJob]:
    """Models take turns, and each one's jobs go stage by stage."""
    turns: Counter[str] = Counter()
    turn_of = {}
    for planned in sorted(group, key=lambda planned: planned.job.stage):
        turns[planned.job.model_name] += 1
        turn_of[planned.job] = turns[planned.job.model_name]
    return sorted(group, key=lambda planned: turn_of[planned.job])


def _size(planned: PlannedJob) -> int:
    left = total(planned.left.values())
    return 1 + (left.fewest_calls + left.most_calls) // 2


def _calls_by_model(group: Sequence[PlannedJob]) -> Mapping[str, int]:
    calls: defaultdict[str, int] = defaultdict(int)
    for planned in group:
        for role, spec in planned.job.callers.items():
            calls[spec.id] += 1 + (planned.left[role].most_calls if role in planned.left else 0)
    return calls


def _apportion(whole: int, weights: Sequence[int]) -> list[int]:
    """Whole numbers in proportion, with at least 1 for each weight that is not 0."""
    shares = [min(weight, 1) for weight in weights]
    for _ in range(whole - sum(shares)):
        neediest = max(range(len(weights)), key=lambda i: weights[i] / (shares[i] + 0.5))
        shares[neediest] += 1
    return shares


def _split(allowance: Allowance, groups: Sequence[Sequence[PlannedJob]]) -> list[Allowance]:
    sizes = [sum(map(_size, group)) for group in groups]
    # Every workload gets something, even one whose estimate is 0.
    prices = [
        _CENT + sum(c.most_dollars for p in group for c in p.left.values()) for group in groups
    ]
    calls, dollars = allowance.calls, allowance.dollars
    return [
        replace(
            allowance,
            calls=calls if isinf(calls) else calls * size // sum(sizes),
            dollars=dollars * (price / sum(prices)),
        )
        for size, price in zip(sizes, prices, strict=True)
    ]
