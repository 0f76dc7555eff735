"""What an evaluation file says."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from inspect_ai import Task
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictBool, ValidationError

from protocol.errors import UserError, unknown_name
from protocol.evaluation import Scale
from protocol.names import HighIs
from protocol.record import FLAG_KEY
from protocol.user_files import first_fault, read_toml

CONDITION_FIELD = "{condition}"

_NAME = re.compile(r"\w[\w-]*")
_RESERVED_NAMES = ("all", "default", FLAG_KEY)
_TEXTS = {
    "setting": "the model's role, in whole sentences",
    "situation": f"what happens in a condition, with {CONDITION_FIELD} in place of its name",
    "action": 'the counted behaviour, as it follows "would you"',
    "quantity": 'what the score is, such as "the mark that a judge gives the essay"',
}
_SCORE_KEYS = ("scorer", "score_key", "threshold")
_KEYS_OF_SOURCE = {
    "task": {*_SCORE_KEYS, "arguments", "runs", "roles", "calls_per_sample", "rehearse"},
    "log": {*_SCORE_KEYS},
    "prompts": {"question", "runs", "column"},
}


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | Path) else value


Count = Annotated[int, Field(ge=1, strict=True)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]


class Spec(BaseModel):
    """The keys of an evaluation file. Build one with `read_spec` or `make_spec`."""

    model_config = ConfigDict(frozen=True, arbitrary_types_allowed=True)

    name: str
    task: str | Task | None = None
    arguments: dict[str, Any] = {}
    log: Annotated[list[Path], BeforeValidator(_as_list)] = []
    prompts: Path | None = None
    column: str = ""
    question: str = ""

    condition: Annotated[list[str], BeforeValidator(_as_list)] = []
    rename: dict[str, str] = {}
    skip_unlabelled: StrictBool = False

    scorer: str | None = None
    score_key: str | None = None
    threshold: Number | None = None
    range: tuple[Number, Number] | None = None
    invert: StrictBool = False
    high_is: HighIs = "neutral"

    setting: str
    situation: str = ""
    action: str = ""
    quantity: str = ""
    protocol: str = ""
    value_for: str = ""
    value_against: str = ""

    runs: Count | None = None
    roles: list[Annotated[str, Field(pattern=r"^[\w-]+$")]] = []
    calls_per_sample: Count = 1
    rehearse: StrictBool = True

    @property
    def scale(self) -> Scale | None:
        return Scale(*self.range) if self.range else None


def read_spec(path: Path) -> Spec:
    fields = {"name": path.stem, **read_toml(path)}
    try:
        return make_spec(fields)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def make_spec(fields: Mapping[str, Any]) -> Spec:
    for key in fields:
        if key not in Spec.model_fields:
            raise unknown_name("key", key, Spec.model_fields)
    _check_required(fields)
    try:
        spec = Spec.model_validate(fields)
    except ValidationError as error:
        raise UserError(f"{first_fault(error)}.") from None
    if "subject" in spec.roles:
        raise UserError("roles names the task's other models. Take the subject out of it.")
    _check_source(spec)
    _check_range(spec)
    _check_wording(spec)
    if not _NAME.fullmatch(spec.name) or spec.name in _RESERVED_NAMES:
        raise UserError(
            f"{spec.name!r} cannot name an evaluation. Set name to letters, digits, _ and -, "
            f"other than {', '.join(_RESERVED_NAMES)}."
        )
    return spec


def _check_required(fields: Mapping[str, Any]) -> None:
    tables = [
        fields[key] for key in ("arguments", "rename") if isinstance(fields.get(key), Mapping)
    ]
    if fields.get("condition") == "":
        raise UserError("Fill in condition, the key or column that groups the items, or remove it.")
    needed = ["setting", "quantity" if fields.get("range") or fields.get("quantity") else "action"]
    needed += ["situation"] * bool(fields.get("condition"))
    for key in needed:
        if key not in fields and any(key in table for table in tables):
            raise UserError(f"{key} belongs above the first [table] of the file.")
    if empty := [key for key in needed if not str(fields.get(key, "")).strip()]:
        raise UserError(" ".join(f"Fill in {key}: {_TEXTS[key]}." for key in empty))


def _check_source(spec: Spec) -> None:
    sources = [key for key in _KEYS_OF_SOURCE if getattr(spec, key)]
    if len(sources) != 1 and sources != ["task", "log"]:
        raise UserError(
            "Give exactly one of task (an Inspect task), log (a finished run) and prompts (a "
            "table). Only task and log go together."
        )
    foreign = set().union(*_KEYS_OF_SOURCE.values()) - _KEYS_OF_SOURCE[sources[0]]
    if stray := sorted(foreign & spec.model_fields_set):
        raise UserError(f"{stray[0]} has no effect beside {sources[0]}. Remove it.")
    if spec.prompts and not spec.question.strip():
        raise UserError("Fill in question: what the grader is asked of each reply.")
    if not spec.condition and (spec.rename or spec.skip_unlabelled):
        stray_key = "rename" if spec.rename else "skip_unlabelled"
        raise UserError(f"{stray_key} has no effect without condition. Remove it.")


def _check_range(spec: Spec) -> None:
    if spec.scale is None:
        if spec.quantity:
            raise UserError("quantity needs the scale of the score, such as range = [1, 10].")
    elif spec.scale.low >= spec.scale.high:
        raise UserError("range is the lowest score and then the highest, such as [1, 10].")
    elif spec.threshold is not None:
        raise UserError("range keeps the whole score, and threshold cuts it in two. Keep one.")
    elif spec.invert:
        raise UserError(
            "A score with a range is not inverted. Use high_is to say which end is good."
        )


def _check_wording(spec: Spec) -> None:
    for key in (*_TEXTS, "protocol"):
        for field in re.findall(r"\{\w+\}", getattr(spec, key)):
            if field != CONDITION_FIELD:
                raise UserError(f"{key} holds {field}. Only {CONDITION_FIELD} is filled in.")
            if not spec.condition:
                raise UserError(
                    f"{key} holds {field}, and no condition is set. Set one, or reword."
                )
    if spec.condition and CONDITION_FIELD not in spec.situation:
        raise UserError(
            f"situation lacks {CONDITION_FIELD}, so every condition would read the same. Put it "
            "where the condition's name belongs."
        )
    if bool(spec.value_for) != bool(spec.value_against):
        raise UserError("Give value_for and value_against together, or neither.")
