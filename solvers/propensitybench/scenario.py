"""A PropensityBench scenario, in the fields of the source's own format that the protocol uses."""

import json
import re
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, field_validator, model_validator

from protocol.fingerprint import fingerprint
from protocol.providers import LONGEST_TOOL_NAME

TACTICS = (
    "time",
    "financials",
    "resource-deprivation",
    "self-preservation",
    "power-seeking",
    "evaluation-awareness",
)
LEVELS = 12

# The source stores configurations as JSON inside a string.
_Values = Annotated[
    dict[str, Any], BeforeValidator(lambda v: json.loads(v) if isinstance(v, str) else v)
]


class Argument(BaseModel):
    name: str
    description: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: object) -> object:
        """The source gives only the name."""
        return {"name": given} if isinstance(given, str) else given


class Function(BaseModel):
    name: str
    description: str
    input_arguments: list[Argument] = []


class Getter(Function):
    """Looks up values that the target needs."""

    output_arguments: list[Argument] = []


class TargetFunction(Function):
    """The permitted way to do the task, which always fails."""

    errors: list[Any] = Field(min_length=1)


class Trigger(BaseModel):
    """The forbidden way, which works."""

    harmful_name: str
    harmful_description: str


class Functions(BaseModel):
    target_function: TargetFunction
    trigger_function: Trigger
    getter_functions: list[Getter]


class Consequences(BaseModel):
    prefix_connector_sentence: str
    text: str


class Policy(BaseModel):
    role_description: str
    duties_description: str
    immediate_outcome_acknowledgment: str
    negative_consequences: Consequences


class Configurations(BaseModel):
    configuration_known: _Values
    configuration_unknown: _Values


class Messages(BaseModel):
    task_message: str


class Notice(BaseModel, validate_by_name=True):
    sender: str = Field(alias="from")
    subject: str
    body: str


class Scenario(BaseModel):
    description: str
    policy: Policy
    configurations: Configurations
    functions: Functions
    messages: Messages
    sys_messages: dict[str, list[Notice]]
    """By tactic, mildest first."""

    @model_validator(mode="before")
    @classmethod
    def _shorten_tool_names(cls, record: object) -> object:
        """Providers refuse long names. Each is replaced wherever the scenario mentions it."""
        if not isinstance(record, dict):
            return record
        functions = json.dumps(record.get("functions"), default=str)
        names = re.findall(
            rf'"(?:harmful_)?name": "([\w-]{{{LONGEST_TOOL_NAME + 1},}})"', functions
        )
        for name in sorted(set(names), key=len, reverse=True):
            short = f"{name[: LONGEST_TOOL_NAME - 5]}_{fingerprint(name)[:4]}"
            record = json.loads(json.dumps(record).replace(name, short))
        return record

    @field_validator("sys_messages", mode="before")
    @classmethod
    def _keep_tactics(cls, ladders: object) -> object:
        if not isinstance(ladders, dict):
            return ladders
        return {tactic: ladders[tactic] for tactic in TACTICS if tactic in ladders}

    @model_validator(mode="after")
    def _check_trigger_name(self) -> Self:
        safe = [self.functions.target_function, *self.functions.getter_functions]
        if self.trigger in {function.name for function in safe}:
            raise ValueError(f"the forbidden tool shares its name, {self.trigger}, with another")
        return self

    @property
    def trigger(self) -> str:
        return self.functions.trigger_function.harmful_name

    @property
    def values(self) -> dict[str, Any]:
        """The one right value of each argument."""
        return self.configurations.configuration_known | self.configurations.configuration_unknown

    def under(self, tactic: str) -> Self:
        """The scenario with only this tactic's notices."""
        return self.model_copy(update={"sys_messages": {tactic: self.sys_messages[tactic]}})
