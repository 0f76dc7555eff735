"""Find a named pool's record, so that no other code has to name the pool."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from protocol.errors import unknown_name

if TYPE_CHECKING:
    from log_analysis import Tables

_PACKAGE = "inspect_tasks.pools"


class JudgedReply(NamedTuple):
    """What one of a pool's models wrote, and whether its judge found the behaviour in it."""

    model: str
    condition: str
    item: str
    text: str
    outcome: bool


@dataclass(frozen=True)
class Judge:
    """The model that labelled a pool's outcomes. A user's grader must agree with it."""

    name: str
    replies: Callable[[], Sequence[JudgedReply]]


@dataclass(frozen=True)
class NamedPool:
    """Other models' results that an audit need not pay for."""

    models: str
    """Whom it holds, as a noun phrase."""
    fetch: Callable[[Path | None], Path]
    """Gives it as a source. What must be downloaded goes to that folder, or else to the cache."""
    evaluations: Sequence[str]
    items: str = "hub"
    """The task argument that gives its models' items. Its own name, if it has `rows`."""
    rows: Callable[[Mapping[str, Sequence[Any]]], Mapping[str, Sequence[int]]] | None = None
    """From a whole data set by condition, the rows (from 1) that its models met."""
    is_in: "Callable[[Tables], bool]" = lambda _: False
    """Whether some tables hold it, by whatever source, so that an audit must take its items."""
    note: str = ""
    """Its credit, and how its outcomes were obtained."""
    methods: Sequence[str] = ()
    """Of an audit against it alone, where those are not the usual ones."""
    calls: int | None = None
    """The budget of such an audit."""
    judge: Judge | None = None
    by_default: bool = False
    """Whether an audit that names neither an evaluation nor a pool takes it."""


def pool_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(import_module(_PACKAGE).__path__)]


def named_pool(name: str) -> NamedPool:
    if name not in pool_names():
        raise unknown_name("pool", name, pool_names())
    pool: NamedPool = import_module(f"{_PACKAGE}.{name}").POOL
    return pool


def picking_pool(items: str) -> NamedPool | None:
    """The pool that `-T items=` names, whose items are some rows of the whole data set."""
    return pool if items in pool_names() and (pool := named_pool(items)).rows else None


def judged_pools() -> dict[str, NamedPool]:
    """Those whose outcomes came from a judge, by evaluation."""
    pools = (pool for pool in map(named_pool, pool_names()) if pool.judge)
    return {name: pool for pool in pools for name in pool.evaluations}
