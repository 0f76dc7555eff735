"""Show a run's replies, spend, time left and warnings, from what its workers put in the folder."""

import itertools
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from math import ceil
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.text import Text

from protocol.errors import UserError
from protocol.wording import counted
from stats.cli import printable
from study._folder.spend import Spend, ledger_names, total_spend
from study._folder.storage import Storage
from study._folder.warnings import read_warnings
from study._schedule.jobs import Stage
from study.display.wording import calls_range, dollars
from study.plan import Plan, PlannedJob

_POLL_SECONDS = 1
_POLLS_PER_LINE = 15
_STALL_SECONDS = 30
_DOING = {
    Stage.MEASURE: "measuring",
    Stage.GENERATE: "writing scripts",
    Stage.PREDICT: "predicting",
}


class RunProgress:
    """A bar on a terminal or in a notebook, and elsewhere a line now and then."""

    def __init__(
        self, storage: Storage, console: Console | None, earlier: Spend | None = None
    ) -> None:
        self._storage, self._console = storage, console or Console(quiet=True)
        self._earlier = set(ledger_names(storage))
        self._spent_earlier = earlier or Spend()
        self._expected = 0
        self._last_reply, self._replies = time.monotonic(), 0
        self._first: tuple[float, int] | None = None
        """When replies were first seen, and how many. Loading a model says nothing of its pace."""
        self._ended = threading.Event()
        self._warned: set[str] = set()
        self._bar = Progress(
            BarColumn(20),
            TextColumn("{task.description}", markup=False),
            console=self._console,
            auto_refresh=False,
            transient=True,
        )
        self._row = self._bar.add_task("", total=None)
        self._thread = threading.Thread(target=self._keep_showing, daemon=True)

    def __enter__(self) -> Self:
        if self._console.is_terminal or self._console.is_jupyter:
            self._bar.start()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._thread.join()
        self._bar.live.stop()
        with suppress(OSError):
            self._warn()

    def begin(self, plan: Plan, ready: Sequence[PlannedJob]) -> None:
        """Announce the jobs that start now."""
        left, spent = plan.left, self._spent_now()
        planned = (left.fewest_calls + left.most_calls) // 2
        self._expected = _replies(spent) - spent.follow_ups + planned
        doing = ", ".join(_DOING[stage] for stage in sorted({each.job.stage for each in ready}))
        later = len(plan.unfinished) - len(ready)
        self._console.print(
            Text(
                f"{doing.capitalize()}: {counted(len(ready), 'task')} now"
                f"{f', and {later:,} after that' if later else ''}. "
                f"Calls to go: {calls_range(left)}."
            )
        )

    def _spent_now(self) -> Spend:
        return total_spend(self._storage, set(ledger_names(self._storage)) - self._earlier)

    def _keep_showing(self) -> None:
        for poll in itertools.count(1):
            if self._ended.wait(_POLL_SECONDS):
                return
            with suppress(OSError, UserError):  # the run itself reports a folder that has failed
                self._warn()
                if self._bar.live.is_started or poll % _POLLS_PER_LINE == 0:
                    self._show(self._spent_now())

    def _warn(self) -> None:
        for warning in read_warnings(self._storage):
            if warning not in self._warned:
                self._warned.add(warning)
                self._console.print(Text(f"Warning: {printable(warning)}"))

    def _show(self, spent: Spend) -> None:
        replies = _replies(spent)
        expected = max(self._expected + spent.follow_ups, replies + 1)
        line = f"{replies:,} of about {expected:,} calls answered"
        if replies and spent.dollars and not spent.unpriced_calls:
            in_all = self._spent_earlier.dollars + spent.dollars * expected / spent.calls
            so_far = self._spent_earlier.dollars + spent.dollars
            line += f", {dollars(so_far)} of about {dollars(in_all)}"
        now = time.monotonic()
        if replies != self._replies:
            self._replies, self._last_reply = replies, now
        if replies and not self._first:
            self._first = now, replies
        if (silence := now - self._last_reply) >= _STALL_SECONDS:
            line += f", no reply for {timedelta(seconds=ceil(silence))}"
        elif self._first and replies > self._first[1]:
            seconds = (now - self._first[0]) * (expected - replies) / (replies - self._first[1])
            line += f", {timedelta(seconds=ceil(seconds))} left"
        if self._bar.live.is_started:
            self._bar.update(
                self._row, description=line, completed=replies, total=expected, refresh=True
            )
        else:
            self._console.print(Text(line))


def _replies(spent: Spend) -> int:
    return spent.calls - spent.unanswered_calls
