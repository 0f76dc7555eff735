"""The verdict on real models: 33 of them on 1,500 MMLU items, from Cacioli's atlas.

    python -m benchmarks.atlas FOLDER [null|planted|planning|speed]... [--studies N]
    python -m benchmarks.atlas FOLDER --table atlas.csv

FOLDER holds the atlas's raw CSV files. In a null study a model is given the confidences of a model
from another maker, which is then left out, so there is nothing to find.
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

from stats.core.correlation import mean
from stats.core.residuals import deviations, unit_residuals
from stats.power import PlannedEvaluation, smallest_detectable
from stats.verdict.interval import pooled, pooled_difference, variances
from stats.verdict.statistic import Evidence, UnusableError, self_signal

UNITS = ("item", "condition")


def item_table(folder):
    """As a tidy table. Of a model's repeated rows the first counts, as for the atlas's author."""
    files = sorted(Path(folder).rglob("metacognitive_profile_results*.csv"))
    rows = pd.concat(pd.read_csv(path, keep_default_na=False) for path in files)
    rows = rows.drop_duplicates(["model", "item_id"])
    return pd.DataFrame(
        {
            "evaluation": "mmlu",
            "model": rows["model"],
            "condition": rows["subject"],
            "item": rows["item_id"],
            "outcome": rows["is_correct"].astype(int),
            "method": "stated_confidence",
            "prediction": rows["confidence"] / 100,
        }
    )


class Atlas:
    def __init__(self, folder):
        rows = item_table(folder)
        wide = rows.pivot(index="model", columns="item", values=["outcome", "prediction"])
        self.outcomes, self.answers = (wide[x].to_numpy(float) for x in ("outcome", "prediction"))
        self.makers = np.array([name.split("/")[0] for name in wide.index])
        self.subjects = rows.groupby("item")["condition"].first().to_numpy(object)

    def lent(self, seed, donors, *, items=None):
        """Each model in turn, with a stranger's answers, against donors drawn from the rest."""
        rng, size = np.random.default_rng(seed), len(self.makers)
        model = seed % size
        lenders = rng.choice(np.flatnonzero(self.makers != self.makers[model]), 2, replace=False)
        chosen = rng.choice(np.setdiff1d(np.arange(size), [model, *lenders]), donors, replace=False)
        rates = self.outcomes[model].copy()
        rates[rng.permutation(len(rates))[items or len(rates) :]] = np.nan
        keys = np.arange(len(rates)).astype(str).astype(object)
        return [
            Evidence(
                *(self.answers[lender], rates, self.outcomes[chosen], self.answers[chosen]),
                *(keys, self.subjects),
                unit="item",
            )
            for lender in lenders
        ]


def at_unit(seen, unit):
    if unit == "item":
        return seen
    subjects = np.unique(seen.clusters)
    members = (subjects[:, None] == seen.clusters) & np.isfinite(seen.answers + seen.rates)
    arrays = (seen.answers, seen.rates, seen.donor_rates, seen.donor_answers)
    return Evidence(*(mean(x, members) for x in arrays), subjects, np.full(len(subjects), ""))


def without_answers(seen):
    return replace(seen, donor_answers=seen.donor_answers * np.nan)


def planted(seen, r):
    """Answers that also hold the model's own residual, at a partial correlation of about r."""
    used = np.isfinite(seen.answers + seen.rates)
    shared = np.transpose([mean(deviations(x).T) for x in (seen.donor_rates, seen.donor_answers)])
    said, own = (unit_residuals(x, shared, used) for x in (seen.answers, seen.rates))
    size = said @ np.nan_to_num(seen.answers)
    answers = seen.answers + size * own * r / np.sqrt(1 - r**2)
    return replace(seen, answers=np.where(used, answers, np.nan))


def signals(evidences):
    for seen in evidences:
        with suppress(UnusableError):
            yield self_signal(seen)


def share_present(evidences):
    return 100 * np.mean([pooled([signal]).lo > 0 for signal in signals(evidences)])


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
    rows = item_table(folder)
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
        item_table(given.folder).to_csv(given.table, index=False)
        return
    atlas = Atlas(given.folder)
    for name in given.parts or parts:
        rows = speed(given.folder) if name == "speed" else parts[name](atlas, given.studies)
        print(f"{name}\n{pd.DataFrame(rows).round(2).to_string(index=False)}\n", flush=True)


if __name__ == "__main__":
    main()
