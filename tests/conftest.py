import gc

import pytest

from protocol.errors import say_once
from tests.support.server import Server

gc.set_threshold(100_000, 20, 100)  # by default, collecting takes a quarter of the tests' time


def pytest_collection_finish():
    gc.freeze()  # what has been imported is never garbage


@pytest.fixture(scope="session", autouse=True)
def cheap_tasks():
    """The tests run hundreds of tiny tasks. For each, Inspect would do work that none reads."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("inspect_ai._eval.task.log.git_context", lambda: None)
        patch.setattr("inspect_ai._display.rich.display.tasks_results", lambda tasks: "")
        patch.setattr("inspect_ai.agent._acp.event_mapping._map_event", lambda *event: ())
        patch.setattr("inspect_ai._util.rich.rich_traceback", lambda *error, **_: "")
        patch.setenv("INSPECT_TRACE_LEVEL", "error")
        patch.setattr("inspect_ai._util.zipfile._ZSTD_THREADS", 0)  # or 12 for each sample
        yield


@pytest.fixture(scope="session", autouse=True)
def own_session_cache(tmp_path_factory):
    """Fixtures that are shared between tests must not write to the user's cache either."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SELFKNOW_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("SELFKNOW_DATA", raising=False)
        yield


@pytest.fixture(autouse=True)
def own_folders(tmp_path_factory, monkeypatch):
    """Give each test empty caches."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("INSPECT_CACHE_DIR", str(home / "inspect"))
    monkeypatch.setenv("SELFKNOW_CACHE", str(home / "selfknow"))


@pytest.fixture
def server(monkeypatch):
    """The local server, which `openai-api/local/...` leads to."""
    with Server() as running:
        for name, value in running.environment.items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture
def warnings(capsys):
    """Gives what has been said since it was last called."""
    say_once.cache_clear()
    return lambda: capsys.readouterr().err
