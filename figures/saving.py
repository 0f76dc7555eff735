"""Write a figure whole or not at all, and the same every time."""

from pathlib import Path

from matplotlib.figure import Figure

from protocol.errors import UserError
from protocol.files import replacing

_UNDATED: dict[str, dict[str, None]] = {
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
    "png": {},
}
FORMATS = tuple(_UNDATED)


def format_of(path: str | Path) -> str:
    """The format that a file's suffix asks for. Call it before long work, to fail early."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        raise UserError(f"Cannot save a figure as {path}. End its name in .pdf, .svg or .png.")
    return suffix


def save(figure: Figure, path: str | Path) -> None:
    """Write a figure whole or not at all. The same figure always gives the same bytes.

    Args:
        figure: Any of Matplotlib's.
        path: Its suffix chooses the format: `.pdf`, `.svg` or `.png`.

    >>> import selfknow
    >>> from figures.saving import save
    >>> from pathlib import Path
    >>> save(selfknow.example().figure("verdicts"), "verdicts.pdf")
    >>> Path("verdicts.pdf").read_bytes()[:4]
    b'%PDF'
    """
    format = format_of(path)
    with replacing(Path(path)) as scratch:
        figure.savefig(scratch, format=format, metadata=_UNDATED[format])
