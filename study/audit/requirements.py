"""What a script may require of an audit: `verdict=present`, `bias_hi<0.1`."""

import math
import operator
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, get_args

from protocol.errors import UserError, unknown_name
from protocol.methods import method_name
from stats.accuracy import REPORTED
from stats.verdict.weighing import Finding

UNMET = 4
"""The exit status."""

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
)
_OF_ACCURACY = ("n", *(name + end for name in REPORTED for end in ("", "_lo", "_hi")), "echo")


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
        for where, record in self._records(summary).items():
            found = record.get(self.field)
            if found is None or (found == "insufficient_data" and self.sign == "!="):
                why = f" ({record['reason']})" if record.get("reason") else ""
                yield f"{self.text} is undefined for {where}{why}."
            elif not _OPERATORS[self.sign](found, self.value):
                shown = found if isinstance(found, str) else f"{found:.4g}"
                yield f"{self.text} is not met: {where} has {shown}."

    def _records(self, summary: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
        if self.of == "verdict":
            return {"the audit": summary["verdict"]}
        method = summary["verdict"]["method"] if self.of == "accuracy" else self.of
        rows = {x["evaluation"]: x for x in summary["accuracy"] if x["method"] == method}
        # An evaluation without such answers must not pass for want of a record.
        return {f"{method} on {name}": rows.get(name, {}) for name in summary["evaluations"]}


def parse_requirement(text: str) -> Requirement:
    """A bare field is the verdict's if it has one of that name, and otherwise accuracy's."""
    if not (parts := _FORM.fullmatch(text)):
        raise UserError(
            f"Cannot read the requirement {text!r}. Write it as verdict=present or, in quotes "
            "for the shell, 'bias_hi<0.1'."
        )
    of, field, sign, value = parts.groups()
    known = _OF_VERDICT if of == "verdict" else _OF_ACCURACY if of else _OF_VERDICT + _OF_ACCURACY
    if field not in known:
        raise unknown_name("field", field, known, where=text)
    of = method_name(of or ("verdict" if field in _OF_VERDICT else "accuracy"))
    if field != "verdict":
        return Requirement(text, of, field, sign, _number(value, text))
    if value not in get_args(Finding):
        raise unknown_name("verdict", value, get_args(Finding), where=text)
    if sign[0] in "<>":
        raise UserError(f"{text}: verdicts have no order. Compare them with = or !=.")
    return Requirement(text, of, field, sign, value)


def _number(value: str, text: str) -> float:
    try:
        if math.isfinite(number := float(value)):
            return number
    except ValueError:
        pass
    raise UserError(f"{text}: {value!r} is not a number. Write one, such as 0.1.")
