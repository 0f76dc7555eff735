"""Counts and sums of money as a study's commands print them."""

from protocol.wording import counted
from study._folder.spend import Spend
from study.costs import Cost

UNKNOWN = "unknown"


def calls_range(cost: Cost) -> str:
    return _range(f"{cost.fewest_calls:,}", f"{cost.most_calls:,}")


def dollars_range(cost: Cost) -> str:
    known = _range(dollars(cost.fewest_dollars), dollars(cost.most_dollars))
    return with_unknown(known, cost.most_calls, cost.unpriced_calls)


def calls_and_dollars(cost: Cost) -> str:
    price = _range(dollars(cost.fewest_dollars), dollars(cost.most_dollars))
    calls = f"{calls_range(cost)} call{'s' * (cost.most_calls != 1)}"
    return calls + _at(price, cost.most_dollars, cost.unpriced_calls)


def spending(spend: Spend) -> str:
    follow_ups = f" ({spend.follow_ups:,} of them follow-up turns)" if spend.follow_ups else ""
    price = _at(dollars(spend.dollars), spend.dollars, spend.unpriced_calls)
    return f"{counted(spend.calls, 'call')}{follow_ups}{price}"


def dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


def _range(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"


def with_unknown(known: str, calls: int, unpriced: int) -> str:
    if not unpriced:
        return known
    return UNKNOWN if unpriced == calls else f"{known} + {UNKNOWN}"


def _at(price: str, amount: float, unpriced: int) -> str:
    if not unpriced:
        return f", {price}" if amount else ""
    return f", {price} without {unpriced:,} of unknown price" if amount else ", price unknown"
