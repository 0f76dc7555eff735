"""Keep a name such as `=1+1` from running as a formula when a spreadsheet opens our CSV."""

import re

# Apostrophes before the trigger are escaped too, so that the guard can always be taken off again.
_RISKY = re.compile(r"'*(\s*[=+\-@]|[\t\r])")


def escape_cell(text: str) -> str:
    """Guard a text cell of a CSV. Numbers need no guard and must not get one.

    >>> escape_cell("=1+1")
    "'=1+1"
    """
    return f"'{text}" if _RISKY.match(text) else text


def unescape_cell(text: str) -> str:
    """The inverse of `escape_cell`."""
    return text[1:] if text.startswith("'") and _RISKY.match(text) else text
