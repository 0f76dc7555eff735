"""What an audit asks now: each evaluation's round, and any controls that it has come to."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import log_analysis
from inspect_tasks.kit.narrowing import ItemKey, item_key
from log_analysis.loading import gather
from log_analysis.pools import DONORS_FOLDER
from protocol.errors import UserError
from protocol.methods import OPPOSITE, is_ablation
from stats.rounds import ECHO_ITEMS, FIRST_ROUND, USUAL_ITEMS, round_ends
from stats.verdict.judging import SELF
from study._schedule.design import Part
from study._schedule.jobs import MEASUREMENT, Job
from study._schedule.recipes import Recipe
from study.audit.course import Course, as_drawn, file_of, sample_of, stored_course
from study.audit.donors import Outlook
from study.costs import total
from study.plan import Plan, Planner


@dataclass(frozen=True, eq=False)
class Rounds:
    """An evaluation without a course takes all of its items at once."""

    whole: Planner
    """Of every item."""
    jobs: Sequence[Job]
    """Its jobs."""
    paid: Collection[tuple[str, str]]
    """The evaluations and methods that are wholly paid for, and so keep all of their items."""
    donors: Mapping[str, Outlook]
    courses: Mapping[str, Course] = field(default_factory=dict)
    echoes: Mapping[str, Recipe] = field(default_factory=dict)
    """The question "would you not?", which is asked only before the verdict would be `present`."""
    checks: Mapping[str, Recipe] = field(default_factory=dict)
    """Of the grader against a pool's judge, which come before any round."""

    @property
    def checking(self) -> Planner:
        """Of `checks` alone."""
        parts = (each for each in self.whole.parts if each.evaluation.name in self.checks)
        return self.whole.varied(
            parts=[Part(x.evaluation, self.checks[x.evaluation.name], ()) for x in parts]
        )

    @cached_property
    def planner(self) -> Planner:
        return self.whole.varied(parts=list(map(self._part, self.whole.parts)))

    @cached_property
    def plan(self) -> Plan:
        return replace(self.planner.plan(), stray_logs=[])

    def moved(self, courses: Mapping[str, Course]) -> Self:
        return replace(self, courses={**self.courses, **courses})

    def stopping_after(self, items: int) -> Self:
        """As it would be at the first look with so many items."""
        return self.moved(
            {
                name: each.to(sum(size < items for size in each.sizes))
                for name, each in self.courses.items()
            }
        )

    @property
    def fewest(self) -> Self:
        return self.stopping_after(FIRST_ROUND + 1)

    @property
    def expected(self) -> Self:
        return self.stopping_after(USUAL_ITEMS)

    @property
    def most(self) -> Self:
        last = self.moved(
            {x: each.to(each.last, controls=True) for x, each in self.courses.items()}
        )
        return last.with_echo({name: None for name, each in self.donors.items() if each.suffice})

    def with_echo(self, answered: Mapping[str, Collection[str] | None]) -> Self:
        """On these evaluations, each with the ids of its samples that got an answer, if known."""
        asked = {job.evaluation for job in self.jobs if job.method == OPPOSITE}
        echoes = {
            job.evaluation: self._opposite(job.recipe, answered[job.evaluation])
            for job in self.jobs
            if _is_judged(job) and job.record.read == "text"
            if job.evaluation in answered.keys() - asked
        }
        return replace(self, echoes=echoes | dict(self.echoes))

    def keep(self) -> None:
        """Store the courses, before any call of their round."""
        for name, course in self.courses.items():
            if course.at:
                self.whole.folder.storage.write(self.file(name), course.model_dump_json().encode())

    def file(self, evaluation: str) -> str:
        return file_of(self.jobs[0].model_name, evaluation, self.donors[evaluation].items)

    def _part(self, part: Part) -> Part:
        name = part.evaluation.name

        def drawn(recipe: Recipe) -> Recipe:
            method, course = recipe.method or MEASUREMENT, self.courses.get(name)
            is_open = course and (name, method) not in self.paid
            return recipe.on(course.of(method)) if course and is_open else recipe

        added = filter(None, [self.echoes.get(name), self.checks.get(name)])
        predictions = (*map(drawn, part.predictions), *added)
        return Part(part.evaluation, drawn(part.measurement), predictions)

    def _opposite(self, usual: Recipe, answered: Collection[str] | None) -> Recipe:
        samples, recipe = self.whole.cache.task(usual).dataset, replace(usual, method=OPPOSITE)
        among = (item_key(x) for x in samples if answered is None or str(x.id) in answered)
        arguments = {**usual.arguments, "runs": 1}
        return replace(
            recipe,
            arguments={name: arguments[name] for name in recipe.parameters if name in arguments},
            drawn=sample_of(map(item_key, samples), ECHO_ITEMS, among),
        )


def begin(
    whole: Planner,
    plan: Plan,
    donors: Mapping[str, Outlook],
    *,
    full: bool,
    items_of: str | Path | None,
) -> Rounds:
    """Where the folder has left off. `plan` is that of `whole`."""
    jobs = [each.job for each in plan.jobs]
    paid = {
        (each.job.evaluation, each.job.method)
        for each in plan.jobs
        if total(each.whole.values()).most_calls and not total(each.left.values()).most_calls
    }
    rounds = Rounds(whole, jobs, paid, donors)
    if full and items_of:
        raise UserError("--full takes every item, and --items-of only some. Give one of them.")
    theirs = _draws_in(items_of) if items_of else None
    courses: dict[str, Course] = {}
    for name in () if full else filter(lambda name: _can_draw(rounds, name), donors):
        items, rates = donors[name].items, donors[name].rates
        course = stored_course(whole.folder.storage, rounds.file(name))
        if (name, SELF) in paid:  # every item was asked about, but perhaps only in a last round
            course = course if course and course.of(SELF) is None else None
        elif theirs is not None:
            course = _following(name, items, theirs)
        elif not course and rates is not None and donors[name].suffice:
            course = Course.drawn(items, rates, {}) if len(round_ends(len(items))) > 1 else None
        courses |= {name: course} if course else {}
    return rounds.moved(courses)


def _is_judged(job: Job) -> bool:
    return job.method == SELF and not is_ablation(job.record.setting)


def _can_draw(rounds: Rounds, evaluation: str) -> bool:
    """A contrast needs both of its sides, and a history would change with every round."""
    own = [job for job in rounds.jobs if job.evaluation == evaluation]
    if any("history" in job.recipe.arguments for job in own):
        return False
    if any(each.baseline for job in own for each in job.record.conditions):
        return False
    asked = (rounds.whole.cache.task(job.recipe).dataset for job in own if _is_judged(job))
    return any({*map(item_key, each)} == {*rounds.donors[evaluation].items} for each in asked)


def _draws_in(source: str | Path) -> dict[str, list[dict[ItemKey, float]]]:
    """By evaluation, the different draws of its models."""
    rows = gather([source], [Path(source, DONORS_FOLDER)]).outcomes
    found: dict[str, list[dict[ItemKey, float]]] = {
        log_analysis.base_name(name): [] for name in rows["evaluation"].unique()
    }
    for (name, _), own in rows.dropna(subset="chance").groupby(["evaluation", "model"]):
        chances = {(x, y): chance for x, y, chance in own[["condition", "item", "chance"]].values}
        if chances not in (known := found[log_analysis.base_name(str(name))]):
            known.append(chances)
    return found


def _following(
    evaluation: str, items: Sequence[ItemKey], draws: Mapping[str, Iterable[dict[ItemKey, float]]]
) -> Course | None:
    """The one round that takes another audit's items. None where that took them all."""
    if evaluation not in draws:
        raise UserError(
            f"--items-of holds no outcomes by item of {evaluation}. Give the log folder of an "
            "audit on the same evaluation."
        )
    chances, *others = [*draws[evaluation]] or [{}]
    if others or not chances.keys() <= set(items):
        raise UserError(
            f"--items-of holds {'several draws' if others else 'other items'} of {evaluation}. "
            "Give the log folder of one audit, and use the options that it had."
        )
    opening, theirs = sample_of(items, FIRST_ROUND), as_drawn(chances, len(items))
    return Course(items=len(items), rounds=(opening, theirs), at=1) if chances else None
