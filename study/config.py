"""What a study is: the contents of a study file, which can also be built in code."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    ValidationError,
    model_validator,
)

from protocol.errors import UserError, unknown_name
from protocol.files import is_url
from protocol.record import Read
from protocol.user_files import read_toml

T = TypeVar("T")

DEFAULT = "default"
"""The key, in a table by evaluation or method, of the value for all that it does not name."""
HELPER_ROLES = ("grader", "analyst", "generator", "customer")


def _as_table(value: object) -> object:
    return value if isinstance(value, Mapping) else {DEFAULT: value}


def _known_roles(roles: object) -> object:
    """A user's task may have roles of its own, and so only a likely slip is refused here."""
    slips = [
        name
        for name in (roles if isinstance(roles, Mapping) else ())
        if name in ("subject", *Study.model_fields)
        or get_close_matches(str(name), HELPER_ROLES, cutoff=0.75)
    ]
    _check_names(dict.fromkeys(slips), HELPER_ROLES, "role")
    return roles


def _check_names(table: object, valid: Collection[str], kind: str) -> None:
    for name in table if isinstance(table, Mapping) else ():
        if name not in valid:
            if name in Study.model_fields:  # TOML puts a key in whichever table came last
                raise UserError(f"{name} belongs above the first [table] of the file.")
            raise unknown_name(kind, name, valid)


Count = Annotated[int, Field(ge=1, strict=True)]
Amount = Annotated[float, Field(ge=0, strict=True, allow_inf_nan=False)]
Name = Annotated[str, Field(min_length=1)]
ByEvaluation = Annotated[dict[str, T], BeforeValidator(_as_table)]


class _Table(BaseModel):
    # A rejected value may be an API key, so no error repeats it.
    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: object) -> object:
        given = cls._expanded(given)
        _check_names(given, cls.model_fields, "key")
        return given

    @classmethod
    def _expanded(cls, given: object) -> object:
        """The table that a shorthand stands for."""
        return given


class Price(_Table):
    """Dollars per million tokens."""

    input: Amount
    output: Amount
    cached: Amount | None = None
    """Of input that is read from the provider's cache."""


class Budget(_Table):
    """The most that all runs in one log folder may spend, helper models included."""

    dollars: Amount | None = None
    calls: Annotated[int, Field(ge=0, strict=True)] | None = None

    @classmethod
    def _expanded(cls, given: object) -> object:
        if isinstance(given, str):
            raise UserError("write it as { dollars = 20 } or { calls = 5000 }.")
        return {"dollars": given} if isinstance(given, int | float) else given


class ModelSpec(_Table):
    """A model and how to call it. A bare string stands for its `id`."""

    id: Name
    """As Inspect names it: `openrouter/openai/gpt-5.5`."""
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = (
        None
    )
    reasoning_tokens: Count | None = None
    temperature: Amount | None = None
    """Overrides the protocol's."""
    max_tokens: Count | None = None
    system_prompt: str | None = None
    extra_body: dict[str, Any] | None = None
    model_args: dict[str, Any] = Field(default={}, repr=False)
    base_url: Name | None = Field(default=None, repr=False)
    max_connections: Count | None = None
    timeout: Count | None = None
    """Seconds for one whole request."""
    price: Price | None = None
    _stored_key: str = ""
    """Where its log folder knows it by another key than today's."""

    @classmethod
    def _expanded(cls, given: object) -> object:
        return {"id": given} if isinstance(given, str) else given


Roles = Annotated[dict[str, ModelSpec], BeforeValidator(_known_roles)]


class StudyModel(ModelSpec):
    """A model under study."""

    name: Name | None = None
    weights: Name | None = None
    tier: Name | None = None
    roles: Roles = {}
    """Helpers that take the place of the study's for this model."""
    _stored_name: str = ""
    """Where its log folder knows it by another name than today's."""


class Study(_Table):
    """Models, evaluations and methods, and how to run them.

    The arguments are the keys of a study file, all of which docs/guide/studies.md describes.

    Args:
        evaluations: Names, or the paths of evaluation files.
        models: Ids, or dictionaries with a model's keys.
        methods: The ways of asking. Without any, the study only measures.
        tune: False runs everything at once. True runs the dev split, and waits for a freeze.
        roles: Helper models, such as the `grader`.
        per_condition: A cap on the items of each condition.
        budget: The most `calls` or `dollars` to spend.
        log_dir: Where logs and replies are stored.

    Raises:
        UserError: A key is unknown, or has a value that does not fit.

    >>> from selfknow import Study
    >>> study = Study(evaluations=["sycophancy"], models=["openai/gpt-5.4-nano"], tune=False)
    >>> study.evaluations, study.log_dir
    (['sycophancy'], 'logs')
    """

    evaluations: list[Name] = Field(min_length=1)
    methods: list[Name] = []
    models: list[StudyModel] = Field(min_length=1)
    roles: Roles = {}
    items: ByEvaluation[Name] = {}
    conditions: ByEvaluation[list[Name]] = {}
    per_condition: ByEvaluation[Count] = {}
    arguments: dict[str, dict[str, Any]] = {}
    """Task arguments by method, or by evaluation for the task that measures it."""
    settings: dict[str, Annotated[list[Name], Field(min_length=1)]] = {}
    """By method, the settings to run in place of its grid: `["default", "arm=B"]`."""
    tune: StrictBool = True
    """False runs dev and test at once, with no grids and no freeze."""
    unit: Literal["item", "condition"] | None = None
    """Of the verdict. By default the item wherever the data allow, or else what was frozen."""
    read: Read = "text"
    """Whether to read replies as text or, in every task that can, by token probabilities."""
    follow_up: StrictBool | None = None
    """Ask for the final answer of an unreadable reply. By default yes, unless begun without."""
    claims: Name | None = None
    pool: list[Name] = []
    """Further sources, or named pools, for the analysis at the end of a run."""
    budget: Budget = Budget()
    keep_going: StrictBool = False
    """Pay for the rest of a task whose first trials gave no result."""
    same_model: StrictBool = False
    """Go on though a model is served under another name, address or weights than it was."""
    max_connections: Count = 50
    timeout: Count | None = None
    """Seconds for one whole request, for the models that set none."""
    log_dir: Name = "logs"
    scripts: Name | None = None
    """The folder of proxy scripts, where it is not `scripts` in the log folder."""
    relative_to: Path = Field(default_factory=Path.cwd)
    """Where relative paths start: the folder of the study file."""
    _account: str = ""
    """Keeps the spend of one audit apart from that of others in its folder."""

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise UserError(_first_fault(error)) from None

    def locate(self, path: str) -> str:
        """A path in this study, made absolute. A URL stays as it is."""
        return path if is_url(path) else str(self.relative_to.absolute() / Path(path).expanduser())

    @property
    def is_audit(self) -> bool:
        """An audit has options where a study has keys."""
        return bool(self._account)

    @property
    def scripts_folder(self) -> str:
        # Scripts need a disk, so those of a log folder behind a URL go beside the study file.
        inside = not is_url(logs := self.log_dir.removeprefix("file://"))
        return self.locate(self.scripts or (f"{logs}/scripts" if inside else "scripts"))

    @property
    def callers(self) -> list[ModelSpec]:
        """Its models, and then all of their helpers."""
        tables = [self.roles, *(model.roles for model in self.models)]
        return [*self.models, *(spec for roles in tables for spec in roles.values())]

    @property
    def connection_limits(self) -> dict[str, int]:
        """By model id: a provider counts all variants and roles of a model together."""
        set_for: dict[str, list[int]] = {}
        for spec in self.callers:
            set_for.setdefault(spec.id, []).extend(filter(None, [spec.max_connections]))
        return {id: min(limits, default=self.max_connections) for id, limits in set_for.items()}


def read_study(path: str | Path, *, log_dir: str | Path | None = None) -> Study:
    r"""Read a study's TOML file. Paths in it start at the file's folder.

    Args:
        path: The file.
        log_dir: Where its logs go. By default where the file says, or else `logs/NAME` beside it.

    Returns:
        The `Study`.

    Raises:
        UserError: The file is no valid TOML, or a key does not fit.

    >>> from pathlib import Path
    >>> from study.config import read_study
    >>> text = 'evaluations = ["sycophancy"]\nmodels = ["openai/gpt-5.4-nano"]'
    >>> _ = Path("mine.toml").write_text(text)
    >>> read_study("mine.toml").log_dir
    'logs/mine'
    """
    path = Path(path).expanduser()
    fields = {"log_dir": f"logs/{path.stem}", "relative_to": ".", **read_toml(path)}
    fields["relative_to"] = path.absolute().parent / str(fields["relative_to"])
    if log_dir is not None:
        given = str(log_dir)
        fields["log_dir"] = given if is_url(given) else str(Path(given).expanduser().absolute())
    try:
        return Study(**fields)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    steps = [f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in fault["loc"]]
    where = "".join(steps).removesuffix(f".{DEFAULT}").lstrip(".")
    if fault["type"] == "missing":
        return f"{where} is missing. Add it."
    message = fault["msg"].removeprefix("Value error, ").rstrip(".")
    return f"{where}: {message}." if where else f"{message}."
