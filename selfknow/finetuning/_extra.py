"""Explain a missing optional dependency."""

from collections.abc import Iterator
from contextlib import contextmanager

from protocol.errors import UserError

_OPTIONAL = ("accelerate", "peft", "sklearn", "torch", "transformers")


@contextmanager
def needs_extra() -> Iterator[None]:
    """Around imports from the `finetune` extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (package := (error.name or "").partition(".")[0]) not in _OPTIONAL:
            raise
        raise UserError(
            f"This command needs {package}, which is not installed. Install the extra: "
            "pip install 'selfknow[finetune]'"
        ) from None
