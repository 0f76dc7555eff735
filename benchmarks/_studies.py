"""What the benchmarks of running share: a study file, and a fresh process against the server."""

import csv
import os
import resource
import subprocess
import sys

from protocol.user_files import as_toml

MODEL = "openai-api/local/subject"
SELFKNOW = (sys.executable, "-m", "selfknow")


def write_questions(folder, subjects, each):
    """A data set in MMLU's layout."""
    folder.mkdir()
    for subject in range(subjects):
        with (folder / f"subject_{subject}_test.csv").open("w", newline="") as file:
            csv.writer(file).writerows(
                (f"What is {subject} times {n}?", *(subject * n + k for k in range(4)), "A")
                for n in range(each)
            )
    return str(folder)


def write_study(path, **fields):
    fields = {"models": [MODEL], "tune": False, "max_connections": 50, **fields}
    path.write_text("".join(f"{key} = {as_toml(value)}\n" for key, value in fields.items()))
    return str(path)


def execute(server, *command):
    """Run a command to its end. Returns the requests that it made and the CPU seconds it took."""
    first, before = len(server.requests), children_cpu()
    done = subprocess.run(
        list(map(str, command)), env=os.environ | server.environment, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return server.requests[first:], children_cpu() - before


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def calls_per_second(server, requests):
    """From the first request to the last reply, so all but a process's start and end."""
    return len(requests) / (requests[-1].arrived + server.latency - requests[0].arrived)
