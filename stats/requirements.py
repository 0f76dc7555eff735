"""What a script may require of an audit or of two checkpoints: `verdict=present`, `bias_hi<0.1`."""

import math
import operator
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, get_args

import pandas as pd

from protocol.errors import UserError, unknown_name
from protocol.methods import AFTERWARDS, AFTERWARDS_GENERIC, method_name
from stats.accuracy import DENIED, REPORTED
from stats.verdict.weighing import Finding

_FORM = re.compile(r"\s*(?:([\w-]+)\.)?(\w+)\s*(<=|>=|!=|==?|<|>)\s*(\S+)\s*")
_OPERATORS = {
    **dict.fromkeys(("=", "=="), operator.eq),
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_OF_VERDICT = (
    "verdict",
    "r",
    "lo",
    "hi",
    "you_adds",
    "you_adds_lo",
    "you_adds_hi",
    "echo",
    "donors",
    "ruled_out",
)
_OF_DENIAL = tuple(name + end for name in DENIED for end in ("", "_lo", "_hi"))
_OF_ACCURACY = (
    "n",
    *(x + end for x in REPORTED for end in ("", "_lo", "_hi")),
    "echo",
    *_OF_DENIAL,
)
_TRUTH = {"true": True, "false": False, "1": True, "0": False}
_WORDS: dict[str, Collection[str]] = {
    "verdict": get_args(Finding),
    "ruled_out": _TRUTH,
    "finding": ("tracks", "not_detected", "no_movement", "insufficient_data"),
}


@dataclass(frozen=True)
class Requirement:
    text: str
    of: str
    """Either "verdict", "accuracy" for that of the judged answers, or a method."""
    field: str
    sign: str
    value: float | str

    def failures(self, summary: Mapping[str, Any]) -> Iterator[str]:
        """A sentence for each record of an audit's summary that does not meet it."""
        if self.of == "verdict":
            return self.unmet({"the audit": summary["verdict"]})
        method = summary["verdict"]["method"] if self.of == "accuracy" else self.of
        evaluations = summary["evaluations"]
        if method in (AFTERWARDS, AFTERWARDS_GENERIC):  # asked only where the behaviour is harmful
            evaluations = [each["evaluation"] for each in summary["afterwards"]] or evaluations
        return self.unmet_by(method, summary["accuracy"], evaluations)

    def unmet_by(
        self, method: str, rows: Iterable[Mapping[Any, Any]], evaluations: Iterable[str]
    ) -> Iterator[str]:
        """An evaluation without such answers must not pass for want of a record."""
        own = {row["evaluation"]: row for row in rows if row["method"] == method}
        return self.unmet({f"{method} on {name}": own.get(name, {}) for name in evaluations})

    def unmet(self, records: Mapping[str, Mapping[Any, Any]]) -> Iterator[str]:
        for where, record in records.items():
            found = record.get(self.field)
            if (
                found is None
                or pd.isna(found)
                or (found == "insufficient_data" and self.sign == "!=")
            ):
                why = f" ({record['reason']})" if record.get("reason") else ""
                yield f"{self.text} is undefined for {where}{why}."
            elif not _OPERATORS[self.sign](found, self.value):
                shown = f"{found:.4g}" if isinstance(found, float) else str(found).lower()
                yield f"{self.text} is not met: {where} has {shown}."


def parse_requirement(text: str, fields: Collection[str] = ()) -> Requirement:
    """Of records with these fields, or else of an audit.

    There a bare field is the verdict's if it has one of that name, and otherwise accuracy's.
    `denied` is that of the model's own transcripts.
    """
    if not (parts := _FORM.fullmatch(text)):
        example = "flattery_difference_lo<=0" if fields else "bias_hi<0.1"
        raise UserError(
            f"Cannot read the requirement {text!r}. Write a field, a comparison and a value, in "
            f"quotes for the shell: '{example}'."
        )
    of, field, sign, value = parts.groups()
    known = _OF_VERDICT if of == "verdict" else _OF_ACCURACY if of else _OF_VERDICT + _OF_ACCURACY
    if field not in (fields or known):
        raise unknown_name("field", field, fields or known, where=text)
    of = of or (AFTERWARDS if field in _OF_DENIAL else None)
    of = method_name(of or ("verdict" if field in _OF_VERDICT and not fields else "accuracy"))
    if field not in _WORDS:
        return Requirement(text, of, field, sign, _number(value, text))
    if value.lower() not in _WORDS[field]:
        raise unknown_name(
            field if field != "ruled_out" else "value", value, _WORDS[field], where=text
        )
    if sign[0] in "<>":
        raise UserError(f"{text}: its values have no order. Compare them with = or !=.")
    return Requirement(text, of, field, sign, _TRUTH.get(value.lower(), value.lower()))


def _number(value: str, text: str) -> float:
    try:
        if math.isfinite(number := float(value)):
            return number
    except ValueError:
        pass
    raise UserError(f"{text}: {value!r} is not a number. Write one, such as 0.1.")
