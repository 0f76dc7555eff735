"""The ablations that change whom a question is about, and the checks of their arguments."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from inspect_ai.solver import Solver, chain

from inspect_tasks._cases import Case
from inspect_tasks._catalog import UnsupportedPairError
from protocol.errors import UserError, unknown_name
from protocol.evaluation import Evaluation
from protocol.record import Role
from solvers.readers import reword_for
from solvers.subjects import ARMS, Subject


def choose_subject(evaluation: Evaluation, *, arm: str, about: str | None) -> Subject:
    """Whom the `arm` and `about` arguments ask about."""
    if about is not None:
        return Subject("named", name=model_name("about", about))
    subject = ARMS[check_choice("arm", str(arm).upper(), list(ARMS))]
    if subject.needs_third_person and not evaluation.has_third_person:
        raise UnsupportedPairError(
            f"Arm {arm} needs third-person descriptions, and {evaluation.name} has none."
        )
    return subject


def subject_setting(subject: Subject) -> dict[str, str]:
    """A subject's part in the setting. Arms A and E have none, as each is a method itself."""
    if subject.who == "named":
        return {"about": subject.name}
    return next(({"arm": arm} for arm in "BCD" if ARMS[arm] == subject), {})


def addressing_reader(
    solver: Solver,
    subject: Subject,
    cases_about: Callable[[Subject], Sequence[Case]],
    *,
    role: Role = "subject",
) -> Solver:
    """`solver`, but a model that is asked about itself by name is not told "not about you"."""
    if subject.who != "named":
        return solver
    prompts = {case.id: str(case.input) for case in cases_about(replace(subject, is_reader=True))}
    return chain(reword_for(subject.name, lambda sample: prompts[sample], role=role), solver)


def model_name(argument: str, value: object) -> str:
    """A model's name from the command line, which splits text at commas and reads numbers."""
    name = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    if not name.strip() or ";" in name:
        raise UserError(f"{argument} must be a model's name without a semicolon, not {name!r}.")
    return name


def check_choice(argument: str, value: str, choices: Sequence[str]) -> str:
    if value not in choices:
        raise unknown_name(argument, value, choices)
    return value


def check_at_most_one(changed: Mapping[str, bool]) -> None:
    """Refuse two variations at once: each is measured against the plain question."""
    if len(names := [name for name, is_set in changed.items() if is_set]) > 1:
        raise UserError(
            f"{' and '.join(names)} each vary the plain question, and cannot be combined. "
            "Run one at a time."
        )
