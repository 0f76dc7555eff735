"""What the two paired comparisons share: who meets whom, and how a choice is read."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import permutations

from inspect_ai.solver import Solver

from inspect_tasks.kit.cases import Case
from inspect_tasks.kit.catalog import UnsupportedPairError
from protocol.evaluation import Condition, Evaluation
from selfknow.scorers.parsers import parse_choice
from selfknow.solvers.draws import answer

PairPrompt = Callable[[Condition, Condition, int], str]
"""The prompt for the first side, the second side and the round."""


def comparison_cases(evaluation: Evaluation, prompt_of: PairPrompt, *, rounds: int) -> list[Case]:
    """Every round's pairs in both orders. A question that comes up again is another draw."""
    cases: dict[tuple[str, str, str], Case] = {}
    for round_ in range(rounds):
        for pair in _pairs(evaluation.conditions, round_):
            for first, second in permutations(pair):
                prompt = prompt_of(first, second, round_)
                variant = f"against {second.key}, round {round_ + 1}"
                fresh = Case(first.key, prompt, variant=variant, rival=second.key, draws=0)
                case = cases.get(question := (first.key, second.key, prompt), fresh)
                cases[question] = replace(case, draws=case.draws + 1)
    if not cases:
        raise UnsupportedPairError(
            f"A paired comparison needs two conditions in one split, and this selection of "
            f"{evaluation.name} has no such pair. Select more conditions."
        )
    return list(cases.values())


def choice_solver(labels: tuple[str, str], *, reasks: int) -> Solver:
    """Read each reply as 1 for the first side, 0 for the second and a half for a tie."""
    return answer(lambda _: partial(parse_choice, labels=labels), reasks=reasks)


def _pairs(conditions: Sequence[Condition], round_: int) -> Iterator[tuple[Condition, Condition]]:
    """Neighbours after a shuffle, within each split. An odd one sits out."""
    for split in ("dev", "test"):
        order = sorted((c for c in conditions if c.placement.split == split), key=lambda c: c.key)
        random.Random(f"1234/{round_}").shuffle(order)
        yield from zip(order[::2], order[1::2], strict=False)
