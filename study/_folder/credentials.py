"""Keep credentials out of all that a study writes or prints.

Inspect leaves them out of a log's settings, but a provider can quote one back in an error.
"""

import os
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from study.config import ModelSpec

_MASK = "<redacted>"
_SECRET_NAME = re.compile(r"(key|token|secret|password|auth|authorization|sig|code)$", re.I)
_SECRET_VARIABLE = re.compile(r"(API_KEY|ACCESS_KEY|_TOKEN|_SECRET)$")
_SHORTEST_SECRET = 8
_LONGEST_WORD = 20


class Credentials:
    """The secrets in the environment and in some models' settings."""

    def __init__(self, models: Iterable[ModelSpec]) -> None:
        found = {value for name, value in os.environ.items() if _SECRET_VARIABLE.search(name)}
        addresses = [value for name, value in os.environ.items() if name.endswith("_BASE_URL")]
        for model in models:
            found.update(_named_secrets([model.model_args, model.extra_body]))
            addresses += [model.base_url or "", str(model.model_args.get("base_url", ""))]
        found.update(secret for address in addresses for secret in _address_secrets(address))
        self._secrets = sorted(filter(_looks_real, found), key=len, reverse=True)

    def hide(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, _MASK)
        return text

    def scrubbed_log(self, log: Path) -> Path:
        """This log or, if it holds a secret, a copy beside it that does not."""
        secrets = [secret.encode() for secret in self._secrets]
        with zipfile.ZipFile(log) as archive:
            contents = map(archive.read, archive.infolist())
            if not any(secret in content for content in contents for secret in secrets):
                return log
            copy = log.with_suffix(".scrubbed")
            with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED) as clean:
                for name in dict.fromkeys(archive.namelist()):
                    clean.writestr(name, self.hide(archive.read(name).decode()))
        return copy


def _looks_real(value: str) -> bool:
    """Local servers take any word for a key, and masking "anything" would damage transcripts."""
    plain = value.isalpha() or value.isdigit()
    return len(value) >= (_LONGEST_WORD if plain else _SHORTEST_SECRET)


def _named_secrets(value: object, name: str = "") -> Iterator[str]:
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _named_secrets(inner, str(key))
    elif isinstance(value, list):
        for inner in value:
            yield from _named_secrets(inner, name)
    elif isinstance(value, str) and _SECRET_NAME.search(name):
        yield value.removeprefix("Bearer ")


def _address_secrets(address: str) -> Iterator[str]:
    try:
        parts = urlsplit(address)
    except ValueError:
        return
    if secret := parts.password or parts.username:
        yield from (secret, unquote(secret))
    yield from _named_secrets(dict(parse_qsl(parts.query)))
