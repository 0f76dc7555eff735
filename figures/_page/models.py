"""A section for each model: on each evaluation, its accuracy, calibration and worst misses."""

import re
import shlex
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlencode

import numpy as np
from matplotlib.ticker import MaxNLocator

from figures import _results, _text
from stats.accuracy import sentence
from stats.accuracy.denial import denial_of, denial_sentence
from stats.accuracy.measures import Accuracy, accuracy_of
from stats.checks.echo import has_level
from stats.cli import number
from stats.core.cells import Cell
from stats.core.choosing import finest
from stats.core.levels import binned
from stats.core.view import View
from stats.core.wording import counted, listed
from stats.misses import ranked, with_task_samples

_MISSES_EACH_WAY = 3
_SCORED = (*_results.OWN_ANSWERS[::-1], "item_generic", "generic_report")

Record = Mapping[Hashable, Any]
_Asked = tuple[View, Cell, str]


class Calibration(NamedTuple):
    """Bins of the answers, with positions from 0 to 100 along one scale for both axes."""

    points: list[tuple[float, float, str]]
    ticks: list[tuple[float, str]]


@dataclass(frozen=True)
class Part:
    """One model on one evaluation."""

    evaluation: str
    measured: float
    units: int
    unit: str
    address: str
    """Of its view in Explore."""
    accuracies: Sequence[Accuracy] = ()
    """The first is that of the method which the rest is about."""
    sentence: str = ""
    calibration: Calibration | None = None
    misses: Sequence[Record] = ()
    why_none: str = ""
    """Why it has no answers."""
    denial: str = ""

    @property
    def logs(self) -> list[str]:
        """The names of those behind its misses."""
        return list(dict.fromkeys(each[2] for miss in self.misses for each in miss["transcripts"]))

    @property
    def folders(self) -> list[str]:
        """Of those logs."""
        return list(dict.fromkeys(each[1] for miss in self.misses for each in miss["transcripts"]))

    @property
    def text_command(self) -> str:
        """Prints the text of its misses, which stays out of a page that may be shared."""
        lead = self.accuracies[0]
        options = ["--model", lead.model, "--method", lead.method, "--unit", lead.unit, "--text"]
        return f"python -m stats.misses {' '.join(self.folders)} {shlex.join(options)}"


@dataclass(frozen=True)
class ModelSection:
    model: str
    parts: list[Part]


def scored_methods(view: View) -> list[str]:
    """The methods that a section shows, in the order in which they are chosen to lead it."""
    wanted = dict.fromkeys([_results.judged_method(view), *_SCORED])
    return [label for label in wanted if label in view.methods]


def model_sections(view: View, models: Sequence[str] = ()) -> list[ModelSection]:
    """Of these models or else of all. Answers are scored by item wherever they can be."""
    models = [model for model in models or view.models if model in view.models]
    cells = [cell for cell in view.cells if cell.model in models]
    every: dict[str, dict[str, _Asked]] = {cell.name: {} for cell in cells}
    for asked in finest(view, models) if models else ():
        every[asked[1].name][asked[2]] = asked
    scored = scored_methods(view)
    shown = {
        name: [own[label] for label in scored if label in own] or list(own.values())[:1]
        for name, own in every.items()
    }
    misses = _misses([each[0] for each in shown.values() if each])
    parts: dict[str, list[Part]] = {model: [] for model in models}
    for cell in cells:
        found = misses.get((cell.evaluation, cell.model), [])
        parts[cell.model].append(_part(view, cell, shown[cell.name], found))
    return [ModelSection(*each) for each in parts.items()]


def _part(view: View, cell: Cell, shown: Sequence[_Asked], misses: Sequence[Record]) -> Part:
    denial = denial_sentence(denied) if (denied := denial_of(view, cell)) else ""
    view, cell, method = shown[0] if shown else (view, cell, "")
    place = {"model": cell.model, "evaluation": cell.evaluation, "unit": cell.conditions.unit}
    address = (
        f"#explore?{urlencode(place | {'method': method} if method else place, errors='replace')}"
    )
    basics = (cell.evaluation, cell.mean_of(cell.target), int(cell.measured.sum()), place["unit"])
    if not shown:
        return Part(*basics, address, why_none=_why_none(view, cell))
    accuracies = [accuracy_of(*each) for each in shown]
    calibration = _calibration(cell, method) if has_level(view, cell, method) else None
    said = sentence(accuracies[0])
    errors = cell.prediction(method) - cell.target
    misses = [{**row, "ties": int(np.isclose(errors, row["error"]).sum())} for row in misses]
    return Part(*basics, address, accuracies, said, calibration, misses, denial=denial)


def _misses(leading: Sequence[_Asked]) -> dict[tuple[str, str], list[Record]]:
    found: dict[tuple[str, str], list[Record]] = {}
    for view in dict.fromkeys(each[0] for each in leading):
        pairs = [(cell, method) for own, cell, method in leading if own is view]
        worst = with_task_samples(ranked(view, pairs, _MISSES_EACH_WAY))
        for row in worst.to_dict("records"):
            row["transcripts"] = [
                (name, *where(row[f"{side}_log"]), row[f"{side}_sample"])
                for name, side in (("Its answer", "prediction"), ("What it did", "behavior"))
                if row[f"{side}_log"]
            ]
            found.setdefault((row["evaluation"], row["model"]), []).append(row)
    return found


def where(log: str) -> tuple[str, str]:
    """A log's folder as a shell takes it, and its file name. It may be a path or a URL."""
    name = re.split(r"[/\\]", log)[-1]
    return shlex.quote(log.removesuffix(name) or "."), name


def _calibration(cell: Cell, method: str) -> Calibration:
    bins = binned(cell.prediction(method), cell.target, cell.stands_for(method))
    values = np.array(bins)[:, :2]
    locator = MaxNLocator(4, steps=[1, 2, 5, 10])
    ticks = locator.tick_values(values.min() - 1e-3 * (np.ptp(values) == 0), values.max())

    def place(value: float) -> float:
        return round(float(100 * (value - ticks[0]) / (ticks[-1] - ticks[0])), 1)

    unit = cell.conditions.unit
    points = [
        (place(x), place(y), f"predicted {x:z.2f}, measured {y:z.2f}, over {counted(n, unit)}")
        for x, y, n in bins
    ]
    return Calibration(points, [(place(x), _text.signed(f"{round(x, 9) + 0:g}")) for x in ticks])


def _why_none(view: View, cell: Cell) -> str:
    rows = view.tables.predictions
    own = rows[(rows["evaluation"] == cell.evaluation) & (rows["model"] == cell.model)]
    own = own[[not view.method(name).derived for name in own["method"]]] if len(own) else own
    if own.empty:
        return "It was not asked to predict this."
    if own["prediction"].isna().all():
        return f"{listed(own['method'])} was run, but no answer could be read: see its logs."
    return f"Its answers are about other {cell.conditions.unit}s than were measured in this split."


def donor_rows(view: View, models: Sequence[str]) -> list[tuple[str, ...]]:
    """For each evaluation, the mean of each of these models, the highest first."""
    cells = [(x, x.mean_of(x.target)) for x in view.cells if x.model in models]
    cells.sort(key=lambda each: (view.evaluations.index(each[0].evaluation), -each[1]))
    return [
        (
            x.model,
            _text.evaluation_title(x.evaluation),
            _text.signed(number(mean)),
            counted(int(x.trials.n.sum()), "trial"),
        )
        for x, mean in cells
    ]
