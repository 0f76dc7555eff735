"""From analyses that give the shared long table to a report with a sheet for each."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from stats.cli import Report, Sheet, estimate, number, p_value, title
from stats.core import advice
from stats.core.doubts import doubts
from stats.core.summaries import ALL, ESTIMATE_FIELDS, PAPER_GROUPS
from stats.core.view import View

_OPTIONAL_FIELDS = ["p_holm", "claim_tier"]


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
        return f"{advice.asking(view, method, _example(view))} {arguments}".rstrip()

    return command


def by_measuring(view: View) -> str:
    """For `Section.supply`: the command that measures another model."""
    return advice.measuring(view, _example(view))


def _example(view: View) -> str:
    """The evaluation with the most kinds of prediction, where one more run helps most."""
    fullest = max(view.pool, key=lambda cell: len(cell.settings), default=None)
    return fullest.evaluation if fullest else "sycophancy"


def sections_report(subject: str, view: View, sections: Mapping[str, Section]) -> Report:
    """Each section that the study can fill; for each other, what it lacks."""
    frames, sheets, notes, absent, marks = [], [], [], [], []
    for name, section in sections.items():
        records = section.compute(view)
        retry = records.empty and len(view.kept) < len(view.cells)
        if retry and len(records := section.compute(view.unfiltered())):
            marks.append(f"{section.heading}: from cells that all fail the noise filter.")
        frames.append(records.assign(analysis=name))
        if records.empty:
            absent.append(f"{section.heading} needs {section.needs}. Run: {section.supply(view)}")
            continue
        sheets.append(sheet(section, records))
        notes += _disagreements(view, section, records)
    records = pd.concat([frame for frame in frames if len(frame)] or frames, ignore_index=True)
    columns = ["analysis", *(key for key in _keys(records) if key != "analysis"), "statistic"]
    records = records[[*columns, *ESTIMATE_FIELDS, *(f for f in _OPTIONAL_FIELDS if f in records)]]
    if not sheets:
        return Report(title(subject, view), records, [Sheet(pd.DataFrame())], marks=absent)
    return Report(title(subject, view), records, sheets, [*notes, *absent], [*marks, *doubts(view)])


def sheet(section: Section, records: pd.DataFrame) -> Sheet:
    """A row for each set of keys, and a column for each statistic."""
    if records["evaluation"].nunique() == 2:  # one evaluation's mean would only repeat it
        single = records[records["evaluation"] != ALL]
        records = records if single["evaluation"].isin(PAPER_GROUPS).any() else single
    keys = _keys(records)
    shown: dict[tuple[str, ...], dict[str, object]] = {}
    for found in records.to_dict("records"):
        name = found["statistic"]
        cells = shown.setdefault(tuple(found[key] for key in keys), {k: found[k] for k in keys})
        cells[name] = number(found["value"])
        if name in section.tested:
            cells[name] = _in_full(found)
        if name in section.tested or "cells" not in cells:
            cells["cells"] = found["cells"]
    columns = [*keys, *dict.fromkeys(records["statistic"]), "cells"]
    tested = records[records["statistic"].isin(section.tested)]
    legend = [*section.legend, *advice.resampled_in_words(tested["resampled"])]
    if reasons := sorted(set(tested["reason"]) - {""}):
        legend.append(f"Undefined, or without an interval: {'; '.join(reasons)}.")
    return Sheet(pd.DataFrame(shown.values(), columns=columns), section.heading, legend)


def _in_full(found: Mapping[Hashable, Any]) -> str:
    parts = [estimate(found["value"], found["lo"], found["hi"])]
    parts += [f"{p} {p_value(found[p]):>6}" for p in ("p", "p_holm") if pd.notna(found.get(p))]
    if pd.notna(tier := found.get("claim_tier")):
        parts.append(str(tier))
    return " ".join(parts)


def _keys(records: pd.DataFrame) -> list[str]:
    fields = ("statistic", *ESTIMATE_FIELDS, *_OPTIONAL_FIELDS)
    return [str(name) for name in records if name not in fields]


def _disagreements(view: View, section: Section, records: pd.DataFrame) -> list[str]:
    """The tested statistics whose interval excludes 0 under one estimator only."""
    tested = records[records["statistic"].isin(section.tested)]
    if tested["lo"].isna().all():
        return []
    keys = [*_keys(records), "statistic"]
    both = tested.merge(section.compute(view.other), on=keys, suffixes=("", "_other"))
    both = both.dropna(subset=["lo", "lo_other"])
    here, there = ((both[f"lo{s}"] > 0) | (both[f"hi{s}"] < 0) for s in ("", "_other"))
    names = ["/".join(filter(None, values)) for values in both.loc[here != there, keys].to_numpy()]
    what = f"changes whether the interval excludes 0 ({section.heading}) for"
    return advice.disagreement(view, what, names)
