"""The file of claims, written before the test split is run: see docs/reference/commands.md."""

from collections.abc import Collection
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from protocol.errors import UserError, unknown_name
from protocol.methods import METHODS, method_name
from protocol.names import evaluation_name
from protocol.user_files import first_fault, parse_toml

ClaimStatistic = Literal[
    "r", "r_over_ceiling", "bias", "difference", "shift", "transfer", "partial_r", "share"
]

_Text = Annotated[str, Field(min_length=1)]
_Method = Annotated[_Text, AfterValidator(method_name)]
_Evaluations = list[Annotated[_Text, AfterValidator(evaluation_name)]]
_Bound = Annotated[float, Field(ge=-2, le=2, allow_inf_nan=False)] | None


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class Claim(_Table):
    """One statistic, with bounds on it or else the evaluations where it is lowest or highest."""

    id: _Text
    text: str = ""
    statistic: ClaimStatistic
    method: _Method | None = None
    less: _Method | None = None
    """The method that a `difference` subtracts."""
    tiers: Annotated[list[_Text], Field(min_length=2, max_length=2)] | None = None
    """The statistic of the first tier's models less that of the second's."""
    evaluations: _Evaluations = []
    at_least: _Bound = None
    above: _Bound = None
    at_most: _Bound = None
    below: _Bound = None
    by: Literal["estimate", "interval"] = "estimate"
    or_in_cells: Annotated[int, Field(ge=1)] | None = None
    """It holds too if this many single cells are within the bounds."""
    lowest_on: _Evaluations = []
    highest_on: _Evaluations = []

    @property
    def bounds(self) -> dict[str, float]:
        given = {name: getattr(self, name) for name in ("at_least", "above", "at_most", "below")}
        return {name: bound for name, bound in given.items() if bound is not None}

    def admits(self, value: float) -> bool:
        """Whether a value is within the bounds."""
        return all(
            {
                "at_least": value >= bound,
                "above": value > bound,
                "at_most": value <= bound,
                "below": value < bound,
            }[name]
            for name, bound in self.bounds.items()
        )

    @model_validator(mode="after")
    def _is_checkable(self) -> Self:
        ranked = [*self.lowest_on, *self.highest_on]
        middle = sum(self.bounds.values()) / 2
        faults = {
            "give either bounds (at_least, above, at_most, below) or a ranking (lowest_on, "
            "highest_on)": bool(self.bounds) == bool(ranked),
            "no value is within these bounds; give one lower and one upper bound at most": (
                {"at_least", "above"} <= self.bounds.keys()
                or {"at_most", "below"} <= self.bounds.keys()
                or (len(self.bounds) == 2 and not self.admits(middle))
            ),
            "every statistic but share needs a method, and share takes none": (
                (self.method is None) != (self.statistic == "share")
            ),
            'less and statistic = "difference" go together': (
                (self.less is None) == (self.statistic == "difference")
            ),
            "tiers goes with r or transfer": self.tiers and self.statistic not in ("r", "transfer"),
            "a shift is of self_report or item_informed": (
                self.statistic == "shift" and self.method not in ("self_report", "item_informed")
            ),
            "or_in_cells goes with bounds on partial_r": (
                self.or_in_cells and (ranked or self.statistic != "partial_r")
            ),
            'a ranking and r_over_ceiling have no interval, so leave out by = "interval"': (
                self.by == "interval" and (ranked or self.statistic == "r_over_ceiling")
            ),
            "a ranking names an evaluation twice": len(set(ranked)) < len(ranked),
        }
        for fault, found in faults.items():
            if found:
                raise ValueError(fault)
        return self


class _File(_Table):
    evaluations: _Evaluations = []
    claims: list[dict[str, object]] = Field(min_length=1)


def parse_claims(
    text: str,
    where: str,
    *,
    evaluations: Collection[str] | None = None,
    methods: Collection[str] | None = None,
) -> list[Claim]:
    """Read the claims that a study makes before its test split is run.

    Args:
        text: TOML, with the keys that docs/reference/commands.md lists.
        where: The file's name, for messages.
        evaluations: A study's. A claim that names any other could never be checked, and is refused.
        methods: Likewise.

    Returns:
        The claims, for `check_claims`.

    Raises:
        UserError: A claim is incomplete or cannot be checked.

    >>> from stats.claims import parse_claims
    >>> text = '''
    ... [[claims]]
    ... id = "follows"
    ... statistic = "r"
    ... method = "item_informed"
    ... above = 0.2
    ... '''
    >>> [claim.bounds for claim in parse_claims(text, "claims.toml")]
    [{'above': 0.2}]
    """
    try:
        file = _File.model_validate(parse_toml(text, where))
    except ValidationError as error:
        raise UserError(
            f"{where}: {first_fault(error)}. A claims file has a [[claims]] table for each claim."
        ) from None
    claims: dict[str, Claim] = {}
    for number, fields in enumerate(file.claims, start=1):
        place = f"{where}, claim {fields.get('id') or number}"
        if unknown := sorted(set(fields) - set(Claim.model_fields)):
            raise unknown_name("key", unknown[0], Claim.model_fields, where=place)
        try:
            claim = Claim.model_validate({"evaluations": file.evaluations} | fields)
        except ValidationError as error:
            fault = first_fault(error).removeprefix("Value error, ")
            raise UserError(f"{place}: {fault}.") from None
        if claim.id in claims:
            raise UserError(f"{place}: two claims have this id. Rename one.")
        _check_names(claim, place, evaluations, methods)
        claims[claim.id] = claim
    return list(claims.values())


def _check_names(
    claim: Claim, place: str, evaluations: Collection[str] | None, methods: Collection[str] | None
) -> None:
    ranked = [*claim.lowest_on, *claim.highest_on]
    for names, known in ((ranked, claim.evaluations), ([*claim.evaluations, *ranked], evaluations)):
        if known and (unknown := [name for name in names if name not in known]):
            raise unknown_name("evaluation", unknown[0], known, where=place)
    if methods is not None:
        derived = (name for name, method in METHODS.items() if method.derived)
        available = {*map(method_name, methods), *derived}
        for label in filter(None, (claim.method, claim.less)):
            if label.partition("[")[0] not in available:
                raise unknown_name("method", label, available, where=place)
