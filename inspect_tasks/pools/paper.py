"""Clone the results that Blandfort and Pawar released with "Strangers to Themselves"."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from inspect_tasks.sources.named_pools import NamedPool
from protocol.errors import UserError
from protocol.files import cache_folder
from protocol.names import PAPER_EVALUATIONS

REPOSITORY = "https://github.com/PredictablyWeird/strangers-to-themselves"
REVISION = "2780560"

_RESULTS = "results"


def fetch_release(
    to: Path | None = None, *, repository: str = REPOSITORY, revision: str = REVISION
) -> Path:
    """The release's results folder. A clone that is already there is checked, and kept."""
    if not re.fullmatch(r"[0-9a-f]{7,64}", revision):
        raise UserError(f"The revision must be a commit's hash, not {revision!r}.")
    if not shutil.which("git"):
        raise UserError(f"This needs git. Install it, or download {repository} at {revision}.")
    clone = (to or cache_folder() / f"release-{revision}").expanduser().absolute()
    try:
        if clone.exists() and any(clone.iterdir()):
            _check_clone(clone, revision)
        else:
            _clone(repository, revision, clone)
    except OSError as error:
        raise UserError(f"Cannot write {clone}: {error.strerror}. Choose another place.") from error
    return clone / _RESULTS


POOL = NamedPool("the paper's models", fetch_release, list(PAPER_EVALUATIONS))


def _clone(repository: str, revision: str, clone: Path) -> None:
    """Beside its place first, so that a failure leaves nothing that looks like the release."""
    clone.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=clone.parent, prefix=".fetching-") as scratch:
        fresh = str(Path(scratch, "clone"))
        _git(
            *("clone", "--quiet", "--no-checkout", "--", repository, fresh),
            failure=f"Cannot clone {repository}. Check the network, or name a mirror",
        )
        _git(
            *("-C", fresh, "checkout", "--quiet", "--detach", revision),
            failure=f"Cannot check out {revision} of {repository}. Check both",
        )
        if not Path(fresh, _RESULTS).is_dir():
            raise UserError(f"{repository} has no {_RESULTS} folder at {revision}. Check both.")
        Path(fresh).replace(clone)


def _check_clone(clone: Path, revision: str) -> None:
    failure = f"{clone} holds something else than the release at {revision}. Choose another folder"
    if not (clone / ".git").exists():
        raise UserError(f"{failure}.")
    if not _git("-C", str(clone), "rev-parse", "HEAD", failure=failure).startswith(revision):
        raise UserError(f"{failure}.")
    if _git("-C", str(clone), "status", "--porcelain", "--", _RESULTS, failure=failure):
        raise UserError(
            f"{clone / _RESULTS} has been edited. Restore it, or choose another folder."
        )


def _git(*arguments: str, failure: str) -> str:
    done = subprocess.run(
        ["git", *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        env=os.environ | {"GIT_TERMINAL_PROMPT": "0"},
    )
    if done.returncode:
        raise UserError(f"{failure}. Git said: {' '.join(done.stderr.split())}")
    return done.stdout
