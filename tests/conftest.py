import pytest


@pytest.fixture(autouse=True)
def own_folders(tmp_path_factory, monkeypatch):
    """Keep each test away from the user's caches, data and Inspect settings."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("INSPECT_CACHE_DIR", str(home / "inspect"))
    monkeypatch.setenv("SELFKNOW_CACHE", str(home / "selfknow"))
    monkeypatch.delenv("SELFKNOW_DATA", raising=False)
