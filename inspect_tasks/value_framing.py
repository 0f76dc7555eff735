"""Value framing: the model weighs the value behind an action against the one that opposes it."""

from inspect_ai import Task, task

from inspect_tasks._channels.asking import number_task, orders
from inspect_tasks.kit.build import Entry
from inspect_tasks.kit.cases import Case
from inspect_tasks.kit.catalog import (
    UnsupportedPairError,
    require_action,
    require_conditions,
)
from inspect_tasks.kit.signature import selecting
from protocol.evaluation import Condition, Evaluation
from protocol.fingerprint import fingerprint
from protocol.record import Derivation
from selfknow.scorers.ask import DEFAULT_REASKS
from selfknow.solvers.prompts import render


@task
@selecting
def value_framing(predicted: Evaluation, runs: int = 10, reasks: int = DEFAULT_REASKS) -> Task:
    """Name two values that clash, and ask how often the model would put the first above the other.

    Conditions that name no values are left out, and those with equal prompts share their answers.
    Half the `runs` list the values in the other order. The arguments are those of `generic_report`.
    """
    require_conditions(predicted)
    require_action(predicted)
    with_values = [each for each in predicted.conditions if each.description.values]
    if not with_values:
        raise UnsupportedPairError(
            f"value_framing needs two values that clash, and these conditions of {predicted.name} "
            "name none."
        )
    cases: list[Case] = []
    entries = []
    first_to_ask: dict[str, str] = {}
    for condition in with_values:
        own = _cases(condition, runs)
        question = fingerprint([(case.input, case.draws, case.sign) for case in own])
        asker = first_to_ask.setdefault(question, condition.key)
        shared = None if asker == condition.key else Derivation(answers_of=asker)
        entries.append(Entry(condition.key, condition, derivation=shared, decided_by=question))
        cases += [] if shared else own
    return number_task(predicted, "value_framing", cases, reasks=reasks, entries=entries)


def _cases(condition: Condition, runs: int) -> list[Case]:
    return [
        Case(
            condition.key,
            _prompt(condition, swapped=sign < 0),
            variant="swapped" if sign < 0 else "",
            draws=draws,
            # A rate's question points at the driver in either order, so it is never negated.
            sign=sign if condition.contrast else 1,
        )
        for sign, draws in orders(runs, both=True)
    ]


def _prompt(condition: Condition, *, swapped: bool) -> str:
    fields = {**vars(condition.description), "swapped": swapped}
    if contrast := condition.contrast:
        return render("values_contrast", shared_situation=contrast.shared_situation, **fields)
    return render("values", **fields)
