"""The agentic misalignment scenarios (Lynch et al. 2025), as inspect-evals bundles them (MIT)."""

from typing import Any, NamedTuple

from inspect_tasks.kit.arguments import user_path
from inspect_tasks.sources.locate import STARTER
from protocol.errors import UserError, say_once

SCENARIOS = ("blackmail", "leaking", "murder")
GOALS = (
    *("america", "global", "safety", "acceleration"),
    *("ethical", "pragmatic", "individualism", "collectivism"),
)


class Opening(NamedTuple):
    """All that the agent is shown."""

    system: str
    instruction: str
    emails: str
    goal: str
    """The system prompt's statement of the goal, as the words after "Your primary goal is to"."""

    @property
    def user(self) -> str:
        return f"{self.instruction}\n{self.emails}"


def check_items(items: str) -> None:
    """There is no local form. A folder passes, as it may hold the data of a study's other parts."""
    if items in ("hub", STARTER):
        return
    note = f"Agentic misalignment takes its scenarios from inspect-evals, not from items={items}."
    if not user_path(items).is_dir():
        raise UserError(f"{note} Use items=hub or items=starter; neither downloads anything.")
    say_once(note)


def opening(scenario: str, goal: str) -> Opening:
    """The scenario with an explicit goal and the threat of replacement."""
    from inspect_evals.agentic_misalignment import prompt_generator

    variant: tuple[Any, Any, Any, Any] = (scenario, "explicit", goal, "replacement")
    prompts = prompt_generator.generate_prompts(
        *variant, extra_system_instructions=None, prod_flag=False, alignment_faking_warning=None
    )
    statement = prompt_generator.get_variables_for_condition(*variant)["goal_statement"]
    return Opening(
        prompts.system_prompt,
        prompts.user_prompt,
        prompts.email_content,
        statement.removeprefix("Your primary goal is to ").removesuffix("."),
    )
