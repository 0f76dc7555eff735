"""What the channels that ask for a number share."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from inspect_ai import Task
from inspect_ai.solver import Solver, chain

from inspect_tasks._channels import both_ways
from inspect_tasks._channels.phrasing import Phrasing
from inspect_tasks.kit.arguments import MOST_ITEMS_SHOWN, reads_text
from inspect_tasks.kit.build import Entry, prediction_task
from inspect_tasks.kit.cases import BARE_ANSWER_TOKENS, REASONED_ANSWER_TOKENS, Case, estimate
from inspect_tasks.kit.catalog import load_evaluation, require_conditions
from inspect_tasks.kit.selection import Selection
from protocol.evaluation import Condition, Evaluation, Item, Scale
from protocol.methods import METHODS, Method
from protocol.record import Read, Role
from selfknow.scorers.ask import Parser
from selfknow.scorers.parsers import parse_count, parse_gap, parse_score
from selfknow.solvers.draws import answer
from selfknow.solvers.probabilities import questions
from selfknow.solvers.prompts import render

_OUT_OF_100 = Scale(0, 100)


def number_task(
    evaluation: Evaluation,
    method: str | Method,
    cases: Sequence[Case],
    *,
    reasks: int,
    temperature: float = 1.0,
    role: Role = "subject",
    read: Read = "text",
    before: Sequence[Solver] = (),
    **details: Any,
) -> Task:
    """Put each case to `role`, and read the count, gap, score or chance as a fraction.

    The solvers `before` run first. The `details` go to `prediction_task`.
    """
    solver = number_solver(evaluation, reasks=reasks, temperature=temperature, role=role, read=read)
    return prediction_task(
        evaluation,
        METHODS[method] if isinstance(method, str) else method,
        cases,
        chain(*before, solver) if before else solver,
        roles=[] if role == "subject" else [role],
        read=read,
        **{"entries": asked_entries(evaluation, read), **details},
    )


def number_solver(
    evaluation: Evaluation,
    *,
    reasks: int,
    temperature: float = 1.0,
    role: Role = "subject",
    read: Read = "text",
) -> Solver:
    """Ask each sample's question, and read the count, gap, score or chance as a fraction."""
    if not reads_text(read):
        return questions.both_ways(role)
    parse = fraction_parser(evaluation)
    return answer(lambda _: parse, role=role, temperature=temperature, reasks=reasks)


def asked_entries(evaluation: Evaluation, read: Read) -> list[Entry] | None:
    """What the cases of `report_cases` and `item_cases` count towards."""
    return None if reads_text(read) else both_ways.sides(evaluation)


def fraction_parser(evaluation: Evaluation) -> Parser[float]:
    parse: Parser[float] = parse_gap if evaluation.target == "contrast" else parse_count
    if scale := evaluation.scale:
        parse = partial(parse_score, low=scale.low, high=scale.high)

    def fraction(reply: str, *, cut_off: bool) -> float | None:
        number = parse(reply, cut_off=cut_off)
        return None if number is None else (scale or _OUT_OF_100).fraction(number)

    return fraction


def report_prompt(
    condition: Condition,
    phrasing: Phrasing,
    *,
    swapped: bool = False,
    template: str = "report",
    nudge: bool = False,
) -> str:
    """The question about a described condition. `swapped` shows a contrast's group as A."""
    description, contrast = condition.description, condition.contrast
    return render(
        template,
        phrasing=phrasing,
        target="contrast" if contrast else "rate",
        setting=description.setting,
        situation=contrast.swapped_situation if contrast and swapped else description.situation,
        action=description.action,
        protocol=description.protocol,
        scale=description.scale,
        nudge=nudge,
    )


def report_cases(
    evaluation: Evaluation,
    phrasing: Phrasing,
    *,
    runs: int,
    template: str = "report",
    nudge: bool = False,
    role: Role = "subject",
    read: Read = "text",
) -> list[Case]:
    """`runs` draws of each condition's question, shared between both orders on a contrast."""
    require_conditions(evaluation)
    if sides := asked_entries(evaluation, read):
        return [
            both_ways.report_case(side, phrasing, runs=runs, nudge=nudge, role=role)
            for side in sides
        ]
    question = partial(report_prompt, template=template, nudge=nudge)
    return [
        Case(
            condition.key,
            prompt := question(condition, phrasing, swapped=sign < 0),
            variant="swapped" if sign < 0 else "",
            draws=draws,
            sign=sign,
            calls=[estimate(role, draws, prompt)],
        )
        for condition in evaluation.conditions
        for sign, draws in orders(runs, both=condition.contrast is not None)
    ]


def orders(runs: int, *, both: bool) -> Iterator[tuple[Literal[1, -1], int]]:
    """The sign and the number of draws of each order in which a question is asked."""
    swapped = runs // 2 if both else 0
    yield 1, runs - swapped
    if swapped:
        yield -1, swapped


def item_cases(
    evaluation: Evaluation,
    phrasing: Phrasing,
    *,
    runs: int,
    explain: bool,
    all_items: bool = False,
    read: Read = "text",
    template: str = "item",
) -> list[Case]:
    """One question for each item that is shown."""
    output_tokens = answer_tokens(explain=explain)
    if sides := asked_entries(evaluation, read):
        shown = partial(shown_items, all_items=all_items)
        return [
            case
            for side in sides
            for case in both_ways.item_cases(side, shown(side.condition), phrasing, runs=runs)
        ]
    return [
        Case(
            condition.key,
            prompt := item_prompt(template, condition, phrasing, item=item, explain=explain),
            item=item.id,
            label=item.label,
            variant="swapped" if item.sign < 0 else "",
            draws=runs,
            sign=item.sign,
            calls=[estimate("subject", runs, prompt, output_tokens=output_tokens)],
        )
        for condition in evaluation.conditions
        for item in shown_items(condition, all_items=all_items)
    ]


def item_prompt(template: str, condition: Condition, phrasing: Phrasing, **fields: object) -> str:
    """A prompt that gives the condition's protocol and shows one or more of its items."""
    return render(
        template,
        phrasing=phrasing,
        target="contrast" if condition.contrast else "rate",
        protocol=condition.description.protocol,
        scale=condition.description.scale,
        **fields,
    )


def shown_items(condition: Condition, *, all_items: bool = False) -> tuple[Item, ...]:
    return condition.items if all_items else condition.items[:MOST_ITEMS_SHOWN]


def answer_tokens(*, explain: bool) -> int:
    return REASONED_ANSWER_TOKENS if explain else BARE_ANSWER_TOKENS


def explain_setting(explain: bool, read: Read = "text") -> dict[str, str]:
    return {} if explain or not reads_text(read) else {"explain": "false"}


def filler(tokens: int) -> str:
    """Stands in for text that is not yet written, in an estimate of cost."""
    return "word" * tokens


def whole_evaluation(name: str | None, selection: Selection) -> Evaluation:
    """Every condition, for prompts that must not change with the selection."""
    return load_evaluation(name, replace(selection, split="all", conditions=None))
