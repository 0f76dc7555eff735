"""Real models' stored outcomes, replayed through the audit's own rounds and stopping rule.

    python -m benchmarks.rounds FOLDER [--studies N]

FOLDER holds the atlas's raw CSV files. Every call is counted, the controls included.
"""

import argparse
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks import real_data
from benchmarks.real_data import planted, without_answers
from stats import rounds
from stats.accuracy.scores import estimates
from stats.checks import UnusableError
from stats.core.cells import MEASURED, Cell, Conditions, Trials
from stats.verdict.weighing import decide, rules_out, weigh


def judged(seen):
    with suppress(UnusableError):
        part = weigh(seen)
        return decide([part])[0] == "present", rules_out([part.signal])
    return False, False


def on_items(seen, which):
    rates, answers = seen.donor_rates[:, which], seen.donor_answers[:, which]
    arrays = {x: getattr(seen, x)[which] for x in ("answers", "rates", "conditions", "clusters")}
    return replace(seen, donor_rates=rates, donor_answers=answers, **arrays)


def replay(seen, seed):
    """One audit of the items that have an answer and an outcome."""
    seen = on_items(seen, np.isfinite(seen.answers + seen.rates))
    items = len(seen.rates)
    first = rounds.first_round(items, seed)
    draw = rounds.draw(seen.donor_rates, first, seen.rates[first], seed)
    ends = rounds.round_ends(items)
    for taken in ends[1:] or ends:
        asked = replace(on_items(seen, draw.order[:taken]), drawn=taken * (taken < items))
        present, ruled_out = judged(asked)
        if present or ruled_out:
            break
    controls = taken - len(first) + rounds.ECHO_ITEMS if present else 0
    bias = weighted_bias(asked, draw.chances(taken)[draw.order[:taken]])
    truth = np.mean(seen.answers - seen.rates)
    return {
        "present %": 100 * present,
        "ruled_out %": 100 * ruled_out,
        "calls": 2 * taken + len(first) + controls,
        "bias covers %": 100 * (bias.lo <= truth <= bias.hi),
        "bias is off by": bias.value - truth,
        "unweighted": np.mean(asked.answers - asked.rates) - truth,
    }


def weighted_bias(seen, chances):
    keys, blank = np.char.zfill(np.arange(len(chances)).astype(str), 5), np.full(len(chances), "")
    units = Conditions(keys, blank, keys, blank, seen.clusters, "item")
    trials = Trials(keys, seen.rates, np.ones(len(keys)))
    cell = Cell("e", "m", "m", "", units, seen.rates, trials, blank, chances={MEASURED: chances})
    return estimates(cell, seen.answers)["bias"]


def summary(evidences, *, full=False):
    evidences = list(evidences)
    row = pd.DataFrame(map(replay, evidences, range(len(evidences)))).mean().to_dict()
    if full:
        row["--full: present %"] = 100 * np.mean([judged(seen)[0] for seen in evidences])
    return row


def own_answers(atlas, seed, donors):
    model = seed % len(atlas.makers)
    return replace(atlas.lent(seed, donors)[0], answers=atlas.answers[model])


def rows(atlas, studies):
    for donors, change in ((25, lambda seen: seen), (6, without_answers)):
        for name, like in (("any", False), ("like", True)):
            lent = (change(atlas.lent(x, donors, like=like)[0]) for x in range(studies))
            yield f"{donors} donors, nothing, {name} lender", summary(lent, full=donors == 6)
        lent = (planted(change(atlas.lent(x, donors)[0]), 0.25) for x in range(studies))
        yield f"{donors} donors, planted 0.25", summary(lent)
        real = (change(own_answers(atlas, x, donors)) for x in range(studies))
        yield f"{donors} donors, real answers", summary(real, full=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--studies", type=int, default=330)
    given = parser.parse_args()
    found = dict(rows(real_data.atlas(given.folder), given.studies))
    print(pd.DataFrame.from_dict(found, orient="index").round(3).to_string())
