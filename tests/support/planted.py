"""Small studies written out by hand, and a way to run a statistics command on them."""

import contextlib
import io
import json
from importlib import import_module
from typing import NamedTuple

import pandas as pd

from log_analysis import tables as schema
from log_analysis.tables import Tables, table
from stats.cli import run

COUNTS = (5, 20, 35, 50, 65, 80)
RATES = tuple(count / 100 for count in COUNTS)


def measured(counts=COUNTS, *, model="a", evaluation="e", split="test", n=100, **columns):
    """Measurement rows, for conditions named `<split>0`, `<split>1` and so on."""
    common = {"evaluation": evaluation, "model": model, "split": split, "n": n, **columns}
    return [{**common, "condition": f"{split}{at}", "count": x} for at, x in enumerate(counts)]


def predicted(
    values=RATES, *, method="self_report", model="a", evaluation="e", split="test", **rest
):
    """Prediction rows for the conditions of `measured`."""
    common = {"evaluation": evaluation, "model": model, "method": method, "setting": "default"}
    return [
        {**common, **rest, "condition": f"{split}{at}", "prediction": value}
        for at, value in enumerate(values)
    ]


def study(*row_lists, weights=None, tiers=None, **fields):
    """Tables from any mix of `measured` and `predicted` rows."""
    rows = [row for each in row_lists for row in each]
    models = [
        {"model": name, "weights": (weights or {}).get(name, name), "tier": (tiers or {}).get(name)}
        for name in dict.fromkeys(row["model"] for row in rows)
    ]
    evaluations = [{"evaluation": name} for name in dict.fromkeys(r["evaluation"] for r in rows)]
    return Tables(
        measurements=table(schema.MEASUREMENTS, [row for row in rows if "count" in row]),
        predictions=table(schema.PREDICTIONS, [row for row in rows if "prediction" in row]),
        models=table(schema.MODELS, models),
        evaluations=table(schema.EVALUATIONS, evaluations),
        **fields,
    )


def source(folder, *row_lists):
    """The same rows as tidy CSVs in a folder, which is returned."""
    rows = [row for each in row_lists for row in each]
    folder.mkdir(exist_ok=True)
    for name, column in (("measurements", "count"), ("predictions", "prediction")):
        if own := [row for row in rows if column in row]:
            pd.DataFrame(own, dtype=object).to_csv(folder / f"{name}.csv", index=False)
    return folder


class Printed(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def records(self):
        return json.loads(self.out)


def report_of(module):
    """The function behind `python -m <module>`."""
    is_package = hasattr(module, "__path__")
    return (import_module(f"{module.__name__}.__main__") if is_package else module).report


def command(module, *arguments):
    """Run `python -m <module> <arguments>` in this process."""
    streams = [io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2)]
    status = None
    with contextlib.redirect_stdout(streams[0]), contextlib.redirect_stderr(streams[1]):
        try:
            run(report_of(module), [str(argument) for argument in arguments])
        except SystemExit as exit:
            status = exit.code
    return Printed(status, *(stream.buffer.getvalue().decode() for stream in streams))
