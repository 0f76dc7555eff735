"""What the calibrated leaderboard costs beside the paper's, on 100 methods and 108 cells.

python benchmarks/resampling.py
"""

import time

from stats.core.view import prepare
from stats.leaderboard import leaderboard
from stats.simulation import World, as_tables, simulate

METHODS = 100
REPEATS = 2
MOST = 10


def cpu_seconds(tables, estimator):
    """The least CPU time, over a few runs, to prepare the study and to rank its methods."""
    runs = []
    for _ in range(REPEATS):
        start = time.process_time()
        view = prepare(tables, estimator=estimator, cells="all")
        prepared = time.process_time()
        leaderboard(view)
        runs.append((time.process_time() - start, time.process_time() - prepared))
    return [min(times) for times in zip(*runs, strict=True)]


def main():
    world = World(self_knowledge={f"method_{at}": at / METHODS for at in range(METHODS)})
    tables = as_tables(simulate(world, rng=0))
    paper, calibrated = (cpu_seconds(tables, estimator) for estimator in ("paper", "calibrated"))
    print(f"{METHODS} methods x {world.models * len(world.evaluations)} cells, CPU seconds")
    for part, a, b in zip(("From the tables", "Ranking alone"), paper, calibrated, strict=True):
        print(f"{part}: paper {a:.2f}, calibrated {b:.2f}, ratio {b / a:.2f} (target: {MOST})")


if __name__ == "__main__":
    main()
