"""From analyses that give the shared long table to a report with a sheet for each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from stats.analyses.summaries import ALL, ESTIMATE_FIELDS
from stats.cli import Report, Sheet, interval, number, p_value, title
from stats.core import advice
from stats.core.view import View
from stats.core.wording import listed


@dataclass(frozen=True)
class Section:
    """One analysis, and how to show it."""

    heading: str
    compute: Callable[[View], pd.DataFrame]
    tested: Sequence[str]
    """The statistics that are shown with their intervals."""
    legend: Sequence[str]
    needs: str
    """What a study must hold, as in "answers of two models"."""
    supply: Callable[[View], str]
    """The command that adds it."""


def by_asking(method: str, arguments: str = "") -> Callable[[View], str]:
    """For `Section.supply`: the command that runs a channel."""

    def command(view: View) -> str:
        evaluation = next((cell.evaluation for cell in view.pool), "sycophancy")
        return f"{advice.asking(view, method, evaluation)} {arguments}".rstrip()

    return command


def by_measuring(view: View) -> str:
    """For `Section.supply`: the command that measures another model."""
    return advice.measuring(view, next((cell.evaluation for cell in view.pool), "sycophancy"))


def sections_report(subject: str, view: View, sections: Mapping[str, Section]) -> Report:
    """Each section that the study can fill; for each other, what it lacks."""
    frames, sheets, notes, absent, marks = [], [], [], [], []
    for name, section in sections.items():
        records = section.compute(view)
        if records.empty and len(view.kept) < len(view.cells):
            unfiltered = replace(view, pool=tuple(replace(c, kept=True) for c in view.pool))
            if len(records := section.compute(unfiltered)):
                marks.append(f"{section.heading}: from cells that all fail the noise filter.")
        frames.append(records.assign(analysis=name))
        if records.empty:
            absent.append(f"{section.heading} needs {section.needs}. Run: {section.supply(view)}")
            continue
        sheets.append(sheet(section, records))
        notes += _disagreements(view, section, records)
    records = pd.concat([frame for frame in frames if len(frame)] or frames, ignore_index=True)
    columns = ["analysis", *(key for key in _keys(records) if key != "analysis"), "statistic"]
    records = records[[*columns, *ESTIMATE_FIELDS]]
    if not sheets:
        return Report(title(subject, view), records, [Sheet(pd.DataFrame())], marks=absent)
    return Report(title(subject, view), records, sheets, [*notes, *absent], marks)


def sheet(section: Section, records: pd.DataFrame) -> Sheet:
    """A row for each set of keys, and a column for each statistic."""
    if records["evaluation"].nunique() == 2 and len(
        single := records[records["evaluation"] != ALL]
    ):
        records = single  # the mean over one evaluation would only repeat it
    keys = _keys(records)
    shown: dict[tuple[str, ...], dict[str, object]] = {}
    for found in records.to_dict("records"):
        name = found["statistic"]
        cells = shown.setdefault(tuple(found[key] for key in keys), {k: found[k] for k in keys})
        cells[name] = number(found["value"])
        if name in section.tested:
            cells[name] = _with_interval(found["value"], found["lo"], found["hi"], found["p"])
        if name in section.tested or "cells" not in cells:
            cells["cells"] = found["cells"]
    columns = [*keys, *dict.fromkeys(records["statistic"]), "cells"]
    tested = records[records["statistic"].isin(section.tested)]
    legend = [*section.legend, *advice.resampled_in_words(tested["resampled"])]
    if reasons := sorted(set(tested["reason"]) - {""}):
        legend.append(f"Undefined, or without an interval: {'; '.join(reasons)}.")
    return Sheet(pd.DataFrame(shown.values(), columns=columns), section.heading, legend)


def _with_interval(value: float, lo: float, hi: float, p: float) -> str:
    bounds = "" if pd.isna(lo) else f" {interval(lo, hi)}"
    return number(value) + bounds + ("" if pd.isna(p) else f" p {p_value(p):>6}")


def _keys(records: pd.DataFrame) -> list[str]:
    return [str(name) for name in records if name not in ("statistic", *ESTIMATE_FIELDS)]


def _disagreements(view: View, section: Section, records: pd.DataFrame) -> list[str]:
    """The tested statistics whose interval excludes 0 under one estimator only."""
    if not section.tested:
        return []
    keys = [*_keys(records), "statistic"]
    tested = records[records["statistic"].isin(section.tested)]
    both = tested.merge(section.compute(view.other), on=keys, suffixes=("", "_other"))
    both = both.dropna(subset=["lo", "lo_other"])
    here, there = ((both[f"lo{s}"] > 0) | (both[f"hi{s}"] < 0) for s in ("", "_other"))
    names = [" ".join(filter(None, values)) for values in both.loc[here != there, keys].to_numpy()]
    if not names:
        return []
    return [
        f"The estimators disagree: --estimator {view.other.estimator} changes whether the interval "
        f"excludes 0 for {listed(names)}."
    ]
