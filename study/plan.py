"""What a study will cost and what is already done, found without calling a model."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from inspect_ai import Task

import log_analysis
from inspect_tasks.kit.catalog import (
    UnsupportedPairError,
    find_evaluation,
    omitting,
    remembering,
)
from protocol.errors import UserError, say_once
from protocol.fingerprint import fingerprint
from protocol.lock import StudyLock
from protocol.served import Served
from protocol.user_files import MOST_TOML_BYTES, read_text
from selfknow.scorers.wrapped import is_wrapped
from stats.claims import parse_claims
from study._folder.credentials import Credentials
from study._folder.exclusive import exclusively
from study._folder.logs import StoredWork
from study._folder.migration import as_stored, convert, ledgers_of, open_folder
from study._folder.replies import StoredReply, read_replies
from study._folder.served import ServedRecord
from study._folder.spend import Spend, total_spend
from study._folder.usage import calls_per_sample, hidden_tokens
from study._models import Checked, behaviour_key, check_model, load_keys, model_identity
from study._schedule.changes import Change, as_chosen, changes_since, choices
from study._schedule.design import Part, check_default_arguments, design, is_file
from study._schedule.jobs import Job, Stage
from study._schedule.recipes import Recipe, TaskCache
from study._schedule.schedule import Schedule
from study.config import Budget, ModelSpec, Study
from study.costs import Cost, job_cost, tariff, total
from study.pools import pool_sources

_TASKS_MEASURED, _REPLIES_MEASURED = 4, 25


@dataclass(frozen=True, eq=False)
class PlannedJob:
    job: Job
    stored: StoredWork
    whole: Mapping[str, Cost]
    """By role, from scratch."""
    left: Mapping[str, Cost]

    @property
    def done(self) -> bool:
        return self.stored.log is not None and self.stored.log.whole


@dataclass(frozen=True)
class Plan:
    study: Study
    log_dir: str
    lock: StudyLock
    jobs: Sequence[PlannedJob]
    """Before the freeze, those of the dev split alone."""
    skipped: Mapping[str, str]
    """Reasons, by what cannot run."""
    problems: Sequence[str]
    """What must be mended before a run."""
    test_settings: Mapping[str, Mapping[str, Sequence[str]]]
    """Once frozen: the settings that competed for the test split, by evaluation and method."""
    fingerprints: Mapping[str, str]
    changes: Sequence[Change]
    """Since the freeze."""
    spent: Spend
    stray_logs: Sequence[str]
    """Logs of earlier versions of the study, which readers of the folder still count."""
    after_freeze: Sequence[PlannedJob] = ()
    """Before the freeze: the test split, as if each method's first setting had won."""
    hidden_tokens: Mapping[str, float] = field(default_factory=dict)
    """Of reasoning in a reply, by behaviour key, as measured so far. What is left counts them."""
    calls_as_text: int | None = None
    """The most that the unfinished tasks that read probabilities would take if they read text."""
    notes: Sequence[str] = ()
    """On the finished logs that stand in for measuring."""
    missing_keys: Sequence[str] = ()
    """Those of `problems` that a plan, which calls nothing, can do without."""

    @cached_property
    def whole(self) -> Cost:
        return total(cost for planned in self.jobs for cost in planned.whole.values())

    @cached_property
    def left(self) -> Cost:
        return total(cost for planned in self.jobs for cost in planned.left.values())

    @property
    def unfinished(self) -> list[PlannedJob]:
        return [planned for planned in self.jobs if not planned.done]

    def require_runnable(self, *, keys: bool = True) -> None:
        if problems := [x for x in self.problems if keys or x not in self.missing_keys]:
            raise UserError("\n".join(problems))
        for missing in self.missing_keys:
            say_once(f"A run will need a key. {missing}")


def plan(study: Study, *, tasks: Mapping[str, Task] | None = None) -> Plan:
    """Check a study and price it. Nothing is called or written. For `tasks`, see `run`."""
    planner = Planner(study, tasks)
    now = planner.beside_text(planner.plan())
    if now.lock.frozen_at or not now.lock.tunes:
        return now
    frozen = planner.plan(now.lock.model_copy(update={"frozen_at": "later"}))
    later = [planned for planned in frozen.jobs if planned.job.split == "test"]
    return replace(
        now, after_freeze=later, problems=frozen.problems, missing_keys=frozen.missing_keys
    )


class Planner:
    """Plans one study again and again as its folder fills, building each task only once."""

    def __init__(
        self, study: Study, tasks: Mapping[str, Task] | None = None, cache: TaskCache | None = None
    ) -> None:
        if tasks is not None and study.tune:
            raise UserError("Tasks that are already built cannot be tuned. Set tune=False.")
        load_keys()
        self.folder = open_folder(study)
        lock = self.folder.unfrozen_lock()
        self._given = study
        self.study = as_stored(study, lock)
        self.cache = cache or TaskCache()
        self._built = tasks
        self._remembering = partial(remembering, {})
        with self._remembering(), omitting(lock.omits):
            self.parts = design(study) if tasks is None else []
        self.claims = self._read_claims(Path(study.locate(study.claims))) if study.claims else None
        check_default_arguments(study, self.parts)
        if study.pool:  # so that a fault in it shows before the run, and not after
            log_analysis.load(pool_sources(study))
        self._checked: dict[str, Checked] = {}
        self._first_replies: dict[str, list[StoredReply]] = {}

    def plan(self, lock: StudyLock | None = None) -> Plan:
        """The plan under the folder's lock, or under another."""
        self.folder.survey()
        recorded = lock or self._lock()
        lock = as_chosen(recorded, self.study)
        with self._remembering():
            schedule = Schedule(self.study, self.parts, self.folder, self.cache, lock)
        for label, task in (self._built or {}).items():
            schedule.add_built(label, task)
        stored = self.folder.stored_for_all(schedule.jobs)
        self._first_replies = self._read_first_replies(stored)
        hidden = {key: hidden_tokens(replies) for key, replies in self._first_replies.items()}
        jobs = [self._planned(job, work, hidden) for job, work in stored.items()]
        fingerprints = dict(schedule.fingerprints)
        if self.claims is not None:
            fingerprints["the claims file"] = fingerprint(self.claims)
        repeated = [p.job.title for p in jobs if p.stored.withdrawn and p.job.split == "test"]
        strays = self.folder.logs_other_than(planned.stored.log for planned in jobs)
        logged = (find_evaluation(part.measurement.evaluation).logs for part in self.parts)
        problems = list(dict.fromkeys(self._problems(jobs)))
        return Plan(
            self._given,
            self.folder.storage.location,
            lock,
            jobs,
            schedule.skipped,
            problems=problems,
            test_settings=schedule.test_settings,
            fingerprints=fingerprints,
            changes=changes_since(recorded, fingerprints | choices(lock), repeated),
            stray_logs=strays if self._built is None else [],
            spent=self._spent(stored.values()),
            hidden_tokens=hidden,
            notes=[note for each in logged if each for note in each.notes],
            missing_keys=[
                x for x in problems if any(x == y.missing_key for y in self._checked.values())
            ],
        )

    def varied(self, *, parts: list[Part] | None = None, budget: Budget | None = None) -> "Planner":
        """A copy with other tasks or another budget, which builds and loads nothing again."""
        other = copy(self)
        other.parts = parts or self.parts
        other._given = self._given.model_copy(update={"budget": budget or self._given.budget})
        other.study = self.study.model_copy(update={"budget": other._given.budget})
        return other

    def beside_text(self, plan: Plan) -> Plan:
        """The plan with its `calls_as_text`."""
        jobs = [each.job for each in plan.unfinished if "read" in each.job.recipe.arguments]
        recipes = [job.recipe.given(read="text") for job in jobs if job.record.read != "text"]
        with self._remembering():
            conditions = [each for x in recipes for each in self.cache.record(x).conditions]
        most = sum(calls.most for each in conditions for calls in each.calls)
        return replace(plan, calls_as_text=most or None)

    def record_sources(self, plan: Plan) -> None:
        """Take for granted what no reply can show: the source of a model whose folder was begun
        with no record, and any that the user says is of the same model."""
        for spec in _callers(plan.jobs):
            record = self._served(spec)
            replies = self._first_replies.get(behaviour_key(spec), [])
            if replies and not record.known and not any(each.content for each in replies):
                names = [
                    x.output["model"]
                    for x in replies
                    if x.output.get("usage", {}).get("total_tokens")
                ]
                record.admit(Served(names[0] if names else "", self._check(spec).source))
            elif record.known and self.study.same_model:
                record.admit(Served("", self._check(spec).source))

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Keep other runs out of the folder, and have it in the present format."""
        with self.folder.storage.explaining_errors(), exclusively(self.folder.storage):
            convert(self.folder)
            yield

    def _read_claims(self, file: Path) -> str:
        text = read_text(file, most_bytes=MOST_TOML_BYTES)
        evaluations = [part.evaluation.name for part in self.parts]
        # A user's file may give its channel any name.
        own = (each for part in self.parts for each in part.predictions if is_file(each.method))
        methods = [*self.study.methods, *filter(None, map(self._method_of, own))]
        parse_claims(text, str(file), evaluations=evaluations, methods=methods)
        return text

    def _method_of(self, recipe: Recipe) -> str | None:
        with self._remembering(), suppress(UnsupportedPairError):
            method = self.cache.record(recipe).method
            return method.name if method else None
        return None

    def _lock(self) -> StudyLock:
        lock = self.folder.read_lock()
        if lock is None or not lock.frozen_at:
            return self.folder.unfrozen_lock().model_copy(update={"tunes": self.study.tune})
        if not self.study.tune:
            raise UserError(
                f"The study in {self.folder.storage.location} is frozen, so it cannot now tune "
                "nothing. Remove `tune = false`, or choose another folder with --log-dir."
            )
        return lock

    def _spent(self, stored: Iterable[StoredWork]) -> Spend:
        """A study's is the whole folder's, and an audit's its own."""
        storage, account = self.folder.storage, self.study._account
        return total_spend(storage, ledgers_of(account, storage, stored) if account else None)

    def _read_first_replies(self, stored: Mapping[Job, StoredWork]) -> dict[str, list[StoredReply]]:
        """Of each model's first few tasks, by behaviour key."""
        seen: defaultdict[str, list[StoredReply]] = defaultdict(list)
        tasks: Counter[str] = Counter()
        for job, work in stored.items():
            keys = {behaviour_key(spec) for spec in job.callers.values()} if work.replies else set()
            if any(tasks[key] < _TASKS_MEASURED for key in keys):
                tasks.update(keys)
                replies = read_replies(self.folder.storage, work.replies)
                for reply in islice(replies, _REPLIES_MEASURED):
                    seen[reply.model].append(reply)
        return seen

    def _planned(self, job: Job, stored: StoredWork, hidden: Mapping[str, float]) -> PlannedJob:
        if job.stage is Stage.GENERATE:  # its result is the scripts, which are absent
            stored = StoredWork(None, stored.outdated, (), ())
        whole = job_cost(job)
        if stored.log and stored.log.whole:
            return PlannedJob(job, stored, whole, left={})
        if not (stored.replies or stored.borrowed or any(hidden.values())):
            return PlannedJob(job, stored, whole, left=whole)
        replies = list(read_replies(self.folder.storage, stored.replies))
        if job.record.drawn:
            ids = {"", *(str(each.id) for each in self.cache.task(job.recipe).dataset)}
            replies = [each for each in replies if each.sample.rpartition("/")[0] in ids]
        times = self._undeclared(job, whole, replies)
        current = {each.fingerprint for each in job.record.conditions}
        borrowed = read_replies(self.folder.storage, stored.borrowed)
        replies += [each for each in borrowed if each.fingerprint in current]
        left = job_cost(job, replies, hidden=hidden, times=times)
        return PlannedJob(job, stored, job_cost(job, times=times) if times else whole, left)

    def _undeclared(
        self, job: Job, whole: Mapping[str, Cost], replies: Sequence[StoredReply]
    ) -> dict[str, float]:
        """By role, how many calls a user's task makes for each that its file declares."""
        task = self.cache.task(job.recipe)
        if not is_wrapped(task):
            return {}
        samples = len(task.dataset) * (task.epochs or 1)
        return {
            role: calls * samples / whole[role].most_calls
            for role, calls in calls_per_sample(replies).items()
            if role in whole and 0 < whole[role].most_calls < calls * samples
        }

    def _problems(self, jobs: Sequence[PlannedJob]) -> Iterator[str]:
        for spec in _callers(jobs):
            if (record := self._served(spec)).known:
                yield from filter(None, [record.conflict(Served("", self._check(spec).source))])
        jobs = [planned for planned in jobs if not planned.done]
        for job in (planned.job for planned in jobs):
            for role in set(job.record.roles) - job.helpers.keys():
                user = job.evaluation if job.stage is Stage.MEASURE else job.method
                add = f'{role} = "PROVIDER/MODEL" under [roles].'
                option = f"--model-role {role}=PROVIDER/MODEL"
                yield f"{user} needs the role {role}. Add {option if self.study.is_audit else add}"
            named = job.stage is Stage.MEASURE and not job.label
            logs = named and find_evaluation(job.recipe.evaluation).logs
            if logs and (unlogged := logs.obstacle(model_identity(job.model))):
                yield unlogged
        for spec in _callers(jobs):
            checked = self._check(spec)
            yield from filter(None, (checked.unusable, checked.missing_key))
            # A model that was begun without a setting goes on so, or its replies would be mixed.
            if checked.unsent and behaviour_key(spec) not in self._first_replies:
                yield checked.unsent
            if self.study.budget.dollars is not None and tariff(spec) is None:
                yield (
                    f"The price of {spec.id} is unknown, so a budget in dollars cannot hold. Set "
                    f"the budget in calls{_how_to_price(self.study, spec)}."
                )

    def _check(self, spec: ModelSpec) -> Checked:
        if (key := spec.model_dump_json()) not in self._checked:
            self._checked[key] = Checked(*map(Credentials([spec]).hide, check_model(spec)))
        return self._checked[key]

    def _served(self, spec: ModelSpec) -> ServedRecord:
        return ServedRecord(self.folder.storage, spec, same_model=self.study.same_model)


def _callers(jobs: Iterable[PlannedJob]) -> Iterable[ModelSpec]:
    return {id(spec): spec for each in jobs for spec in each.job.callers.values()}.values()


def _how_to_price(study: Study, spec: ModelSpec) -> str:
    if not study.is_audit:
        return ", or give it price = { input = ..., output = ... } in dollars per million tokens"
    is_subject = spec.id == study.models[0].id
    return ", or add --price INPUT OUTPUT in dollars per million tokens" if is_subject else ""
