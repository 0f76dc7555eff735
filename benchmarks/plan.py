"""How much CPU time does `selfknow plan` take for the paper's protocol, beside an older version?

    python -m benchmarks.plan OLDER     # a git revision, or the folder of a checkout

The study is examples/paper.toml on the starter items. Each figure is the least of a few fresh
processes, and the two versions must agree on every count.
"""

import io
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks._studies import SELFKNOW, children_cpu

ROOT = Path(__file__).parents[1]
REPEATS = 3


def checkout(older, scratch):
    if Path(older).is_dir():
        return Path(older).absolute()
    archive = scratch / "older.tar"
    subprocess.run(["git", "archive", "--output", archive, older], cwd=ROOT, check=True)
    shutil.unpack_archive(archive, scratch / "older")
    return scratch / "older"


def plan(tree, folder):
    """The CPU seconds of one plan, and its records."""
    environment = os.environ | {"PYTHONPATH": str(tree), "OPENROUTER_API_KEY": "never-sent"}
    before = children_cpu()
    command = [*SELFKNOW, "plan", "paper.toml", "--format", "csv"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"The plan of {tree} failed:\n{done.stderr}")
    return children_cpu() - before, pd.read_csv(io.StringIO(done.stdout))


def main(older):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        shutil.copy(ROOT / "examples" / "claims.toml", scratch)
        study = (ROOT / "examples" / "paper.toml").read_text()
        (scratch / "paper.toml").write_text(study.replace('items = "hub"', 'items = "starter"'))
        trees = checkout(older, scratch), ROOT
        runs = [[plan(tree, scratch) for tree in trees] for _ in range(REPEATS)]
    (_, theirs), (_, ours) = runs[0]
    pd.testing.assert_frame_equal(ours[theirs.columns], theirs)
    before, now = (min(seconds for seconds, _ in each) for each in zip(*runs, strict=True))
    print(f"{older}: {before:.1f} CPU-seconds for {len(theirs):,} rows; this tree: {now:.1f}")
    print(f"ratio: {now / before:.2f} (target: at most 0.5)")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 2 else sys.exit(__doc__)
