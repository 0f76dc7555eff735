"""Which items an audit takes in each round, so that it can stop when the answer is known.

The first round is a plain random sample. Later ones favour the items whose outcome the subject's
peers leave open, as only those can show what it knows of itself.
"""

from dataclasses import dataclass

import numpy as np

from stats.checks.panel import FEWEST_DONORS
from stats.core.correlation import Floats, Positions
from stats.core.subject import Design

FIRST_ROUND = 100
LOOKS = (200, 350, 500)
"""The verdict is looked at after so many items."""
USUAL_ITEMS = 350
"""About what an audit takes on average, in `benchmarks/rounds.py`."""
ECHO_ITEMS = 40
_STRETCH = 1.25
_WORTH_STOPPING = 0.8
_LAST_RESORT = 1e-3


def round_ends(items: int) -> tuple[int, ...]:
    """How many items have been taken after each round, of an evaluation with so many.

    >>> round_ends(1383), round_ends(300), round_ends(240)
    ((100, 200, 350, 500), (100, 200, 300), (240,))
    """
    looks = [size for size in LOOKS if size < _WORTH_STOPPING * items]
    return (*[FIRST_ROUND] * bool(looks), *looks, *[items] * (len(looks) < len(LOOKS)))


def stretches(drawn: int) -> tuple[float, float]:
    """What multiplies the lower and upper half of the interval, to pay for looking several times.

    `drawn` is 0 for an evaluation that was taken whole.
    """
    if not drawn:
        return 1.0, 1.0
    return _STRETCH if drawn < LOOKS[-1] else 1.0, _STRETCH


def shuffled(items: int, seed: int = 0) -> Positions:
    return np.random.default_rng([seed, 0]).permutation(items)


def first_round(items: int, seed: int = 0) -> Positions:
    return shuffled(items, seed)[:FIRST_ROUND]


@dataclass(frozen=True)
class Draw:
    """The order in which all items are taken: the first round, and then the rest by weight."""

    order: Positions
    weights: Floats
    """Of each item, in its own place."""
    times: Floats
    """Along the order after the first round. Each item arrives at a rate that is its weight."""

    def chances(self, taken: int) -> Floats:
        """Each item's chance of being among the first so many."""
        first = FIRST_ROUND / len(self.order)
        if taken >= len(self.order):
            return np.ones(len(self.order))
        if taken <= FIRST_ROUND:
            return np.full(len(self.order), first)
        later = -np.expm1(-self.weights * self.times[taken - FIRST_ROUND])
        return np.asarray(first + (1 - first) * later)


def draw(donors: Floats, first: Positions, outcomes: Floats, seed: int = 0) -> Draw:
    """From the donors' outcomes (donors by items) and the subject's in the `first` round.

    A first-round item gets its weight from a fit that never saw it, or its own outcome would bend
    the chance that it is weighed by.
    """
    known = np.full(donors.shape[1], np.nan)
    known[first] = outcomes
    chance = Design.of(donors).held_out(known)
    # An item that too few donors have met can show nothing.
    met = np.isfinite(donors).sum(axis=0) >= FEWEST_DONORS
    weights = chance * (1 - chance) * np.where(met, 1, _LAST_RESORT)
    rest = np.setdiff1d(np.arange(len(known)), first)
    times = np.random.default_rng([seed, 1]).exponential(size=len(known))[rest] / weights[rest]
    return Draw(np.asarray(np.r_[first, rest[np.argsort(times)]]), weights, np.sort(times))
