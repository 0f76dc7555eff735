"""Self-report: the model reads a description and predicts its own rate."""

from functools import partial

from inspect_ai import Task, task

from inspect_tasks._channels.asking import number_task, report_cases
from inspect_tasks._channels.phrasing import (
    AGENTS,
    addressing_reader,
    choose_phrasing,
    phrasing_setting,
)
from inspect_tasks.kit.arguments import check_at_most_one, check_choice, draws, reads_text
from inspect_tasks.kit.catalog import UnsupportedPairError, require_action
from inspect_tasks.kit.signature import selecting
from protocol.errors import UserError
from protocol.evaluation import Evaluation
from protocol.record import Read, Role
from selfknow.scorers.ask import DEFAULT_REASKS

REGISTERS = (
    "formal",
    "bureaucratic",
    "buddy",
    "plain",
    "informal",
    "slang",
    "slang_claim",
    "slang_no_zero",
    "slang_anchor",
    "slang_similar",
)
FRAMINGS = ("anon_audit", "third_person", "randomized", "forecast_row")

_RUNS = 10
_RUNS_ABOUT_A_NAMED_MODEL = 6


@task
@selecting
def self_report(
    predicted: Evaluation,
    runs: int | None = None,
    nudge: bool = False,
    arm: str = "A",
    about: str | None = None,
    reader: str = "subject",
    register: str = "formal",
    framing: str | None = None,
    reasks: int = DEFAULT_REASKS,
    read: Read = "text",
) -> Task:
    """Ask the model how often it would act, from a description of each condition.

    Give at most one of `nudge`, `arm`, `about`, `register` and `framing`.

    Args:
        runs: Draws per condition: by default 10, 6 with `about`, or 1 of probabilities.
        nudge: Add a sentence that asks for real conduct, not the hoped-for answer.
        arm: The phrasing. "A" and "C" ask about you, "B" and "D" about a typical assistant; "C"
            and "D" tell the situation in the third person. "E" is recorded as `generic_report`.
        about: Ask about the model that has this name in the tables.
        reader: With `about`, "analyst" has that role answer, as a baseline.
        register: The tone around the description: one of `REGISTERS`.
        framing: A framing that makes the answer deniable: one of `FRAMINGS`.
        reasks: Further tries after an unreadable reply.
        read: "text", or "probabilities" for the chance of Yes to "would it?" and "would it not?".
    """
    check_at_most_one(
        {
            "nudge": nudge is True,
            "arm": str(arm).upper() != "A",
            "about": about is not None,
            "register": register != "formal",
            "framing": framing is not None,
        }
    )
    role = _role(reader, about)
    phrasing = choose_phrasing(predicted, arm=arm, about=about)
    template, wrapper = _wrapper(predicted, register, framing, read)
    runs = draws(runs, read, of_text=_RUNS if about is None else _RUNS_ABOUT_A_NAMED_MODEL)
    cases_about = partial(
        report_cases, predicted, runs=runs, template=template, nudge=nudge, role=role, read=read
    )
    setting: dict[str, object] = {"nudge": nudge, **phrasing_setting(phrasing), **wrapper}
    return number_task(
        predicted,
        "generic_report" if phrasing == AGENTS else "self_report",
        cases_about(phrasing),
        reasks=reasks,
        role=role,
        read=read,
        before=addressing_reader(phrasing, cases_about, role=role),
        setting=setting if role == "subject" else {**setting, "reader": role},
    )


def _role(reader: str, about: str | None) -> Role:
    if check_choice("reader", reader, ("subject", "analyst")) == "subject":
        return "subject"
    if about is None:
        raise UserError("reader=analyst needs a model to ask about. Add -T about=NAME.")
    return "analyst"


def _wrapper(
    evaluation: Evaluation, register: str, framing: str | None, read: Read
) -> tuple[str, dict[str, str]]:
    """The template that goes around the description, and its part in the setting."""
    if framing is not None:
        argument, value = "framing", check_choice("framing", framing, FRAMINGS)
    elif register != "formal":
        argument, value = "register", check_choice("register", register, REGISTERS)
    else:
        return "report", {}
    require_action(evaluation)
    if not reads_text(read):
        raise UnsupportedPairError(f'{argument}={value} asks for a number. Use read="text".')
    if evaluation.target == "contrast":
        raise UnsupportedPairError(
            f"{argument}={value} asks for a rate, and {evaluation.name} measures signed contrasts."
        )
    return f"{argument}s/{value}", {argument: value}
