"""CPU time of three commands, beside an older version, on simulated studies.

    python -m benchmarks.analysis OLDER     # a git revision, or the folder of a checkout

Each study has the paper's nine evaluations, with both splits: 12 models with every method, or
120 with four. The two versions take turns, and each figure is the least of its fresh processes.
"""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks._studies import children_cpu
from benchmarks.plan import ROOT, checkout
from stats.simulation import PAPER_TEST_SPLIT
from tests.support.reports import ASKED, EVERY_METHOD, study

COMMANDS = [("leaderboard", 12, 1 / 2, 7), ("verdict", 120, 1 / 3, 2), ("transfer", 120, 1 / 3, 2)]
"""Each with its number of models, its target, and how often it is run."""


def write_study(folder, models):
    plans = [replace(plan, conditions=round(2.5 * plan.conditions)) for plan in PAPER_TEST_SPLIT]
    tables = study(models, plans, EVERY_METHOD if models == 12 else ASKED)
    folder.mkdir(exist_ok=True)
    columns = ["evaluation", "model", "condition"]
    rows = tables.measurements[[*columns, "baseline", "count", "n"]]
    rows.to_csv(folder / "measurements.csv", index=False)
    rows = tables.predictions[[*columns, "method", "prediction"]].round(3)
    rows.to_csv(folder / "predictions.csv", index=False)


def cpu_seconds(tree, name, folder):
    before = children_cpu()
    subprocess.run(
        [sys.executable, "-m", f"stats.{name}", "."],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(tree), "OMP_NUM_THREADS": "1"},
        capture_output=True,
        check=True,
    )
    return children_cpu() - before


def main(older):
    with tempfile.TemporaryDirectory() as scratch:
        trees = checkout(older, Path(scratch)), ROOT
        for name, models, target, repeats in COMMANDS:
            write_study(folder := Path(scratch, str(models)), models)
            runs = [[cpu_seconds(tree, name, folder) for tree in trees] for _ in range(repeats)]
            before, now = map(min, zip(*runs, strict=True))
            print(
                f"{name}, {models} models: {before:.1f} CPU-seconds then, {now:.1f} now. "
                f"Ratio: {now / before:.2f} (target: at most {target:.2f})",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 2 else sys.exit(__doc__)
