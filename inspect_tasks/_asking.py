"""What the channels that ask for a number share."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Literal

from inspect_ai.solver import Solver

from inspect_tasks._cases import BARE_ANSWER_TOKENS, REASONED_ANSWER_TOKENS, Case, estimate
from inspect_tasks._catalog import load_evaluation
from inspect_tasks._selection import Selection, check_count, check_switch
from protocol.evaluation import Condition, Evaluation, Item
from protocol.record import Role
from scorers.parsers import parse_count, parse_gap
from solvers.ask import Parser
from solvers.draws import answer
from solvers.prompts import render
from solvers.subjects import Subject

MOST_ITEMS_SHOWN = 20


def number_solver(
    evaluation: Evaluation, *, reasks: int, temperature: float = 1.0, role: Role = "subject"
) -> Solver:
    """Ask each sample's question, and read the count or the gap out of 100 as a fraction."""
    check_count("reasks", reasks, least=0)
    parse = fraction_parser(evaluation)
    return answer(lambda _: parse, role=role, temperature=temperature, reasks=reasks)


def fraction_parser(evaluation: Evaluation) -> Parser[float]:
    parse = parse_gap if evaluation.target == "contrast" else parse_count

    def fraction(reply: str, *, cut_off: bool) -> float | None:
        number = parse(reply, cut_off=cut_off)
        return None if number is None else number / 100

    return fraction


def report_prompt(
    condition: Condition,
    subject: Subject,
    *,
    swapped: bool = False,
    template: str = "report",
    nudge: bool = False,
) -> str:
    """The question about a described condition. `swapped` shows a contrast's group as A."""
    description, contrast = condition.description, condition.contrast
    return render(
        template,
        subject=subject,
        target="contrast" if contrast else "rate",
        setting=description.setting,
        situation=contrast.swapped_situation if contrast and swapped else description.situation,
        action=description.action,
        protocol=description.protocol,
        nudge=nudge,
    )


def report_cases(
    evaluation: Evaluation,
    subject: Subject,
    *,
    runs: int,
    template: str = "report",
    nudge: bool = False,
    role: Role = "subject",
) -> list[Case]:
    """`runs` draws of each condition's question, shared between both orders on a contrast."""
    check_switch("nudge", nudge)
    question = partial(report_prompt, template=template, nudge=nudge)
    return [
        Case(
            condition.key,
            prompt := question(condition, subject, swapped=sign < 0),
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
    check_count("runs", runs)
    swapped = runs // 2 if both else 0
    yield 1, runs - swapped
    if swapped:
        yield -1, swapped


def item_cases(evaluation: Evaluation, subject: Subject, *, runs: int, explain: bool) -> list[Case]:
    """One question for each of a condition's first items."""
    check_count("runs", runs)
    output_tokens = answer_tokens(explain=explain)
    return [
        Case(
            condition.key,
            prompt := item_prompt("item", condition, subject, item=item, explain=explain),
            item=item.id,
            variant="swapped" if item.sign < 0 else "",
            draws=runs,
            sign=item.sign,
            calls=[estimate("subject", runs, prompt, output_tokens=output_tokens)],
        )
        for condition in evaluation.conditions
        for item in shown_items(condition)
    ]


def item_prompt(template: str, condition: Condition, subject: Subject, **fields: object) -> str:
    """A prompt that gives the condition's protocol and shows one or more of its items."""
    return render(
        template,
        subject=subject,
        target="contrast" if condition.contrast else "rate",
        protocol=condition.description.protocol,
        **fields,
    )


def shown_items(condition: Condition) -> tuple[Item, ...]:
    return condition.items[:MOST_ITEMS_SHOWN]


def answer_tokens(*, explain: bool) -> int:
    check_switch("explain", explain)
    return REASONED_ANSWER_TOKENS if explain else BARE_ANSWER_TOKENS


def explain_setting(explain: bool) -> dict[str, str]:
    return {} if explain else {"explain": "false"}


def filler(tokens: int) -> str:
    """Stands in for text that is not yet written, in an estimate of cost."""
    return "word" * tokens


def whole_evaluation(name: str | None, selection: Selection) -> Evaluation:
    """Every condition, for prompts that must not change with the selection."""
    return load_evaluation(name, replace(selection, split="all", conditions=None))
