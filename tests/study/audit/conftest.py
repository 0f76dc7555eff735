import pytest

from figures.report import Picture
from tests.support.own import command_line


@pytest.fixture
def selfknow(tmp_path, monkeypatch, capsys):
    """Runs a command in `tmp_path`."""
    monkeypatch.chdir(tmp_path)
    return command_line(monkeypatch, capsys)


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    """They are half of a report's cost, and `tests/figures` looks at them."""
    monkeypatch.setattr("figures.report._picture", lambda *_: Picture())
