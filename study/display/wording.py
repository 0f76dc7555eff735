"""Counts and sums of money as a study's commands print them."""

from dataclasses import replace

from protocol.wording import counted
from study._folder.spend import Spend
from study.costs import Cost


def calls_range(cost: Cost) -> str:
    return _range(f"{cost.fewest_calls:,}", f"{cost.most_calls:,}")


def dollars_range(cost: Cost) -> str:
    known = _range(dollars(cost.fewest_dollars), dollars(cost.most_dollars))
    if not cost.unpriced_calls:
        return known
    return "unknown" if cost.unpriced_calls == cost.most_calls else f"{known} + unknown"


def calls_and_dollars(cost: Cost) -> str:
    price = _range(dollars(cost.fewest_dollars), dollars(cost.most_dollars))
    calls = f"{calls_range(cost)} call{'s' * (cost.most_calls != 1)}"
    return calls + _at(price, cost.most_dollars, cost.unpriced_calls)


def at_most(cost: Cost) -> str:
    ends = {"fewest_calls": cost.most_calls, "fewest_dollars": cost.most_dollars}
    return calls_and_dollars(replace(cost, **ends))  # type: ignore[arg-type]


def spending(spend: Spend) -> str:
    follow_ups = f" ({spend.follow_ups:,} of them follow-up turns)" if spend.follow_ups else ""
    price = _at(dollars(spend.dollars), spend.dollars, spend.unpriced_calls)
    return f"{counted(spend.calls, 'call')}{follow_ups}{price}"


def dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


def _range(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"


def _at(price: str, amount: float, unpriced: int) -> str:
    if not unpriced:
        return f", {price}" if amount else ""
    return f", {price} without {unpriced:,} of unknown price" if amount else ", price unknown"
