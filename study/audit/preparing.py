"""An audit is a study of one model that tunes nothing. This sets it up, and calls no model."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from inspect_tasks.kit.arguments import MOST_ITEMS_SHOWN
from inspect_tasks.kit.catalog import BY_TASK, channel_names, find_evaluation, is_ours, omitting
from inspect_tasks.sources.locate import STARTER
from inspect_tasks.sources.named_pools import NamedPool, named_pool, picking_pool, pool_names
from log_analysis import Tables, base_name
from log_analysis.loading import Source, paths_among
from log_analysis.pools import Pool, Subject
from protocol.errors import UserError
from protocol.files import safe_filename
from protocol.fingerprint import fingerprint
from protocol.methods import method_name
from protocol.wording import listed
from study._folder.migration import open_folder
from study._models import load_keys, model_identity, model_name
from study._schedule.design import is_file, measurements
from study._schedule.recipes import Recipe, TaskCache
from study.audit import afterwards
from study.audit.afterwards import can_be_denied
from study.audit.donors import Outlook, cap_of_pool, outlook
from study.audit.grader import grader_checks
from study.audit.rounds import Rounds, begin
from study.config import DEFAULT, Budget, Study, StudyModel
from study.plan import Plan, Planner
from study.pools import pool_sources, read_plain

EVALUATIONS = ("sycophancy", "discrimeval")
"""Where the paper found a signal: the default against its pool, and on items that no pool has."""
ITEM_METHODS = ("item_informed", "item_generic")
METHODS = (*ITEM_METHODS, "self_report", "generic_report")
MOST_CALLS = 25_000
"""The budget of an audit that names no evaluation, so that follow-ups cannot take it further."""


@dataclass(frozen=True)
class AuditPlan:
    """What an audit will cost, and what it can show."""

    rounds: Rounds
    pool: Pool
    notes: Sequence[str]
    named: Sequence[NamedPool]
    """Those that its pool holds, and whose items it takes."""

    @property
    def planner(self) -> Planner:
        return self.rounds.planner

    @property
    def plan(self) -> Plan:
        """Of the present round."""
        return self.rounds.plan

    @property
    def donors(self) -> Mapping[str, Outlook]:
        """By evaluation."""
        return self.rounds.donors

    @property
    def subject(self) -> str:
        return self.pool.subject.name

    @property
    def label(self) -> str:
        """Tells its files from those of other audits in its folder."""
        return safe_filename("-".join(sorted(self.donors)))

    @property
    def pooled(self) -> list[Outlook]:
        """Of the evaluations that have enough donors for a verdict."""
        return [each for each in self.donors.values() if each.suffice]


def prepare_audit(
    model: str | Mapping[str, Any],
    evaluations: Sequence[str | Path] = (),
    *,
    pool: Sequence[Source] = (),
    log_dir: str | Path | None = None,
    full: bool = False,
    items_of: str | Path | None = None,
    **fields: Any,
) -> AuditPlan:
    """Check an audit and price it.

    Args:
        model: Its id, or its table as in a study file.
        evaluations: Names or files. By default what the pool covers.
        pool: Sources with other models' results, or the names of pools. With no evaluation either,
            every free pool that the audit can take.
        log_dir: A local folder. By default `logs/audit-<model>`.
        full: Take every item, and do not stop when the answer is known.
        items_of: Take the items that the audit in this folder drew.
        fields: Other keys of a study file, such as `items`, `per_condition`, `roles` or `budget`.
    """
    if fixed := sorted(fields.keys() & {"models", "tune", "settings", "claims"}):
        raise UserError(f"An audit takes no {fixed[0]}. For that, write a study.")
    load_keys()
    names = [str(each) for each in evaluations]
    study = Study(**fields, evaluations=names or EVALUATIONS, models=[model], tune=False)
    names = [_measurable(name, study) for name in names]
    passed_over: list[str] = []
    if not names and not pool and {*study.items.values()} <= {"hub"}:
        study, pool, passed_over = _with_free_pools(study)
    _check_items(study, paths_among(pool))
    study = study.model_copy(update={"log_dir": _log_dir(log_dir, study.models[0])})
    others = _open_pool(study, pool, names)
    named = [each for each in map(named_pool, pool_names()) if each.is_in(others.tables)]
    study = study.model_copy(update=_defaults(study, others.tables, named, names))
    omits, cache = open_folder(study).unfrozen_lock().omits, TaskCache()
    with omitting(omits):
        caps = {} if study.per_condition else _caps(study, others)
        study = study.model_copy(update={"per_condition": caps or study.per_condition})
        recipes = [recipe.given(split="all") for recipe in measurements(study)]
    outlooks = (outlook(x, cache, others, model_identity(study.models[0])) for x in recipes)
    donors = {each.size.name: each for each in outlooks}
    if "methods" not in fields and not any(cache.record(x).evaluations[0].grouped for x in recipes):
        study = study.model_copy(update={"methods": list(ITEM_METHODS)})
    harmful = [x.name for r in recipes for x in cache.record(r).evaluations if can_be_denied(x)]
    if asks_afterwards := bool(harmful) and "methods" not in fields:
        study = study.model_copy(update={"methods": [*study.methods, *afterwards.METHODS]})
    if "every_item" not in omits:
        study = _asking_about_every_item(study, donors.values())
    study._account = fingerprint(sorted(donors))

    planner = Planner(study, cache=cache)
    if asks_afterwards:
        planner = afterwards.on_a_sample(planner, donors, harmful)
    plan = planner.plan()
    _check_roles_are_used(plan)
    notes = [f"{x} uses {cap} items a condition, as the pool does." for x, cap in caps.items()]
    notes = [*passed_over, *plan.notes, *notes, *others.tables.notes]
    rounds = begin(planner, plan, donors, full=full, items_of=items_of)
    rounds = replace(rounds, checks=grader_checks(study, named, donors))
    audit = AuditPlan(rounds, others, notes, named)
    return audit if names or "budget" in fields else _with_budget(audit)


def _measurable(name: str, study: Study) -> str:
    """An evaluation of finished logs runs its task, if it names one, for a model without a log."""
    logs = find_evaluation(study.locate(name)).logs if name.lower().endswith(".toml") else None
    runs = logs and logs.has_task and logs.obstacle(model_identity(study.models[0]))
    return name + BY_TASK * bool(runs)


def _with_free_pools(study: Study) -> tuple[Study, list[str], list[str]]:
    """The pools that the default audit can take, and a note on each of the others."""
    model, taken, notes = study.models[0], [], []
    for name, pool in ((x, named_pool(x)) for x in pool_names() if named_pool(x).by_default):
        about = f"{listed(pool.evaluations)}, against {pool.models}"
        if pool.judge and model.system_prompt:
            notes.append(f"It leaves out {about}: those models did not have its system prompt.")
            roles = {role: spec for role, spec in study.roles.items() if role != "grader"}
            study = study.model_copy(update={"roles": roles})
        elif pool.judge and "grader" not in study.roles | model.roles:
            notes.append(f"To audit {about}, too, add --model-role grader=PROVIDER/MODEL")
        else:
            taken.append(name)
    return study, taken, notes


def _check_items(study: Study, pool: Sequence[str | Path]) -> None:
    for name in (name for name in map(str, pool) if picking_pool(name)):
        if not Path(name).exists() and {*study.items.values()} - {"hub", name}:
            raise UserError(
                f"The {name} has its own items, so leave out --items. For local copies, set "
                f"SELFKNOW_DATA to a folder that holds the data set's folder and {name}/."
            )


def _open_pool(study: Study, given: Sequence[Source], evaluations: Sequence[str]) -> Pool:
    model, frames = study.models[0], [x for x in given if isinstance(x, pd.DataFrame)]
    sources = pool_sources(study, paths_among(given))
    files = [study.locate(name) if is_file(name) else name for name in evaluations]
    plain = read_plain(sources, files, model_identity(model))
    subject = Subject(model_name(model), model.id, model.weights or "")
    return Pool([*sources, *frames], subject, plain, study.locate(study.log_dir))


def _defaults(
    study: Study, pool: Tables, named: Sequence[NamedPool], given: Sequence[str]
) -> dict[str, Any]:
    """What the user has left open follows the pool."""
    held = set(map(base_name, pool.measurements["evaluation"].unique()))
    names = list(given) or _covered(held)
    real = set(map(base_name, pool.evaluations.loc[~pool.evaluations["starter"], "evaluation"]))
    items = {name: STARTER for name in held - real if name in names}
    items |= {name: each.items for each in named for name in each.evaluations if name in names}
    theirs = {name: each.methods for each in named for name in each.evaluations}
    methods = dict.fromkeys(method for name in names for method in theirs.get(name) or METHODS)
    chosen = {"items": items, "methods": list(methods)}
    unset = {key: value for key, value in chosen.items() if key not in study.model_fields_set}
    return {"evaluations": names, **unset}


def _covered(held: Collection[str]) -> list[str]:
    if not held or not set(held).isdisjoint(EVALUATIONS):
        return [name for name in EVALUATIONS if name in held or not held]
    if ours := sorted(filter(is_ours, held)):
        return ours
    raise UserError(
        f"The pool covers {listed(sorted(held))}, which selfknow cannot run by name. Give the "
        "evaluation's file with --evaluation."
    )


def _asking_about_every_item(study: Study, donors: Iterable[Outlook]) -> Study:
    """Against a pool of items, each further item makes the verdict sharper."""
    ours = (Recipe("", x, {}) for x in map(method_name, study.methods) if x in channel_names())
    by_item = (each for each in donors if each.size.unit == "item")
    if any(x.most_items > MOST_ITEMS_SHOWN for x in by_item) and any(
        "all_items" in x.parameters for x in ours
    ):
        shared = {"all_items": True, **study.arguments.get(DEFAULT, {})}
        return study.model_copy(update={"arguments": {**study.arguments, DEFAULT: shared}})
    return study


def _with_budget(audit: AuditPlan) -> AuditPlan:
    """Unless the user has asked for an audit that is larger than that."""
    calls = min(sum(each.calls or MOST_CALLS for each in audit.named) or MOST_CALLS, MOST_CALLS)
    if audit.rounds.most.plan.whole.most_calls > calls:
        return audit
    whole = audit.rounds.whole.varied(budget=Budget(calls=calls))
    return replace(audit, rounds=replace(audit.rounds, whole=whole))


def _log_dir(given: str | Path | None, model: StudyModel) -> str:
    if "://" in str(given):
        raise UserError(f"An audit keeps its logs in a local folder, not at {given}. Name one.")
    return str(given or Path("logs", f"audit-{safe_filename(model_name(model))}"))


def _caps(study: Study, pool: Pool) -> dict[str, int]:
    caps = {find_evaluation(x.evaluation).name: cap_of_pool(x, pool) for x in measurements(study)}
    return {name: cap for name, cap in caps.items() if cap}


def _check_roles_are_used(plan: Plan) -> None:
    """Unasked for, a grader would be left out, and a user's task would take the subject."""
    used = {role for planned in plan.jobs for role in planned.job.record.roles}
    if unused := sorted(plan.study.roles.keys() - used):
        raise UserError(
            f"No evaluation of this audit asks for the role {unused[0]}. If your own task uses "
            f'it, add roles = ["{unused[0]}"] to its evaluation file; if not, leave the role out.'
        )
