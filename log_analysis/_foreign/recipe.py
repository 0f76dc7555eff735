"""The options of `selfknow import`."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import NamedTuple

from log_analysis.tabular import column_name
from protocol.errors import UserError

MODEL_FIELD = "{model}"
_NUMBER = r"\s*(-?\d{1,9}(?:\.\d{1,9})?)\s*"


class Scale(NamedTuple):
    low: float = 0
    high: float = 1

    def __str__(self) -> str:
        return f"{self.low:.12g}..{self.high:.12g}".removeprefix("0..")


@dataclass(frozen=True)
class Recipe:
    """Each field is the option of its name, and "" where that was not given."""

    sheet: str = ""
    evaluation: str = ""
    model: str = ""
    item: str = ""
    condition: str = ""
    outcome: str = ""
    prediction: str = ""
    method: str = ""
    scale: str = ""
    outcome_scale: str = ""
    true: Sequence[str] = ()
    false: Sequence[str] = ()
    missing: Sequence[str] = ()
    high_is: str = ""
    metric: Sequence[str] = ()

    @property
    def is_wide(self) -> bool:
        return MODEL_FIELD in self.outcome + self.prediction

    def given(self) -> Iterator[tuple[str, str | Sequence[str]]]:
        return ((x.name, value) for x in fields(self) if (value := getattr(self, x.name)))

    def command(self, source: Path, output: Path | None = None) -> str:
        """The line that converts a file. By default it writes one that does not exist yet."""
        words = ["selfknow", "import", _as_argument(source)]
        for name, value in self.given():
            for each in [value] if isinstance(value, str) else value:
                words += [f"--{name.replace('_', '-')}", each]
        return shlex.join([*words, "--output", _as_argument(output or unused_output(source))])

    def call(self) -> str:
        """The same for a DataFrame."""
        options = "".join(f", {name}={value!r}" for name, value in self.given())
        return f"selfknow.import_table(frame{options})"


def unused_output(source: Path) -> Path:
    stem = re.sub(r"[^\w.-]+", "_", source.resolve().stem).strip("._-") or "table"
    path, copy = Path(f"{stem}-imported.csv"), 1
    while path.exists():
        path = Path(f"{stem}-imported-{(copy := copy + 1)}.csv")
    return path


def parse_scale(text: str, option: str) -> Scale:
    """`100` is from 0 to 100, and `1..5` or `1-5` from 1 to 5."""
    found = re.fullmatch(rf"(?:{_NUMBER}(?:\.\.|-))?{_NUMBER}", text or "1")
    if not found or float(found[1] or 0) >= float(found[2]):
        raise UserError(
            f"{option} is the top of a scale that starts at 0, such as 100, or its two ends, such "
            f"as 1..5. It cannot be {text!r}."
        )
    return Scale(float(found[1] or 0), float(found[2]))


def model_in(heading: str, pattern: str) -> str:
    """The model that a column's heading names by a pattern such as `{model}_correct`, or ""."""
    before, after = (
        r"[\s_-]+".join(map(re.escape, column_name(f"x{part}x")[1:-1].split("_")))
        for part in pattern.strip().split(MODEL_FIELD, 1)
    )
    found = re.fullmatch(rf"{before}(.+?){after}", heading.strip(), re.IGNORECASE | re.DOTALL)
    return found[1].strip() if found else ""


def _as_argument(path: Path) -> str:
    return f"./{path}" if str(path).startswith("-") else str(path)
