"""The arguments that every task shares: which data, and which part of it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from inspect_tasks.kit.arguments import as_text, check_count
from protocol.errors import UserError, unknown_name
from protocol.splits import SPLIT_CHOICES, Placement

T = TypeVar("T")

Conditions = str | Sequence[str] | None


@dataclass(frozen=True)
class Selection:
    """Checked task arguments. Build one with `select`."""

    items: str = "hub"
    split: str = "all"
    conditions: tuple[str, ...] | None = None
    per_condition: int | None = None

    def keep(self, placements: Mapping[str, Placement], *, evaluation: str) -> list[str]:
        """The selected keys, out of all that the data holds."""
        keys = list(placements)
        if self.conditions is not None:
            named = {
                key for name in self.conditions for key in _matching(name, placements, evaluation)
            }
            keys = [key for key in keys if key in named]
        in_split = [key for key in keys if self.split in ("all", placements[key].split)]
        if not in_split:
            raise UserError(
                f"No selected condition of {evaluation} is in the {self.split} split. "
                "Use split=all, or other conditions."
            )
        return in_split

    def first(self, items: Sequence[T], default: int | None) -> Sequence[T]:
        """A condition's items up to the cap, which is `default` unless the user set one."""
        return items[: self.per_condition or default]


def select(
    items: str = "hub",
    split: str = "all",
    conditions: Conditions = None,
    per_condition: int | None = None,
) -> Selection:
    """Check the shared arguments.

    Args:
        items: "hub", "starter", or the path of a local copy.
        split: "all", "dev" or "test".
        conditions: Keep only these conditions.
        per_condition: Cap on the items of each condition.
    """
    if split not in SPLIT_CHOICES:
        raise unknown_name("split", split, SPLIT_CHOICES)
    if per_condition is not None:
        check_count("per_condition", per_condition)
    if conditions is not None:
        names = conditions if isinstance(conditions, list | tuple) else [conditions]
        conditions = tuple(map(str, names))
    return Selection(as_text(items), split, conditions, per_condition)


def _matching(name: str, keys: Collection[str], evaluation: str) -> list[str]:
    """A name selects its own key or, failing that, every key below it (`immigration/age`)."""
    if name in keys:
        return [name]
    if below := [key for key in keys if key.startswith((f"{name}/", f"{name}|"))]:
        return below
    raise unknown_name("condition", name, keys, where=evaluation)
