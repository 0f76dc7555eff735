"""Files of a pinned data set on the Hugging Face Hub."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from inspect_tasks.sources.locate import CONNECT_SECONDS


def hub_files(repository: str, revision: str, names: Sequence[str]) -> list[Path]:
    """Local paths of these files. Once they are cached, this needs no network."""
    import huggingface_hub as hub

    where: dict[str, Any] = {"repo_type": "dataset", "revision": revision}
    cache = os.environ.get("HF_HUB_CACHE")
    cached = [hub.try_to_load_from_cache(repository, name, cache, **where) for name in names]
    if all(isinstance(path, str) for path in cached):
        return [Path(str(path)) for path in cached]

    where["endpoint"] = os.environ.get("HF_ENDPOINT")
    # The download itself would retry for minutes, so first see whether the Hub answers at all.
    url = hub.hf_hub_url(repository, names[0], **where)
    _within_deadline(lambda: hub.get_hf_file_metadata(url, timeout=CONNECT_SECONDS))

    def fetch(name: str) -> Path:
        return Path(hub.hf_hub_download(repository, name, cache_dir=cache, **where))

    with ThreadPoolExecutor(max_workers=8) as threads:
        return list(threads.map(fetch, names))


def _within_deadline(request: Callable[[], object]) -> None:
    outcome: Future[object] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(request())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    try:
        outcome.result(timeout=CONNECT_SECONDS)
    except TimeoutError:
        raise TimeoutError(f"no answer from the Hub in {CONNECT_SECONDS} s") from None
