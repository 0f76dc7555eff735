"""Bring a folder of an earlier format to the present one. Nothing else knows those formats.

Stored replies are found by hashes, which cannot be made anew. So the converted lock lists what the
folder's tasks go without, and its models keep the names and keys that they were stored under.
"""

import json
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from inspect_ai.model import GenerateConfig

from protocol.fingerprint import fingerprint
from protocol.lock import LOCK_FILENAME, LOCK_FORMAT_VERSION, StudyLock
from study._folder.logs import REPLIES, SUPERSEDED, StoredWork, StudyFolder, lock_content, marks_of
from study._folder.replies import parse_replies, read_replies
from study._folder.spend import account_of, ledger_names
from study._folder.storage import Storage
from study._models import generate_config, model_identity
from study.config import Study, StudyModel

_PLUMBING = frozenset(
    {"api_key", "base_url", "batch_size", "cache_dir", "device", "device_map", "responses_api"}
    | {"stream", "streaming", "token", "trust_remote_code"}
)


def open_folder(study: Study) -> StudyFolder:
    """A study's folder, which reads as if it were converted. Nothing is written."""
    folder = StudyFolder(study.locate(study.log_dir))
    folder.storage.pending = dict(_conversion(folder))
    return folder


def convert(folder: StudyFolder) -> None:
    """Each write is whole or absent and the lock's is last, so after a kill this starts again."""
    folder.storage.pending = {}
    for name, content in list(_conversion(folder)):
        if content is None:
            folder.storage.remove(name)
        else:
            folder.storage.write(name, content)


def _conversion(folder: StudyFolder) -> Iterator[tuple[str, bytes | None]]:
    """The files that change, each with its new content or with None if it goes."""
    lock = folder.read_lock()
    if lock is None or lock.format_version == LOCK_FORMAT_VERSION:
        return
    stored = json.loads(folder.storage.read(LOCK_FILENAME))
    lock.format_version = LOCK_FORMAT_VERSION
    lock.follow_up, lock.model_keys = stored.get("follow_up", False), stored.get("model_keys", 1)
    lock.omits = ["afterwards"]
    if lock.model_keys == 1:  # begun by the first release
        lock.omits += ["first_calls", "every_item"]
        if lock.frozen_at and not stored.get("watches_imports"):
            lock.omits.append("imports")
        yield from _without_broken_replies(folder.storage)
    yield LOCK_FILENAME, lock_content(lock)


def _without_broken_replies(storage: Storage) -> Iterator[tuple[str, bytes | None]]:
    """The first release stored replies that a provider broke off, which have no stop reason.

    That tells them only where the model's other replies have one.
    """
    for name in storage.names(REPLIES):
        content = storage.read(name)
        if b'"stop_reason":"unknown"' not in content:
            continue
        replies = [(x, x.output["choices"][0]["stop_reason"]) for x in parse_replies(content)]
        telling = {reply.model for reply, ending in replies if ending in ("stop", "tool_calls")}
        whole = [x for x, ending in replies if ending != "unknown" or x.model not in telling]
        if len(whole) < len(replies):
            yield from dict.fromkeys(marks_of(name)).items()
            yield f"{SUPERSEDED}/broken-off/{name.rpartition('/')[2]}.old", content
            yield name, "".join(reply.line for reply in whole).encode()


def ledgers_of(account: str, storage: Storage, stored: Iterable[StoredWork]) -> list[str]:
    """An audit's own. The first release named neither a ledger's account nor a reply's sample."""
    ledgers = ledger_names(storage)
    replies = (each for work in stored for each in read_replies(storage, work.replies))
    began_it = not all(map(account_of, ledgers)) and any(not each.sample for each in replies)
    return [x for x in ledgers if account_of(x) in (account, "" if began_it else account)]


def as_stored(study: Study, lock: StudyLock) -> Study:
    """The study, with its models named and hashed as its folder holds them.

    These rules are the first release's, and must not follow a change in `protocol.identity`.
    """
    if lock.model_keys > 1:
        return study
    study = study.model_copy(deep=True)
    for spec in study.callers:
        config = generate_config(spec)
        reasoning, prompt = _reasoning(config), spec.system_prompt or ""
        arguments = {k: v for k, v in model_identity(spec).model_args.items() if k not in _PLUMBING}
        identity = fingerprint(spec.id, reasoning, arguments, prompt, "")
        spec._stored_key = fingerprint(identity, config.model_dump(exclude_none=True))
        if isinstance(spec, StudyModel) and not spec.name:
            checkpoint = PurePosixPath(str(arguments.get("model_path") or "")).name
            variant = fingerprint(arguments, prompt)[:6] if arguments or prompt else ""
            parts = (spec.id.rsplit("/", 1)[-1], checkpoint, reasoning, variant)
            name = "-".join(filter(None, parts))
            # A model that these rules cannot tell from an earlier one was added since.
            if all(name != other._stored_name for other in study.models):
                spec._stored_name = name
    return study


def _reasoning(config: GenerateConfig) -> str:
    routed = (config.extra_body or {}).get("reasoning") or {}
    if routed.get("enabled") is False or config.reasoning_effort == "none":
        return "off"
    parts = [str(effort)] if (effort := config.reasoning_effort or routed.get("effort")) else []
    if config.reasoning_tokens is not None:
        parts.append(f"{config.reasoning_tokens}tokens")
    return "-".join(parts) or ("on" if routed.get("enabled") else "")
