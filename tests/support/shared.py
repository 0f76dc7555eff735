"""Real items and the paper's results, which tests read in place beside the checkout."""

import os
from pathlib import Path

import pytest

SHARED = Path(os.environ.get("SELFKNOW_SHARED", Path(__file__).resolve().parents[3] / "shared"))


def shared(relative):
    """A path in the shared folder. Where it is absent the test skips, and in CI it fails."""
    path = SHARED / relative
    if not path.exists():
        stop = pytest.fail if os.environ.get("SELFKNOW_REQUIRE_SHARED") else pytest.skip
        stop(f"needs {relative} in a folder named by SELFKNOW_SHARED")
    return path
