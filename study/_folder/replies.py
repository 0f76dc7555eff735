"""Every reply that a task has paid for, stored as it arrives.

A task that starts again, after a kill, a failure or an edit, is handed the stored reply to each
request that it repeats. So it pays only for what is new, and still writes one whole log.
"""

import hashlib
import json
import uuid
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from inspect_ai.model import ChatMessage, GenerateConfig, ModelOutput
from inspect_ai.tool import ToolChoice, ToolInfo

from study._folder.credentials import Credentials
from study._folder.storage import LiveFile, Storage

_TRANSPORT_SETTINGS = {"max_connections", "adaptive_connections", "max_retries", "timeout"}


class StoredReply(NamedTuple):
    """One line of a reply file."""

    request: str
    """From `request_key`."""
    model: str
    """The `behaviour_key` of the model that replied."""
    role: str
    condition: str
    fingerprint: str
    """The condition's, when the call was made."""
    output: dict[str, Any]
    sample: str = ""
    """Its id and epoch."""
    follow_up: bool = False
    """It answers a request for the final answer alone."""

    @property
    def line(self) -> str:
        return json.dumps(self, separators=(",", ":"), default=str) + "\n"


def request_key(
    asker: object,
    messages: Sequence[ChatMessage],
    tools: Sequence[ToolInfo],
    tool_choice: ToolChoice,
    config: GenerateConfig,
) -> str:
    """Equal for two requests when a reply to one is a fair draw for the other.

    `asker` names the model, the sample and the draw. Where a solver names no draws, its equal
    requests share a key, and each takes one of the replies stored under it.
    """
    parts = [
        repr((asker, tool_choice)),
        config.model_dump_json(exclude_none=True, exclude=_TRANSPORT_SETTINGS),
        *(tool.model_dump_json(exclude_none=True) for tool in tools),
        *(_said(message) for message in messages),
    ]
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def _said(message: ChatMessage) -> str:
    # Lone surrogates are valid in a provider's JSON, but pydantic will not write them.
    said = message.model_dump(exclude_none=True, exclude={"id", "metadata", "source"})
    return json.dumps(said, default=str)


def read_replies(storage: Storage, files: Iterable[str]) -> Iterator[StoredReply]:
    for name in files:
        yield from parse_replies(storage.read(name))


def parse_replies(content: bytes) -> Iterator[StoredReply]:
    for line in content.splitlines():
        with suppress(ValueError, TypeError):  # cut short by a kill, so that call is made again
            yield StoredReply(*json.loads(line))


class ReplyStore:
    """The replies of one task: those stored earlier, and those that arrive now."""

    def __init__(
        self, storage: Storage, earlier: Iterable[str], prefix: str, credentials: Credentials
    ) -> None:
        self._storage, self._prefix, self._credentials = storage, prefix, credentials
        self._file: LiveFile | None = None
        self._earlier = earlier
        self.kept = 0
        """Replies that arrived now."""
        self._unused: defaultdict[str, deque[dict[str, Any]]] = defaultdict(deque)

    def load(self) -> None:
        for reply in read_replies(self._storage, self._earlier):
            self._unused[reply.request].append(reply.output)

    def take(self, request: str) -> ModelOutput | None:
        """A stored reply that this run has not used yet."""
        stored = self._unused.get(request)
        return ModelOutput.model_validate(stored.popleft()) if stored else None

    def keep(self, reply: StoredReply) -> None:
        if self._file is None:
            self._file = self._storage.open_live(f"{self._prefix}{uuid.uuid4().hex}")
        self._file.append(self._credentials.hide(reply.line).encode())
        self.kept += 1

    def close(self) -> None:
        self._unused.clear()
        file, self._file = self._file, None
        if file:
            file.close()
