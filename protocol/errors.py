"""Mistakes that the user can fix."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cache

from protocol.wording import listed

_MOST_NAMES_LISTED = 25


class UserError(ValueError):
    """Bad input. The message names the file or argument, the cause and the fix.

    It is a `ValueError`. A command prints the message, and exits with status 2.

    >>> import selfknow
    >>> from selfknow import UserError
    >>> try:
    ...     selfknow.load("absent.csv")
    ... except UserError as error:
    ...     print(error)
    absent.csv does not exist. Give a log, a table, or a folder of them.
    """


def unknown_name(kind: str, name: object, valid: Iterable[str], *, where: str = "") -> UserError:
    """The error for a mistyped name, with the nearest valid one."""
    names = sorted(valid)
    nearest = get_close_matches(str(name), names, n=1)
    choices = listed(names, most=_MOST_NAMES_LISTED)
    return UserError(
        (f"{where}: unknown" if where else "Unknown")
        + f" {kind} {str(name)!r}."
        + (f" Did you mean {nearest[0]!r}?" if nearest else "")
        + (f" Choose from: {choices}." if names else " There are none.")
    )


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    """Around a command: turn a `UserError` into one message and exit status 2."""
    try:
        yield
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        raise SystemExit(2) from None


@cache
def say_once(warning: str) -> None:
    """For what is found while tasks are built. Not logged, as Inspect decides what a log shows."""
    print(f"Warning: {warning}", file=sys.stderr)
