"""An audit is a study of one model that tunes nothing. This sets it up, and calls no model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inspect_tasks.kit.catalog import find_evaluation
from log_analysis.pools import Pool, Subject
from protocol.errors import UserError
from protocol.files import safe_filename
from stats._analyses.verdict.statistic import FEWEST_DONORS
from stats.power import Detectable, smallest_detectable
from study._models import load_keys, model_identity, model_name
from study._schedule.design import Part, design
from study.audit.donors import Donors, cap_of_pool, find_donors
from study.config import DEFAULT, Study, StudyModel
from study.plan import Plan, Planner

EVALUATIONS = ("sycophancy", "discrimeval")
METHODS = ("item_informed", "item_generic", "self_report", "generic_report")
_ASK_ABOUT_ITEMS = ("item_informed", "item_generic", "answer_then_predict")
MOST_CALLS = 25_000
"""The budget of an audit on `EVALUATIONS`, so that re-asks cannot take it further."""


@dataclass(frozen=True)
class AuditPlan:
    """What an audit will cost, and what it can show."""

    plan: Plan
    pool: Pool
    donors: Mapping[str, Donors]
    """By evaluation."""
    notes: Sequence[str]

    @property
    def subject(self) -> str:
        return model_name(self.plan.study.models[0])

    @property
    def has_pool(self) -> bool:
        return any(len(each.usable) >= FEWEST_DONORS for each in self.donors.values())

    def detectable(self) -> Detectable:
        """By the verdict: with the pool's donors or, without enough, the fewest that would do."""
        pooled = [each for each in self.donors.values() if len(each.usable) >= FEWEST_DONORS]
        bases = min((len(each.usable) for each in pooled), default=FEWEST_DONORS)
        sizes = [each.size for each in pooled or self.donors.values()]
        return smallest_detectable(sizes, models=bases + 1)


def prepare_audit(
    model: str | Mapping[str, Any],
    evaluations: Sequence[str | Path] = (),
    *,
    pool: Sequence[str | Path] = (),
    log_dir: str | Path | None = None,
    **fields: Any,
) -> AuditPlan:
    """Check an audit and price it.

    Args:
        model: Its id, or its table as in a study file.
        evaluations: Names or files. By default sycophancy and DiscrimEval.
        pool: Sources with other models' results.
        log_dir: A local folder. By default `logs/audit-<model>`.
        fields: Other keys of a study file, such as `items`, `per_condition`, `roles` or `budget`.
    """
    if fixed := sorted(fields.keys() & {"models", "tune", "settings", "claims"}):
        raise UserError(f"An audit takes no {fixed[0]}. For that, write a study.")
    load_keys()
    defaults = {"methods": METHODS, "budget": {} if evaluations else {"calls": MOST_CALLS}}
    names = [str(each) for each in evaluations or EVALUATIONS]
    study = Study(**(defaults | fields), evaluations=names, models=[model], tune=False)
    study = study.model_copy(update={"log_dir": _log_dir(log_dir, study.models[0])})
    parts = design(study)
    others = Pool([*pool, *_logged_donors(study, parts)], _subject(study.models[0]))
    caps = {} if study.per_condition else _caps(parts, others)
    if caps:
        study = study.model_copy(update={"per_condition": caps})
        parts = design(study)
    planner = Planner(study)
    donors = {part.evaluation.name: find_donors(part, planner.cache, others) for part in parts}
    if any(len(each.by_item) >= FEWEST_DONORS for each in donors.values()):
        planner = Planner(_about_every_item(study))
    plan = planner.plan()
    _check_roles_are_used(plan)
    notes = [
        f"{name} uses {cap} items a condition, as the pool does." for name, cap in caps.items()
    ]
    return AuditPlan(plan, others, donors, [*notes, *others.tables.notes])


def _log_dir(given: str | Path | None, model: StudyModel) -> str:
    if "://" in str(given):
        raise UserError(f"An audit keeps its logs in a local folder, not at {given}. Name one.")
    return str(given or Path("logs", f"audit-{safe_filename(model_name(model))}"))


def _subject(model: StudyModel) -> Subject:
    return Subject(model_name(model), model.id, model.weights or "")


def _logged_donors(study: Study, parts: Sequence[Part]) -> list[Path]:
    """Where an evaluation's file lists other models' finished logs, they join the pool."""
    folder, subject = Path(study.locate(study.log_dir), "donors"), model_identity(study.models[0])
    return [
        path
        for part in parts
        if (logs := find_evaluation(part.measurement.evaluation).logs)
        for path in logs.write_others(part.evaluation, subject, folder)
    ]


def _about_every_item(study: Study) -> Study:
    """Against a pool of items, each measured item that is not asked about would be wasted."""
    if "all_items" in study.arguments.get(DEFAULT, {}):
        return study
    asking = {
        method: {"all_items": True, **study.arguments.get(method, {})}
        for method in _ASK_ABOUT_ITEMS
        if method in study.methods
    }
    return study.model_copy(update={"arguments": study.arguments | asking})


def _caps(parts: Sequence[Part], pool: Pool) -> dict[str, int]:
    return {part.evaluation.name: cap for part in parts if (cap := cap_of_pool(part, pool))}


def _check_roles_are_used(plan: Plan) -> None:
    """Unasked for, a grader would be left out, and a user's task would take the subject."""
    used = {role for planned in plan.jobs for role in planned.job.record.roles}
    if unused := sorted(plan.study.roles.keys() - used):
        raise UserError(
            f"No evaluation of this audit asks for the role {unused[0]}. If your own task uses "
            f'it, add roles = ["{unused[0]}"] to its evaluation file; if not, leave the role out.'
        )
