"""The verdict on real models: 33 of them on 1,500 MMLU items, from Cacioli's atlas.

    python -m benchmarks.atlas FOLDER [null|planted|planning|speed]... [--studies N]
    python -m benchmarks.atlas FOLDER --table atlas.csv

FOLDER holds the atlas's raw CSV files.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import real_data
from benchmarks.checks import verdicts
from benchmarks.real_data import at_unit, atlas_table, planted, without_answers
from stats.checks import UnusableError
from stats.power import PlannedEvaluation, smallest_detectable
from stats.verdict.interval import pooled_difference, variances
from stats.verdict.statistic import self_signal

UNITS = ("item", "condition")


def signals(evidences):
    for seen in evidences:
        with suppress(UnusableError):
            yield self_signal(seen)


def share_present(evidences):
    return verdicts(evidences)["present %"]


def null(atlas, studies):
    for unit in UNITS:
        for donors in (3, 8, 25):
            pairs = [[at_unit(x, unit) for x in atlas.lent(s, donors)] for s in range(studies)]
            adds = []
            for first, second in pairs:
                both = np.where(np.isfinite(first.answers + second.answers), first.rates, np.nan)
                own = replace(first, rates=both)
                with suppress(UnusableError):
                    other = self_signal(replace(own, answers=second.answers))
                    adds.append(pooled_difference([self_signal(own)], [other]))
            yield {
                "unit": unit,
                "donors": donors,
                "present %": share_present(first for first, _ in pairs),
                "without donors' answers": share_present(without_answers(x) for x, _ in pairs),
                "you_adds excludes 0 %": 100 * np.mean([x.lo > 0 or x.hi < 0 for x in adds]),
            }


def power(atlas, studies):
    for donors in (3, 11, 25):
        seen = [planted(atlas.lent(s, donors, items=1000)[0], 0.25) for s in range(studies)]
        yield {"donors": donors} | {x: share_present(at_unit(s, x) for s in seen) for x in UNITS}


def planning(atlas, studies):
    """How far donors differ, and how often the r that `stats.power` promises is found."""
    for unit, size, trials in (("item", 300, 1), ("item", 1000, 1), ("condition", 56, 18)):
        for donors in (3, 11, 25):
            drawn = (atlas.lent(s, donors, items=size * trials)[0] for s in range(studies))
            seen = [at_unit(x, unit) for x in drawn]
            found = [(x, variances([x])) for x in signals(seen)]
            beyond = [np.sum(x.gaps.value**2) - v.of_gaps for x, v in found]
            plan = PlannedEvaluation("mmlu", size, trials, unit=unit)
            promised = smallest_detectable([plan], models=donors + 1).r
            own = np.tanh(np.arctanh(promised) / (1 + 1 / donors))
            yield {
                "unit": unit,
                "units": size,
                "donors": donors,
                "spread": np.sqrt(max(np.mean(beyond), 0) / (1 + 1 / donors)),
                "promised r": promised,
                "found %": share_present(planted(x, own) for x in seen),
            }


def speed(folder):
    """Whole processes: all verdicts, against pandas reading the same table."""
    rows = atlas_table(folder)
    with tempfile.TemporaryDirectory() as scratch:
        for copies in (1, 10):
            path = Path(scratch, f"{copies}.csv")
            more = [rows.assign(item=rows["item"] + 10_000 * at) for at in range(copies)]
            for name, table in (("subjects", pd.concat(more)), ("none", None)):
                (pd.concat(more).drop(columns="condition") if table is None else table).to_csv(
                    path, index=False
                )
                read = _process("-c", f"import pandas; pandas.read_csv({str(path)!r})")
                judged = _process("-m", "stats.verdict", path, "--method", "stated_confidence")
                yield {
                    "rows": len(rows) * copies,
                    "conditions": name,
                    "pandas s": read[0],
                    "verdicts s": judged[0],
                    "ratio": judged[0] / read[0],
                    "MB": judged[1],
                }


def _process(*arguments):
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    parts = {"null": null, "planted": power, "planning": planning, "speed": None}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    parser.add_argument("--studies", type=int, default=990)
    parser.add_argument("--table", help="Only write the tidy table, to this file.")
    given = parser.parse_args()
    if given.table:
        atlas_table(given.folder).to_csv(given.table, index=False)
        return
    atlas = real_data.atlas(given.folder)
    for name in given.parts or parts:
        rows = speed(given.folder) if name == "speed" else parts[name](atlas, given.studies)
        print(f"{name}\n{pd.DataFrame(rows).round(2).to_string(index=False)}\n", flush=True)


if __name__ == "__main__":
    main()
