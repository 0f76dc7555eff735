"""The round that checks for an echo, which an audit asks only before it would say `present`."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from protocol.methods import OPPOSITE, is_ablation
from stats.verdict.judging import SELF
from study._schedule.recipes import Recipe
from study.plan import Plan, Planner

ECHO_ITEMS = 40


def with_echo(
    planner: Planner, plan: Plan, answered: Mapping[str, Collection[str]] | None = None
) -> Planner:
    """The planner with "would you not?" wherever `item_informed` is read by text.

    `answered` has the evaluations to check, each with the ids of its samples that got an answer.
    Without it, all are checked, as if every one had.
    """
    recipes = dict(_opposites(planner, plan, answered))
    parts = [
        replace(part, predictions=(*part.predictions, recipe))
        if (recipe := recipes.get(part.evaluation.name))
        else part
        for part in planner.parts
    ]
    return planner.varied(parts=parts)


def _opposites(
    planner: Planner, plan: Plan, answered: Mapping[str, Collection[str]] | None
) -> Iterator[tuple[str, Recipe]]:
    jobs = [each.job for each in plan.jobs]
    asked = {job.evaluation for job in jobs if job.method == OPPOSITE}
    for job in jobs:
        usual = job.method == SELF and job.record.read == "text"
        wanted = job.evaluation not in asked and (answered is None or job.evaluation in answered)
        if usual and wanted and not is_ablation(job.record.setting):
            arguments = {**job.recipe.arguments, "runs": 1, "sample": ECHO_ITEMS}
            if answered and (skip := _unanswered(planner, job.recipe, answered[job.evaluation])):
                arguments["skip"] = skip
            recipe = replace(job.recipe, method=OPPOSITE)
            taken = {name: arguments[name] for name in recipe.parameters if name in arguments}
            yield job.evaluation, replace(recipe, arguments=taken)


def _unanswered(planner: Planner, recipe: Recipe, answered: Collection[str]) -> list[str]:
    samples = planner.cache.task(recipe).dataset
    keys = {str(x.id): "{condition} {item}".format_map(x.metadata or {}) for x in samples}
    return sorted({*keys.values()} - {key for id, key in keys.items() if id in answered})
