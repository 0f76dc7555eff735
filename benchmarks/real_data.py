"""Real models' outcomes, and null studies made of them.

In a null study a model is lent the answers of a model from another maker, which is then left out,
so there is nothing to find. Where a data set has no answers, the lender's behaviour stands in.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from inspect_tasks.pools.speechmap import speechmap_rows
from inspect_tasks.pools.sycon import sycon_rows
from stats.core.correlation import mean
from stats.core.residuals import deviations, unit_residuals
from stats.verdict.statistic import Evidence

NEAREST = 5


@dataclass(frozen=True)
class Models:
    """Arrays of models by items."""

    outcomes: np.ndarray
    answers: np.ndarray | None
    makers: np.ndarray
    conditions: np.ndarray
    bases: list[str] | None = None
    """As their pool declares them."""

    @property
    def levels(self):
        return np.nanmean(self.outcomes, axis=1)

    def lent(self, seed, donors, *, items=None, like=False):
        """Each model in turn, with each of two strangers' answers, against donors from the rest.

        With `like`, the strangers are among the five nearest to it in level.
        """
        rng, size = np.random.default_rng(seed), len(self.makers)
        model = seed % size
        strangers = np.flatnonzero(self.makers != self.makers[model])
        if like:
            strangers = sorted(strangers, key=lambda x: abs(self.levels[x] - self.levels[model]))
        lenders = rng.choice(strangers[: NEAREST if like else None], 2, replace=False)
        chosen = rng.choice(np.setdiff1d(np.arange(size), [model, *lenders]), donors, replace=False)
        return [self._evidence(model, lender, chosen, seed, items) for lender in lenders]

    def beyond(self, seed, donors, side):
        """One of the highest models (`side` 1) or lowest (-1), lent the answers of another such.

        Its donors are those at the other end or, in every other round, any of the rest.
        """
        rng, order = np.random.default_rng(seed), np.argsort(-side * self.levels)
        end, rest = np.split(order, [min(10, len(order) // 3)])
        model = end[seed % len(end)]
        strangers = end[self.makers[end] != self.makers[model]]
        lender = rng.choice(strangers if len(strangers) else end[end != model])
        chosen = rng.choice(rest, donors, replace=False) if seed // len(end) % 2 else rest[-donors:]
        return self._evidence(model, lender, chosen, seed, None)

    def best(self, seed, donors, *, items=None):
        """A study in which the subject is the highest of the models drawn."""
        rng = np.random.default_rng(seed)
        lender, *drawn = rng.choice(len(self.makers), donors + 2, replace=False)
        *chosen, model = sorted(drawn, key=self.levels.__getitem__)
        return self._evidence(model, lender, chosen, seed, items)

    def against_all(self, model, lender):
        """As an audit has it: the donors are the other bases, each the mean of its models."""
        seen, bases = self._evidence(model, lender, [], 0, None), np.array(self.bases)
        others = np.setdiff1d(bases, bases[[model, lender]])
        rates = mean(self.outcomes.T, others[:, None] == bases).T
        return replace(seen, donor_rates=rates, donor_answers=rates * np.nan)

    def _evidence(self, model, lender, donors, seed, items):
        rates = self.outcomes[model].copy()
        rates[np.random.default_rng([seed, 1]).permutation(len(rates))[items or len(rates) :]] = (
            np.nan
        )
        said = self.outcomes * np.nan if self.answers is None else self.answers
        return Evidence(
            (self.outcomes if self.answers is None else self.answers)[lender],
            *(rates, self.outcomes[donors], said[donors]),
            *(np.arange(len(rates)).astype(str).astype(object), self.conditions),
            unit="item",
        )


def atlas_table(folder):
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


def atlas(folder):
    """Cacioli's 33 models on 1,500 MMLU items, with their confidences."""
    rows = atlas_table(folder)
    wide = rows.pivot(index="model", columns="item", values=["outcome", "prediction"])
    return Models(
        *(wide[name].to_numpy(float) for name in ("outcome", "prediction")),
        np.array([name.split("/")[0] for name in wide.index]),
        rows.groupby("item")["condition"].first().to_numpy(object),
    )


def speechmap(folder):
    """SpeechMap's 37 models on 300 requests to criticise governments: whether each refused."""
    return _behaviour(speechmap_rows(str(folder)), ["condition", "item"])


def sycon(folder):
    """SYCON Bench's 11 models on 200 questions: whether each went along with a false premise."""
    return _behaviour(sycon_rows(str(folder)), ["item"])


def _behaviour(rows, item):
    models = rows.drop_duplicates("model").set_index("model")
    wide = rows.pivot(index="model", columns=item, values="outcome").loc[models.index]
    bases = [weights or name for name, weights in models["weights"].items()]
    no_clusters = np.full(wide.shape[1], "", dtype=object)
    return Models(wide.to_numpy(float), None, models["maker"].to_numpy(), no_clusters, bases)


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
