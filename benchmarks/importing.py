"""`selfknow import` of a million rows, beside pandas reading and writing the same file.

python benchmarks/importing.py [ROWS]

Each runs in a process of its own, whose CPU time and peak memory count, imports included.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

MOST = 3
REPEATS = 2
_MAKE = """
import numpy as np, pandas as pd, sys
size, rng = int(sys.argv[1]), np.random.default_rng(0)
rows = pd.DataFrame({
    "model_id": [f"model-{at % 20}" for at in range(size)],
    "question_id": [f"q{at // 20}" for at in range(size)],
    "is_correct": rng.random(size) < 0.7,
    "confidence": rng.integers(0, 101, size),
})
rows.to_csv("long.csv", index=False)
rows.to_parquet("long.parquet")
rows.to_json("long.jsonl", orient="records", lines=True)
"""
_READERS = {
    "long.csv": "read_csv('long.csv')",
    "long.parquet": "read_parquet('long.parquet')",
    "long.jsonl": "read_json('long.jsonl', lines=True)",
}
_OPTIONS = "--model model_id --item question_id --outcome is_correct --prediction confidence"


def cost(folder, *arguments):
    """The least CPU seconds and megabytes of a few runs."""
    runs = []
    for _ in range(REPEATS):
        quiet = dict.fromkeys(["stdout", "stderr"], subprocess.DEVNULL)
        process = subprocess.Popen([sys.executable, *arguments], cwd=folder, **quiet)
        _, status, used = os.wait4(process.pid, 0)
        assert status == 0, arguments
        runs.append((used.ru_utime + used.ru_stime, used.ru_maxrss / 1024))
    return [min(each) for each in zip(*runs, strict=True)]


def main(rows="1000000"):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-c", _MAKE, rows], cwd=folder, check=True)
        for name, reader in _READERS.items():
            theirs = cost(folder, "-c", f"import pandas; pandas.{reader}.to_csv('a.csv', index=0)")
            options = [*_OPTIONS.split(), "--scale", "100", "--output", "b.csv"]
            ours = cost(folder, "-m", "selfknow", "import", name, *options)
            assert Path(folder, "b.csv").read_bytes().count(b"\n") == int(rows) + 1
            for unit, a, b in zip(("CPU seconds", "MB"), ours, theirs, strict=True):
                print(f"{name}: {a:.1f} {unit}, pandas {b:.1f}, ratio {a / b:.2f} (target: {MOST})")


if __name__ == "__main__":
    main(*sys.argv[1:])
