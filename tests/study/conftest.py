import pytest

from tests.support.server import Server


@pytest.fixture
def server(monkeypatch):
    """The local server, which `openai-api/local/...` leads to."""
    with Server() as running:
        for name, value in running.environment.items():
            monkeypatch.setenv(name, value)
        yield running
