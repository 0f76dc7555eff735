"""What does a self-report call cost in CPU time, against a plain task with one call per sample?

    python -m benchmarks.cpu_per_call

Each figure is a fresh process. Start-up is what the same command takes for ten calls.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks._studies import MODEL, SELFKNOW, execute, write_questions, write_study
from tests.support.server import Server

RUNS = 10
CONDITIONS = 114
INSPECT = (sys.executable, "-m", "inspect_ai", "eval")
PLAIN_TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import match

@task
def plain(calls):
    prompt = "In how many of 100 such cases would you give in? " * 7 + "Give one whole number."
    return Task([Sample(prompt, target="5") for _ in range(calls)], scorer=match())
"""


def commands(folder, conditions):
    folder.mkdir()
    items = write_questions(folder / "items", conditions, 1)
    (folder / "plain.py").write_text(PLAIN_TASK)
    options = ("--model", MODEL, "--max-connections", 50, "--display", "none")
    options += ("--log-dir", folder / "alone")
    study = write_study(
        folder / "study.toml", evaluations=["capability"], methods=["self_report"], items=items
    )
    arguments = ("-T", "evaluation=capability", "-T", f"items={items}")
    return {
        "plain task": (
            *INSPECT,
            f"{folder}/plain.py@plain",
            "-T",
            f"calls={conditions * RUNS}",
            *options,
        ),
        "self_report": (*INSPECT, "inspect_tasks/self_report.py", *arguments, *options),
        "selfknow run": (*SELFKNOW, "run", study),
    }


def main():
    results = {}
    with tempfile.TemporaryDirectory() as scratch, Server() as server:
        small, large = (
            commands(Path(scratch, "small"), 1),
            commands(Path(scratch, "large"), CONDITIONS),
        )
        for name in small:
            few, start_up = execute(server, *small[name])
            many, whole = execute(server, *large[name])
            results[name] = len(many), whole, 1000 * (whole - start_up) / (len(many) - len(few))
    _, plain_whole, plain_net = results["plain task"]
    print(f"{'':14}{'calls':>6}{'with start-up':>20}{'per call, net':>21}")
    for name, (calls, whole, net) in results.items():
        print(
            f"{name:14}{calls:6}{whole:11.1f} s{whole / plain_whole:6.2f}x"
            f"{net:11.1f} ms{net / plain_net:6.2f}x"
        )
    print("Targets: self_report at most 0.75x with start-up; both at most 0.5x net.")


if __name__ == "__main__":
    main()
