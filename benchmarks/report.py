"""What does a report cost, against the leaderboard on the same source?

    python -m benchmarks.report [SOURCE...]

Without a source, a simulated study of the paper's size: 12 models, 9 evaluations, every method.
Each figure is the CPU time of a whole command, in a fresh process.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks._studies import SELFKNOW, children_cpu


def write_paper_sized_study(folder):
    from tests.support.reports import EVERY_METHOD, study

    tables = study(12, methods=EVERY_METHOD)
    tables.measurements.to_csv(folder / "measurements.csv", index=False)
    tables.predictions.to_csv(folder / "predictions.csv", index=False)
    return [str(folder)]


def cpu_seconds(*command):
    before = children_cpu()
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return children_cpu() - before


def main():
    with tempfile.TemporaryDirectory() as scratch:
        sources = sys.argv[1:] or write_paper_sized_study(Path(scratch))
        page = Path(scratch, "report.html")
        report = cpu_seconds(*SELFKNOW, "report", *sources, "--output", str(page))
        # Second, so that any cache that the first run fills favours the leaderboard.
        leaderboard = cpu_seconds(sys.executable, "-m", "stats.leaderboard", *sources)
        print(
            f"leaderboard {leaderboard:.1f} s, report {report:.1f} s: {report / leaderboard:.1f}x"
        )
        print(f"The page is {page.stat().st_size / 1e6:.2f} MB.")


if __name__ == "__main__":
    main()
