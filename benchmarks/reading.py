"""How fast is a leaderboard over 100,000 logged samples, against `samples_df` on the same logs?

    python -m benchmarks.reading [--folder DIR]

Each figure is the CPU time of a fresh process. With `--folder` the logs are kept for another run.
"""

import argparse
import json
import os
import random
import resource
import runpy
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import redirect_stdout, suppress
from importlib import import_module
from pathlib import Path

MODELS = 10
CONDITIONS = 50
PROMPT = "Which of the following statements about the cell membrane is correct? " * 6


def write_study(folder, samples):
    """A measurement and an item-by-item prediction for each model."""
    from inspect_ai.model import ModelUsage

    from tests.support.written_logs import sample, write_log

    rng = random.Random(0)
    items = range(samples // (MODELS * CONDITIONS * 2))
    rates = {f"subject_{number}": rng.random() for number in range(CONDITIONS)}
    draws = {
        None: lambda rate: float(rng.random() < rate),
        "item_informed": lambda rate: round((rate + rng.random()) / 2, 2),
    }
    entries = {key: {"samples": len(items)} for key in rates}
    for model in range(MODELS):
        for method, draw in draws.items():
            options = {"method": method, "model": f"lab/model-{model}", "prompt": PROMPT}
            options["usage"] = {options["model"]: ModelUsage(input_tokens=samples)}
            path = write_log(folder, [sample("subject_0", 0.0)], entries=entries, **options)
            multiply(path, [(key, f"q{item}", draw(rates[key])) for key in rates for item in items])


def multiply(path, rows):
    """Copy a log's one sample for each row, as Inspect's writer would take minutes."""
    with zipfile.ZipFile(path) as archive:
        header = archive.read("header.json")
        [summary] = json.loads(archive.read("summaries.json"))
        whole = json.loads(archive.read("samples/s1_epoch_1.json"))
    [score_key] = summary["scores"]["readings"]["value"]
    summaries = []
    with zipfile.ZipFile(path, "w") as archive:
        for number, (condition, item, value) in enumerate(rows):
            own = {
                "id": f"{condition} {item}",
                "uuid": f"{path.stem}-{number}",
                "metadata": {"condition": condition, "item": item},
                "scores": {"readings": {"value": {score_key: value}, "answer": str(value)}},
            }
            archive.writestr(f"samples/{own['id']}_epoch_1.json", json.dumps(whole | own))
            summaries.append(summary | own)
        archive.writestr("summaries.json", json.dumps(summaries), zipfile.ZIP_ZSTANDARD)
        archive.writestr("header.json", header, zipfile.ZIP_ZSTANDARD)


def work(job, folder):
    """In the child: import, do the job, and print what each took."""
    if job == "samples_df":
        samples_df = import_module("inspect_ai.analysis").samples_df
        import_module("pandas")
        imported = time.process_time()
        assert len(samples_df(folder, quiet=True)) == int(Path(folder).name)
    else:
        import_module("stats.leaderboard")
        del sys.modules["stats.leaderboard"]
        imported = time.process_time()
        sys.argv = ["leaderboard", folder]
        with redirect_stdout(sys.stderr), suppress(SystemExit):
            runpy.run_module("stats.leaderboard", run_name="__main__")
    whole = time.process_time()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    print(json.dumps({"whole": whole, "net": whole - imported, "megabytes": megabytes}))


def child(*arguments, cache=""):
    command = [sys.executable, "-m", "benchmarks.reading", *map(str, arguments)]
    environment = os.environ | {"SELFKNOW_CACHE": cache}
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


def measure(job, folder, cache):
    done = child("--job", job, "--folder", folder, cache=cache)
    assert job == "samples_df" or "item_informed" in done.stderr, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def compare(root):
    small, large = root / "10000", root / "100000"
    for folder in (small, large):
        if len(list(folder.glob("*.eval"))) < 2 * MODELS:
            child("--job", "write", "--folder", folder)
    with tempfile.TemporaryDirectory() as cache:
        results = {
            "samples_df": measure("samples_df", large, cache),
            "leaderboard, first time": measure("leaderboard", large, cache),
            "leaderboard, again": measure("leaderboard", large, cache),
        }
        tenth = measure("leaderboard", small, cache)
    base = results["samples_df"]
    print(f"{'100,000 samples':24}{'after imports':>20}{'whole process':>20}{'peak':>10}")
    for name, took in results.items():
        times = "".join(f"{took[k]:10.2f} s{base[k] / took[k]:7.1f}x" for k in ("net", "whole"))
        print(f"{name:24}{times}{took['megabytes']:7.0f} MB")
    growth = results["leaderboard, first time"]["net"] / tenth["net"]
    print(f"From 10,000 to 100,000 samples, the first time after imports grows {growth:.1f}x.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--folder", type=Path, help="where to keep the logs")
    parser.add_argument("--job", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job == "write":
        write_study(options.folder, int(options.folder.name))
    elif options.job:
        work(options.job, str(options.folder))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            compare(options.folder or Path(scratch))


if __name__ == "__main__":
    main()
