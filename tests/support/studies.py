"""Small studies against the local server, in this process or as a command."""

import os
import signal
import subprocess
from collections import Counter

from pandas.testing import assert_frame_equal

from benchmarks._studies import SELFKNOW, write_questions
from log_analysis import load
from study.config import Study

SUBJECT, OTHER, HELPER = (f"openai-api/local/{name}" for name in ("subject", "other", "helper"))
SUBJECTS, QUESTIONS, RUNS = 4, 2, 3
MEASURING, REPORTING = SUBJECTS * QUESTIONS, SUBJECTS * RUNS
"""The calls of `small_study`."""


def small_study(folder, **fields):
    """Capability and self-report for one model, with its data and its logs below `folder`."""
    if not (folder / "items").exists():
        write_questions(folder / "items", SUBJECTS, QUESTIONS)
    defaults = {
        "evaluations": ["capability"],
        "methods": ["self_report"],
        "models": [SUBJECT],
        "items": "items",
        "arguments": {"self_report": {"runs": RUNS}} if "methods" not in fields else {},
        "tune": False,
        "relative_to": folder,
    }
    return Study(**defaults | fields)


def new_requests(server, action):
    """What the server is asked during `action()`, and what that returns."""
    before = len(server.requests)
    result = action()
    return server.requests[before:], result


def by_model(requests):
    return Counter(request.model for request in requests)


def assert_same_tables(folder, reference):
    ours, theirs = load([folder]), load([reference])
    assert ours.notes == theirs.notes
    assert len(theirs.measurements) and len(theirs.predictions)
    for name in ("measurements", "predictions", "outcomes", "answers"):
        assert_frame_equal(_comparable(getattr(ours, name)), _comparable(getattr(theirs, name)))


def _comparable(table):
    table = table.drop(columns=["log", "sample"], errors="ignore")
    return table.sort_values(list(table.columns)).reset_index(drop=True)


def start_selfknow(server, *arguments):
    return subprocess.Popen(
        [*SELFKNOW, *map(str, arguments)],
        env=os.environ | server.environment,
        stdin=subprocess.DEVNULL,
        # A shell's background jobs ignore Ctrl-C, and so would their children.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
