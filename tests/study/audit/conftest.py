import pytest

from tests.support.own import command_line


@pytest.fixture
def selfknow(tmp_path, monkeypatch, capsys):
    """Runs a command in `tmp_path`."""
    monkeypatch.chdir(tmp_path)
    return command_line(monkeypatch, capsys)
