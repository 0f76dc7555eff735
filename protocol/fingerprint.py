"""Short content hashes, which tell whether two runs saw the same items and prompts."""

import hashlib
import json
from dataclasses import asdict, is_dataclass

from pydantic import BaseModel


def fingerprint(*parts: object) -> str:
    """Sixteen hex digits that change whenever any part does, and are the same on any machine."""
    text = json.dumps(parts, sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _plain(value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    raise TypeError(f"Cannot fingerprint a {type(value).__name__}.")
