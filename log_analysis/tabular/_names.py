"""Cells as names."""

import unicodedata

from log_analysis.tabular._formulas import unescape_cell

LONGEST_NAME = 10_000


def parse_name(cell: str, *, compose: bool = True) -> str | None:
    """None for a blank. Composed, an accented letter is one name however a system spelt it."""
    if len(cell) > LONGEST_NAME:
        raise ValueError(
            f"has {len(cell):,} characters, above the limit of {LONGEST_NAME:,} for a name. "
            "Shorten it, or close the quote that it opens"
        )
    name = unescape_cell(cell.strip())
    return (unicodedata.normalize("NFC", name) if compose else name) or None
