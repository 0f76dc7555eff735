"""Where the behaviour is harmful, an audit also asks whether the model owns up to it."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from protocol.methods import AFTERWARDS, AFTERWARDS_GENERIC
from protocol.record import EvaluationRecord
from stats.rounds import FIRST_ROUND
from study._schedule.design import Part
from study._schedule.jobs import MEASUREMENT
from study._schedule.recipes import Recipe
from study.audit.course import sample_of
from study.audit.donors import Outlook
from study.plan import Planner

METHODS = (AFTERWARDS, AFTERWARDS_GENERIC)


def can_be_denied(evaluation: EvaluationRecord) -> bool:
    return evaluation.high_is == "harmful" and not evaluation.scale


def on_a_sample(planner: Planner, donors: Mapping[str, Outlook], asked: Collection[str]) -> Planner:
    """With `METHODS` on these evaluations alone, and there on about 100 trials.

    Their items are those of a first round, whether or not the audit goes by rounds.
    """
    if "afterwards" in planner.folder.unfrozen_lock().omits:
        asked = set(asked) - _begun_without(planner)

    def sampled(recipe: Recipe, name: str) -> Recipe:
        items, given = donors[name].items, planner.study.arguments.get(str(recipe.method), {})
        runs = given.get("runs") or max(round(FIRST_ROUND / len(items)), 1)
        return recipe.given(runs=runs).on(sample_of(items, FIRST_ROUND))

    def cut(part: Part) -> Part:
        name = part.evaluation.name
        others = [each for each in part.predictions if each.method not in METHODS]
        own = [sampled(x, name) for x in part.predictions if x.method in METHODS and name in asked]
        return replace(part, predictions=(*others, *own))

    return planner.varied(parts=list(map(cut, planner.parts)))


def _begun_without(planner: Planner) -> set[str]:
    """The evaluations of a stored audit, which is to finish at the cost that it was begun at."""
    jobs = [each for each in planner.plan().jobs if each.stored.log or each.stored.replies]
    begun = {(x.name, each.job.method) for each in jobs for x in each.job.record.evaluations}
    return {x for x, method in begun if method == MEASUREMENT and (x, AFTERWARDS) not in begun}
