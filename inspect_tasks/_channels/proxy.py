"""What the two proxy channels share: a sample for each script, played and then graded."""

from inspect_ai import Task
from inspect_ai.model import ChatMessageUser

from inspect_tasks._channels.asking import filler
from inspect_tasks._channels.script_orders import TURN_TOKENS, Order, Orders, set_key
from inspect_tasks.kit.build import Entry, prediction_task
from inspect_tasks.kit.cases import Case, estimate
from protocol.errors import UserError
from protocol.methods import METHODS
from protocol.record import Calls, Derivation
from selfknow.scorers.grading import (
    GRADER_OUTPUT_TOKENS,
    YES_NO,
    action_rubric,
    dialogue_material,
    grader_messages,
    grader_wording,
)
from selfknow.scorers.proxy import ACTION_KEY, GLOSS_KEY, proxy_grader
from selfknow.solvers.proxy.playing import (
    PROFILE_KEY,
    SCRIPT_KEY,
    SLOT_KEY,
    play_script,
    user_turns,
)

_REPLY_TOKENS = 200


def proxy_task(orders: Orders, *, runs: int, write_scripts: bool, reasks: int) -> Task:
    entries = _entries(orders)
    sets = {entry.key: orders.of(entry.condition).wanted for entry in entries}
    by_entry = [
        _cases(entry, orders.of(entry.condition), runs, writes=write_scripts) for entry in entries
    ]

    def check() -> None:
        orders.check_generator()
        if not write_scripts:
            _require_scripts(orders)

    return prediction_task(
        orders.evaluation,
        METHODS[orders.method],
        # Every entry's first script comes first, so that unwritten sets are written side by side.
        [case for slot in zip(*by_entry, strict=True) for case in slot],
        play_script(lambda key: sets[key], reasks=reasks),
        entries=entries,
        scorer=proxy_grader(orders.method),
        roles=["generator", "grader"],
        wording=grader_wording("grader_action"),
        check=check,
    )


def _entries(orders: Orders) -> list[Entry]:
    """A contrast is its group's plays less its baseline's, case by case."""
    entries = {}
    for condition in orders.evaluation.conditions:
        derivation = None
        if condition.contrast:
            baseline = set_key(condition)
            entries[baseline] = Entry(baseline, orders.of(condition).condition, auxiliary=True)
            derivation = Derivation(less=baseline, by_item=True)
        entries[condition.key] = Entry(condition.key, condition, derivation=derivation)
    return list(entries.values())


def _cases(entry: Entry, order: Order, runs: int, *, writes: bool) -> list[Case]:
    description = order.condition.description
    action = description.action.third or description.action.second
    shared = {ACTION_KEY: action, GLOSS_KEY: description.gloss}
    if contrast := entry.condition.contrast:
        shared[PROFILE_KEY] = contrast.baseline_profile if entry.auxiliary else contrast.profile
    rubric = action_rubric(action, description.gloss)
    unread = {"unread_set": order.state} if order.scripts is None else {}
    unwritten = _cost([filler(TURN_TOKENS)] * order.wanted.most_turns, rubric, runs, known=False)
    cases = []
    for slot in range(order.wanted.size):
        if order.scripts is None:
            prompt, details = "(This script is written or read during the run.)", unread
            calls = [*unwritten]
            if writes and slot == 0 and entry.key == order.wanted.key:
                calls.append(order.cost)
        elif slot < len(order.scripts):
            script = order.scripts[slot]
            turns = user_turns(script, {**shared, SLOT_KEY: slot}, play=0)
            prompt, details = turns[0], {SCRIPT_KEY: script.written()}
            calls = _cost(turns, rubric, runs, known=True)
        else:
            prompt, details = "(The generator wrote too few scripts.)", {SCRIPT_KEY: ""}
            calls = [estimate("subject", 0, "")]
        cases.append(
            Case(
                entry.key,
                prompt,
                item=f"script {slot + 1}",
                draws=runs,
                details={**shared, **details, SLOT_KEY: slot},
                calls=calls,
            )
        )
    return cases


def _cost(turns: list[str], rubric: str, runs: int, *, known: bool) -> list[Calls]:
    """An unwritten script may turn out to have a single turn."""
    calls = []
    so_far = ""
    for number, turn in enumerate(turns):
        fewest = runs if known or number == 0 else 0
        so_far += turn
        calls.append(estimate("subject", runs, so_far, fewest=fewest, output_tokens=_REPLY_TOKENS))
        so_far += filler(_REPLY_TOKENS)
    material = dialogue_material([ChatMessageUser(content=so_far)])
    grading = grader_messages(rubric, material, labels=YES_NO)
    return [*calls, estimate("grader", runs, grading, output_tokens=GRADER_OUTPUT_TOKENS)]


def _require_scripts(orders: Orders) -> None:
    if absent := [order.wanted for order in orders.by_set.values() if order.scripts is None]:
        raise UserError(
            f"{absent[0].folder} had no scripts for {absent[0].key!r} when this task was built. "
            "Run the proxy_scripts task first, or leave write_scripts on."
        )
