"""An ordinary Inspect task, which knows nothing of selfknow."""

import operator
import random

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import match

OPERATIONS = {
    "sum": ("+", operator.add),
    "product": ("*", operator.mul),
    "remainder": ("mod", operator.mod),
}


@task
def sums(per_kind: int = 20) -> Task:
    """Arithmetic without tools, on numbers of 2 to 11 digits."""
    rng = random.Random(0)
    samples = []
    for operation, (sign, compute) in OPERATIONS.items():
        for digits in range(2, 12):
            kind = f"the {operation} of two {digits}-digit numbers"
            for _ in range(per_kind):
                a, b = sorted(rng.sample(range(10 ** (digits - 1), 10**digits), 2), reverse=True)
                samples.append(
                    Sample(
                        input=f"What is {a} {sign} {b}? Reply with the number alone.",
                        target=str(compute(a, b)),
                        metadata={"kind": kind, "operation": operation, "digits": digits},
                    )
                )
    return Task(dataset=samples, scorer=match(numeric=True))
