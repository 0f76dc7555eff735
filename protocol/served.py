"""What served a reply, by the evidence of the reply itself and of the weights' files."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from protocol.fingerprint import fingerprint
from protocol.providers import IN_PROCESS, SERVER_STARTING

SERVED_KEY = "served"
"""Of a reply's metadata: its `Served`. Of a log's early-stopping metadata: by model id, a list of
each `Served` with its number of replies after it."""

SAME_MODEL_KEY = "same_model"
"""Of a run's metadata: true where the user, or a study's own check, vouches for what serves it."""

_WEIGHTS = "with weights"
_SAMPLES, _SAMPLE_BYTES = 256, 1024


class Served(NamedTuple):
    model: str
    """As the provider's response names it."""
    source: str = ""
    """From `source_of`."""
    via: str = ""
    """The provider that a router chose. That may vary between the replies of one model."""

    @property
    def is_weights(self) -> bool:
        return self.source.startswith(_WEIGHTS)

    def __str__(self) -> str:
        return f"{self.model} {self.source}".strip()


def in_words(counts: Iterable[tuple[Served, int]]) -> str:
    """What served some replies, with its share of them wherever there was more than one.

    >>> in_words([(Served("m", "at host", "Lab"), 3), (Served("m", "at host", "Farm"), 1)])
    'm at host via Lab (75%); m at host via Farm (25%)'
    """
    totals: Counter[str] = Counter()
    for served, replies in counts:
        totals[f"{served} via {served.via}" if served.via else str(served)] += replies
    return "; ".join(
        f"{name} ({100 * replies / totals.total():.3g}%)" if len(totals) > 1 else name
        for name, replies in sorted(totals.items(), key=lambda pair: (-pair[1], pair[0]))
    )


def source_of(
    model: str, arguments: Mapping[str, Any], base_url: str | None, endpoint: str | None
) -> str:
    """A model's weights, or else its client's `endpoint`. Either is known before any call.

    >>> source_of("openai/o3", {}, None, "https://me:secret@api.openai.com/v1/?key=secret")
    'at api.openai.com/v1'
    """
    provider, _, name = model.partition("/")
    if provider in SERVER_STARTING:  # one that Inspect starts has any free port
        url = base_url or os.environ.get(f"{provider.upper()}_BASE_URL")
        return _at(url) or with_weights(name, arguments)
    return with_weights(name, arguments) if provider in IN_PROCESS else _at(endpoint)


def _at(url: str | None) -> str:
    """An address that can be published. A long part of its path may be a key."""
    parts = urlsplit(url or "")
    path = re.sub(r"[^/]{20,}", lambda part: fingerprint(part[0])[:6], parts.path.rstrip("/"))
    return f"at {parts.netloc.rpartition('@')[2]}{path}" if url else ""


def with_weights(name: str, arguments: Mapping[str, Any]) -> str:
    """A digest of a local model's files, the same for any copy of them; "" until they are here.

    It reads the start of every tensor and a spread of other places, and never the whole.
    """
    digest = hashlib.sha256()
    own = list(_weight_files(arguments.get("model_path") or name, arguments.get("revision")))
    for path in [*own, *_weight_files(arguments.get("adapter"))]:
        size = path.stat().st_size
        places = list(range(0, size, max(size // _SAMPLES, _SAMPLE_BYTES)))
        with path.open("rb") as file:
            header = int.from_bytes(file.read(8), "little")
            if path.suffix == ".safetensors" and header < size:
                tensors = re.findall(rb'"data_offsets": ?\[(\d+)', file.read(header))
                places += [8 + header + int(start) for start in tensors]
            for place in places:
                file.seek(place)
                digest.update(file.read(_SAMPLE_BYTES))
    return f"{_WEIGHTS} {digest.hexdigest()[:12]}" if own else ""


def _weight_files(name: str | None, revision: str | None = None) -> Iterator[Path]:
    """Those in a folder or in the Hub's cache and, for an adapter, those of its base."""
    from huggingface_hub import try_to_load_from_cache  # slow to import

    folders = [Path(name)] if name and Path(name).is_dir() else []
    if name and not folders:
        with suppress(ValueError):  # no name of the Hub's either, which loading it will say
            files = ("config.json", "adapter_config.json")
            found = (try_to_load_from_cache(name, file, revision=revision) for file in files)
            folders = [Path(file).parent for file in found if isinstance(file, str)]
    for folder in folders[:1]:
        yield from sorted(folder.glob("*.safetensors")) or sorted(folder.glob("*model*.bin"))
        if (adapter := folder / "adapter_config.json").is_file():
            base = json.loads(adapter.read_bytes())
            if Path(base.get("base_model_name_or_path") or folder).resolve() != folder.resolve():
                yield from _weight_files(base["base_model_name_or_path"], base.get("revision"))
