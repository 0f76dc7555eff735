"""Show a run's calls, spend and time left, from the ledgers that its processes keep."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from protocol.errors import UserError
from study._display.wording import calls_range, spent_dollars
from study._folder.spend import Spend, ledger_names, total_spend
from study._folder.storage import Storage
from study._schedule.jobs import Stage
from study.plan import Plan, PlannedJob

_TERMINAL_SECONDS = 1
_LOG_SECONDS = 15
_DOING = {
    Stage.MEASURE: "measuring",
    Stage.GENERATE: "writing scripts",
    Stage.PREDICT: "predicting",
}


class RunProgress:
    """A bar on a terminal, and elsewhere a line now and then."""

    def __init__(self, storage: Storage, console: Console | None) -> None:
        self._storage, self._console = storage, console or Console(quiet=True)
        self._earlier = set(ledger_names(storage))
        self._spent_earlier = total_spend(storage, self._earlier)
        self._expected = 0
        self._started = time.monotonic()
        self._ended = threading.Event()
        self._live = Live(console=self._console, auto_refresh=False, transient=True)
        self._thread = threading.Thread(target=self._keep_showing, daemon=True)

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._live.start()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._thread.join()
        self._live.stop()

    def begin(self, plan: Plan, ready: Sequence[PlannedJob]) -> None:
        """Announce the jobs that start now."""
        left = plan.left
        self._expected = self._spent_now().calls + (left.fewest_calls + left.most_calls) // 2
        doing = ", ".join(_DOING[stage] for stage in sorted({each.job.stage for each in ready}))
        self._console.print(
            Text(
                f"{doing.capitalize()}: {len(ready)} of the {len(plan.unfinished)} tasks left. "
                f"Calls to go: {calls_range(left)}."
            )
        )

    def _spent_now(self) -> Spend:
        return total_spend(self._storage, set(ledger_names(self._storage)) - self._earlier)

    def _keep_showing(self) -> None:
        while not self._ended.wait(_TERMINAL_SECONDS if self._live.is_started else _LOG_SECONDS):
            with suppress(OSError, UserError):  # the run itself reports a folder that has failed
                self._show(self._spent_now())

    def _show(self, spent: Spend) -> None:
        expected = max(self._expected, spent.calls)
        parts = [
            f"{spent.calls:,} of about {expected:,} calls",
            f"{spent_dollars(self._spent_earlier + spent)} spent",
        ]
        if spent.calls:
            seconds = (time.monotonic() - self._started) * (expected / spent.calls - 1)
            parts.append(f"{timedelta(seconds=round(seconds))} left")
        line = Text(", ".join(parts))
        if self._live.is_started:
            row = Table.grid(padding=(0, 1))
            row.add_row(ProgressBar(total=expected or 1, completed=spent.calls, width=20), line)
            self._live.update(row, refresh=True)
        else:
            self._console.print(line)
