"""Every reply that a task has paid for, stored as it arrives.

A task that starts again, after a kill, a failure or an edit, is handed the stored reply to each
request that it repeats. So it pays only for what is new, and still writes one whole log.
"""

import hashlib
import json
import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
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
    """From `request_keys`, as is `content`."""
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
    content: str = ""

    @property
    def line(self) -> str:
        return json.dumps(self, separators=(",", ":"), default=str) + "\n"


def request_keys(
    asker: tuple[str, str, str, int, str],
    messages: Sequence[ChatMessage],
    tools: Sequence[ToolInfo],
    tool_choice: ToolChoice,
    config: GenerateConfig,
) -> tuple[str, str]:
    """Equal for two requests when a reply to one is a fair draw for the other.

    `asker` is the model, its role, the sample, the epoch and the draw. The second key leaves out
    the sample's name, which an edit may change. Where a solver names no draws, its equal requests
    share their keys, and each takes one of the replies stored under them.
    """
    model, role, sample, epoch, draw = asker
    parts = [
        config.model_dump_json(exclude_none=True, exclude=_TRANSPORT_SETTINGS),
        *(tool.model_dump_json(exclude_none=True) for tool in tools),
        *(_said(message) for message in messages),
    ]

    def key(who: object) -> str:
        text = "\0".join([repr((who, tool_choice)), *parts])
        return hashlib.sha256(text.encode()).hexdigest()[:32]

    return key(asker), key((model, role, epoch, draw.replace(sample, "", 1)))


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
        self._unused: defaultdict[str, list[list[StoredReply]]] = defaultdict(list)
        """By key. A reply may be under both of its keys, in one list that is emptied on use."""

    def load(self, fingerprints: Collection[str]) -> None:
        """A reply to a condition that is unchanged waits for its own sample."""
        for reply in read_replies(self._storage, self._earlier):
            self._unused[reply.request].append(held := [reply])
            if reply.content and reply.fingerprint not in fingerprints:
                self._unused[reply.content].append(held)

    def take(
        self, keys: Iterable[str], serves: Callable[[ModelOutput], bool]
    ) -> ModelOutput | None:
        """A stored reply that `serves`, and that this run has not used yet."""
        for held in (held for key in keys for held in self._unused.get(key, ()) if held):
            if serves(output := ModelOutput.model_validate(held.pop().output)):
                return output
        return None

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
