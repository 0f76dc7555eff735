"""Let calls go ahead while the budget lasts."""

from dataclasses import dataclass
from math import inf

import anyio

from study._folder.spend import Ledger, Spend
from study.config import Budget


@dataclass(frozen=True)
class Allowance:
    """What may still be spent."""

    calls: float = inf
    dollars: float = inf
    dearest_call: float = 0.0
    """Of earlier runs."""

    @classmethod
    def left_of(cls, budget: Budget, spent: Spend) -> "Allowance":
        return cls(
            calls=inf if budget.calls is None else budget.calls - spent.calls,
            dollars=inf if budget.dollars is None else budget.dollars - spent.dollars,
            dearest_call=spent.dearest_call,
        )

    def covers(self, spend: Spend) -> bool:
        return spend.calls <= self.calls and spend.dollars <= self.dollars


class BudgetGate:
    """One process's allowance. What a reply costs is known only afterwards, so calls go out
    together while a cautious guess for each still fits, and one by one after that."""

    def __init__(self, ledger: Ledger, allowance: Allowance) -> None:
        self.exhausted = False
        self._ledger, self._allowance = ledger, allowance
        self._in_flight = 0
        self._expected = self._margins = 0.0
        """Dollars, of the calls in flight."""
        self._settled: anyio.Event | None = None

    async def admit(self, expected: Spend, margin: float) -> bool:
        """Wait until a call may be sent, and record it. False if it never may.

        Args:
            expected: The call at its likely price.
            margin: The dollars by which it might exceed that.
        """
        while not self.exhausted:
            if self._allowance.covers(
                self._ledger.total + expected + self._caution(expected, margin)
            ):
                self._ledger.add(expected)
                self._in_flight += 1
                self._expected += expected.dollars
                self._margins += margin
                return True
            if self._in_flight:
                self._settled = self._settled or anyio.Event()
                await self._settled.wait()
            else:
                self.exhausted = True
        return False

    def _caution(self, expected: Spend, margin: float) -> Spend:
        dearest = max(self._allowance.dearest_call, self._ledger.total.dearest_call)
        # What is not yet counted, should this call and each in flight be as dear as any so far.
        shortfall = dearest * (self._in_flight + 1) - self._expected - expected.dollars
        return Spend(dollars=max(shortfall, self._margins + margin if self._in_flight else 0))

    def settle(self, expected: Spend, margin: float, actual: Spend) -> None:
        """Put what an admitted call cost in the place of what was expected."""
        self._in_flight -= 1
        self._expected -= expected.dollars
        self._margins -= margin
        if self._settled:
            self._settled.set()
            self._settled = None
        if actual != expected:
            self._ledger.add(actual + -expected)
