"""The paper's claim ladder: what an interval around an advantage lets one say."""

import math

MARGIN = 0.05
"""The smallest advantage in r that matters: a fifth of the paper's item-informed score on dev."""

READINGS = {
    "F": "substantial advantage",
    "S": "small advantage",
    "E": "equivalent",
    "D": "no advantage beyond the upper bound",
    "N": "null, unbounded",
}


def claim_tier(lo: float, hi: float, *, margin: float = MARGIN) -> str | None:
    """The key in `READINGS` for an advantage with this interval; None if it has no interval."""
    if math.isnan(lo) or math.isnan(hi):
        return None
    if lo > 0:
        return "S" if hi < margin else "F"
    if hi < margin:
        return "E" if lo > -margin else "D"
    return "N"
