"""What a study has spent. Each process of each run keeps a ledger of its own."""

import json
import time
import uuid
from collections.abc import Iterable
from dataclasses import dataclass

from protocol.errors import UserError
from study._folder.storage import Storage

_LEDGERS = ".selfknow/spend"
_LEDGER_BYTES = 240
_READ_ATTEMPTS = 5


@dataclass(frozen=True)
class Spend:
    """Calls that a provider may charge for: answered, broken off, or given up while in flight."""

    calls: int = 0
    dollars: float = 0.0
    unpriced_calls: int = 0
    """Those of `calls` that are not in `dollars`, as their price was unknown."""
    dearest_call: float = 0.0
    unanswered_calls: int = 0
    """Those of `calls` that are in flight, or that ended with no whole reply."""
    follow_ups: int = 0
    """Those of `calls` that asked for the final answer of an unreadable reply."""

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(
            self.calls + other.calls,
            self.dollars + other.dollars,
            self.unpriced_calls + other.unpriced_calls,
            max(self.dearest_call, other.dearest_call),
            self.unanswered_calls + other.unanswered_calls,
            self.follow_ups + other.follow_ups,
        )

    def __neg__(self) -> "Spend":
        return Spend(**{name: -value for name, value in vars(self).items()} | {"dearest_call": 0})


def new_ledger_name(account: str = "") -> str:
    return f"{_LEDGERS}/{uuid.uuid4().hex}{account and f'-{account}'}"


class Ledger:
    """One process's running total, which is stored before each call is sent."""

    def __init__(self, storage: Storage, name: str) -> None:
        self.total = Spend()
        self._file = storage.open_live(name)
        self.add(Spend())

    def add(self, spend: Spend) -> None:
        self.total += spend
        self._file.overwrite(json.dumps(vars(self.total)).ljust(_LEDGER_BYTES).encode())

    def close(self) -> None:
        self._file.close()


def ledger_names(storage: Storage) -> list[str]:
    return [name for name in storage.names(_LEDGERS) if not name.endswith(".partial")]


def account_of(ledger: str) -> str:
    """Behind a URL, a ledger's name also ends in the number of its part."""
    return ledger.rpartition("/")[2].partition(".")[0].partition("-")[2]


def total_spend(storage: Storage, ledgers: Iterable[str] | None = None) -> Spend:
    """Of these ledgers, or of every run that the folder has seen."""
    names = ledger_names(storage) if ledgers is None else ledgers
    return sum((_read(storage, name) for name in names), Spend())


def _read(storage: Storage, name: str) -> Spend:
    for _ in range(_READ_ATTEMPTS):
        try:
            return Spend(**json.loads(storage.read(name) or "{}"))
        except (ValueError, TypeError):
            time.sleep(0.01)  # its process may have been writing
    raise UserError(
        f"{storage.address(name)} is damaged, so what the study has spent is unknown. Delete that "
        "file to go on without counting it."
    )
