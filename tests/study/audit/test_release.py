import shutil
import subprocess
from pathlib import Path

import pytest

from log_analysis import load
from tests.support import planted

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    return subprocess.check_output(["git", "-C", folder, *identity, *arguments], text=True).strip()


@pytest.fixture
def origin(tmp_path):
    """The options for a local repository, pinned to the first of its two commits."""
    (folder := tmp_path / "origin").mkdir()
    git(folder, "init", "--quiet")
    for model in ("pinned", "later"):
        planted.source(folder / "results", planted.measured(model=model))
        git(folder, "add", ".")
        git(folder, "commit", "--quiet", "--message", model)
    return ["--repository", folder, "--revision", git(folder, "rev-parse", "--short", "HEAD~")]


def test_the_pinned_commit_is_cloned_once_and_checked_after(selfknow, origin):
    status, out, _ = selfknow("pool", "fetch", *origin)
    results = Path(out.strip())
    assert (status, list(load([results]).models["model"])) == (0, ["pinned"])
    shutil.rmtree(origin[1])
    assert selfknow("pool", "fetch", *origin)[:2] == (0, out)
    (results / "measurements.csv").write_text("edited")
    assert "has been edited" in selfknow("pool", "fetch", *origin)[2]


def test_a_failure_leaves_nothing_and_another_folder_is_left_alone(selfknow, origin, tmp_path):
    status, _, err = selfknow("pool", "fetch", *origin[:3], "0" * 7, "--to", "pools/a")
    assert (status, "Cannot check out" in err, list(Path("pools").iterdir())) == (2, True, [])
    assert "something else" in selfknow("pool", "fetch", *origin, "--to", tmp_path)[2]
    assert "Cannot clone" in selfknow("pool", "fetch", "--repository", tmp_path / "absent")[2]
