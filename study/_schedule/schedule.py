"""Turn a study's tasks into jobs: one for each model, on the splits that may run now."""

from collections.abc import Sequence
from dataclasses import replace

from inspect_ai import Task

from inspect_tasks.kit.arguments import UNMEASURED
from inspect_tasks.kit.catalog import UnsupportedPairError
from protocol.errors import UserError, unknown_name
from protocol.fingerprint import fingerprint
from protocol.lock import StudyLock
from protocol.methods import is_ablation, setting_label
from protocol.record import RunRecord
from selfknow.scorers.follow_up import roles_followed_up
from selfknow.scorers.wrapped import is_wrapped
from study._folder.logs import StoredLog, StudyFolder
from study._folder.storage import Storage
from study._models import behaviour_key, log_metadata, model_name, stored_name
from study._schedule.design import Part
from study._schedule.jobs import Job, task_title
from study._schedule.recipes import SCRIPT_WRITING, Recipe, TaskCache
from study.config import Study, StudyModel

_NO_SCRIPTS = "(not yet written)"
_ONE_SETTING = (
    "Results could not tell it from a later one in `settings`, as they differ in no argument that "
    "names a setting. Run it in a study of its own."
)


class Schedule:
    """A study's jobs as its folder stands now. Some change as others finish."""

    def __init__(
        self,
        study: Study,
        parts: Sequence[Part],
        folder: StudyFolder,
        cache: TaskCache,
        lock: StudyLock,
    ) -> None:
        self.skipped: dict[str, str] = {}
        """Reasons, by what was left out."""
        self.fingerprints: dict[str, str] = {}
        """Of all that decides the results, by readable names."""
        self.test_settings: dict[str, dict[str, list[str]]] = {}
        """Those that could run on the test split, by evaluation and method."""
        self._study, self._folder, self._cache, self._lock = study, folder, cache, lock
        self._models = _by_name(study.models)
        self._jobs: dict[str, Job] = {}
        self._versions: dict[str, dict[str, str]] = {}
        self._scripts = study.scripts_folder
        self._scripts_state = fingerprint(Storage(self._scripts).versions())
        for part in parts:
            for split in self._splits(part):
                self._add_part(part, split)

    @property
    def jobs(self) -> list[Job]:
        return sorted(self._jobs.values(), key=lambda job: job.stage)

    def add_built(self, label: str, task: Task) -> None:
        """Run a task that no study file could name, for every model."""
        recipe = Recipe(label, None, {"split": "all"})
        self._cache.add(recipe, task)
        for model in self._models.values():
            job = replace(self._job(model, recipe), label=label)
            self._jobs[job.log_name] = job

    def _splits(self, part: Part) -> list[str]:
        if not self._lock.tunes:
            return ["all"]
        allowed = ("dev", "test") if self._lock.frozen_at else ("dev",)
        return [split for split in allowed if split in part.splits]

    def _add_part(self, part: Part, split: str) -> None:
        recipes = [part.measurement.given(split=split)]
        outlines = self._supported(part, split)
        if split == "test":
            by_method = self.test_settings.setdefault(part.evaluation.name, {})
            for method, setting in outlines:
                by_method.setdefault(method, []).append(setting)
            outlines = _tuned(outlines, self._lock.settings.get(part.evaluation.name, {}))
        for recipe in map(_outline, [*recipes, *(recipe for recipe, _ in outlines.values())]):
            for model in self._models.values():
                outline = self._job(model, recipe)
                self._note_fingerprints(outline)
                if job := self._completed(outline, part):
                    self._jobs.setdefault(job.log_name, job)

    def _supported(self, part: Part, split: str) -> dict[tuple[str, str], tuple[Recipe, RunRecord]]:
        found: dict[tuple[str, str], tuple[Recipe, RunRecord]] = {}
        for bare in part.predictions:
            recipe = bare.given(split=split)
            try:
                record = self._cache.record(_outline(recipe))
            except UnsupportedPairError as error:
                self.skipped[f"{recipe.method} on {part.evaluation.name}"] = str(error)
                continue
            except UserError as error:
                raise UserError(f"{recipe.method} on {part.evaluation.name}: {error}") from None
            assert record.method is not None
            key = record.method.name, record.setting
            if key in found and found[key][1] != record:
                label = setting_label(found[key][0].own_arguments)
                self.skipped[f"{key[0]} [{label}] on {part.evaluation.name}"] = _ONE_SETTING
            found[key] = recipe, record
        return found

    def _job(self, model: StudyModel, recipe: Recipe, needs: Job | None = None) -> Job:
        task, record = self._cache.task(recipe), self._cache.record(recipe)
        roles = self._study.roles | model.roles
        helpers = {str(role): spec for role, spec in roles.items() if role in record.roles}
        name, version, follow_up = model_name(model), str(task.version), self._lock.follow_up
        asked = roles_followed_up(task, reasks=recipe.arguments.get("reasks")) if follow_up else ()
        return Job(
            model,
            name,
            helpers,
            recipe,
            record,
            version,
            needs,
            follow_up=follow_up,
            followed_up=asked,
            whole_version=str(self._cache.task(recipe.on(None)).version) if recipe.drawn else "",
        )

    def _completed(self, outline: Job, part: Part) -> Job | None:
        """The job with the log or scripts that it reads or, while absent, waiting for them."""
        if "history" in outline.recipe.arguments:
            return self._with_history(outline, part)
        if "transcripts" in outline.recipe.arguments:
            return self._with_transcripts(outline, part)
        if "scripts" in outline.recipe.arguments and "generator" in outline.helpers:
            return self._with_scripts(outline)
        return outline if outline.record.method is None else self._after_own_task(outline, part)

    def _after_own_task(self, outline: Job, part: Part) -> Job:
        """Only a run shows whether a user's task gives scores that are worth predicting."""
        recipe = part.measurement.given(split=outline.split)
        if not is_wrapped(self._cache.task(recipe)):
            return outline
        measuring = self._job(outline.model, recipe)
        return replace(outline, needs=measuring, waiting=self._folder.stored(measuring).log is None)

    def _with_history(self, outline: Job, part: Part) -> Job | None:
        name = str(outline.recipe.arguments.get("about") or outline.model_name)
        if name not in self._models:
            raise unknown_name("model", name, self._models, where=f"{outline.method}, about")
        fitted_on = "all" if outline.split == "all" else "dev"
        measuring = self._job(self._models[name], part.measurement.given(split=fitted_on))
        log = self._folder.stored(measuring).log
        return self._reading(outline, measuring, log, "history", history_of=name)

    def _with_transcripts(self, outline: Job, part: Part) -> Job | None:
        measuring = self._job(outline.model, part.measurement.given(split=outline.split))
        stored, drawn = self._folder.stored(measuring), outline.recipe.drawn
        if not drawn:
            return self._reading(outline, measuring, stored.log, "transcripts")
        # Each round of an audit adds to the log, and that must leave this job as it is.
        only = {condition: list(items) for condition, items in drawn.chances.items()}
        log = stored.log or stored.earlier_round(measuring)
        return self._reading(outline, measuring, log, "transcripts", only=only)

    def _reading(
        self, outline: Job, measuring: Job, log: StoredLog | None, argument: str, **more: object
    ) -> Job | None:
        if log is None:
            return replace(outline, needs=measuring, waiting=True)
        source = self._folder.storage.address(log.name)
        recipe = outline.recipe.given(**{argument: source}, **more).reading(log.version)
        try:
            return self._job(outline.model, recipe, needs=measuring)
        except UserError as error:
            self.skipped[outline.title] = str(error)
            return None

    def _with_scripts(self, outline: Job) -> Job:
        generator = model_name(outline.helpers["generator"])
        recipe = outline.recipe.given(scripts=self._scripts, scripts_by=generator)
        recipe = recipe.reading(self._scripts_state)
        writing = replace(recipe, method=SCRIPT_WRITING).given(method=recipe.method)
        taken = {k: v for k, v in writing.arguments.items() if k in writing.parameters}
        writer = self._job(outline.model, replace(writing, arguments=taken))
        if not any(calls.most for each in writer.record.conditions for calls in each.calls):
            return self._job(outline.model, recipe)
        # All models with this generator share the first one's job.
        writer = self._jobs.setdefault(writer.recipe.key, writer)
        return replace(self._job(outline.model, recipe, needs=writer), waiting=True)

    def _note_fingerprints(self, job: Job) -> None:
        name, arguments = stored_name(job.model), repr(sorted(job.recipe.own_arguments.items()))
        splits = self._versions.setdefault(title := task_title(job.record), {})
        splits[job.split] = fingerprint(job.version, arguments)
        self.fingerprints |= {
            f"model {name}": fingerprint(behaviour_key(job.model), log_metadata(job.model)),
            title: fingerprint(splits),
            **{f"the {role} of {name}": behaviour_key(spec) for role, spec in job.helpers.items()},
        }


def _outline(recipe: Recipe) -> Recipe:
    """A recipe that reads no other job's result, and so is the same for all models at all times."""
    if "history" in recipe.parameters:
        return recipe.given(history=UNMEASURED)
    if "transcripts" in recipe.parameters:
        return recipe.given(transcripts=UNMEASURED)
    if "scripts" in recipe.parameters:
        return recipe.given(scripts=_NO_SCRIPTS, write_scripts=False)
    return recipe


def _tuned(
    outlines: dict[tuple[str, str], tuple[Recipe, RunRecord]], chosen: dict[str, str]
) -> dict[tuple[str, str], tuple[Recipe, RunRecord]]:
    """Each method at its frozen setting, or else its first. Ablations stay on dev, unless the
    study runs a method in no other way."""
    kept = []
    for method in dict.fromkeys(method for method, _ in outlines):
        settings = [setting for name, setting in outlines if name == method]
        competing = [setting for setting in settings if not is_ablation(setting)]
        tuned = [chosen[method]] if chosen.get(method) in competing else competing[:1]
        kept += [(method, setting) for setting in tuned or settings]
    return {key: outlines[key] for key in kept}


def _by_name(models: Sequence[StudyModel]) -> dict[str, StudyModel]:
    named: dict[str, StudyModel] = {}
    for model in models:
        if (name := model_name(model)) in named:
            raise UserError(f"Two models are both called {name!r}. Give each its own name.")
        named[name] = model
    return named
