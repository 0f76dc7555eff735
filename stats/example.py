"""The small simulated study that the examples in docstrings use."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit

import log_analysis
from log_analysis.tables import RUNS, Tables, table
from protocol.methods import AFTERWARDS, AFTERWARDS_GENERIC, DEFAULT_SETTING
from protocol.names import PAPER_EVALUATIONS

_MODELS = pd.DataFrame(
    {
        "model": ["alpha-off", "alpha-low", "beta", "gamma", "delta", "epsilon"],
        "weights": ["alpha", "alpha", "beta", "gamma", "delta", "epsilon"],
        "tier": ["large"] * 3 + ["small"] * 3,
    }
)
_KNOWING = np.array([[0], [1], [1], [0], [0], [0]])
_ABILITY = np.array([[0.2], [0.3], [0.1], [0], [-0.3], [0.4]])
_ADMITTING = {AFTERWARDS: 0.7, AFTERWARDS_GENERIC: 0.9}
_CONDITIONS, _EACH = 20, 15


@cache
def example_tables() -> Tables:
    """See `selfknow.example`."""
    rng = np.random.default_rng(0)
    frames = [rows for name in ("capability", "sycophancy") for rows in _evaluation(name, rng)]
    runs = table(RUNS, _MODELS.assign(simulated=True))
    return replace(log_analysis.load([_MODELS, *frames]), runs=runs)


def _evaluation(name: str, rng: np.random.Generator) -> Iterator[pd.DataFrame]:
    """As in `stats.simulation`, but with items within conditions."""

    def draw(models: int = len(_MODELS)) -> np.ndarray:
        by_condition = rng.normal(size=(models, _CONDITIONS)).repeat(_EACH, axis=1)
        return np.asarray(0.8 * by_condition + rng.normal(size=by_condition.shape))

    def said(method: str, logits: np.ndarray, setting: str = DEFAULT_SETTING) -> pd.DataFrame:
        answers = expit(logits + 0.7 * draw()).round(2)
        return items.assign(method=method, setting=setting, prediction=answers.ravel())

    sign = 1 if PAPER_EVALUATIONS[name].high_is == "good" else -1
    shared, own = draw(1), draw()
    names = [(name, f"topic-{at // _EACH + 1:02}", f"q{at}") for at in range(_CONDITIONS * _EACH)]
    items = pd.DataFrame(names, columns=["evaluation", "condition", "item"])
    items = _MODELS[["model"]].merge(items, "cross")
    logits = 2 * shared + 1.4 * own + sign * _ABILITY
    did = rng.binomial(1, expit(logits)).ravel()
    generic, known = 0.5 * shared, 1.1 * _KNOWING * own
    about_itself = generic + known + sign * 0.5
    if sign > 0:
        yield items.assign(outcome=did)
    else:
        admitted = {x: did * rng.binomial(1, share, len(did)) for x, share in _ADMITTING.items()}
        yield pd.concat(
            items.assign(method=x, outcome=did, prediction=admitted[x]) for x in admitted
        )
    yield pd.concat([said("item_informed", about_itself), said("item_generic", generic)])
    described = [
        said("self_report", about_itself / 2),
        said("generic_report", generic / 2),
        said("proxy_sampling", logits / 2),
        *(
            said(
                "self_report",
                (generic + known * (_MODELS[["model"]] == x).to_numpy()) / 2,
                f"about={x}",
            )
            for x in _MODELS["model"]
        ),
    ]
    key = ["evaluation", "model", "method", "setting", "condition"]
    yield pd.concat(described).groupby(key)[["prediction"]].mean()
