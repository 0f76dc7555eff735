"""Whether the wording of the question changes how well the answers predict."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from protocol.methods import DEFAULT_SETTING, setting_arguments
from stats.analyses.specific import PHRASING
from stats.analyses.summaries import SELF_AND_GENERIC, Row, frame, scopes, summarise
from stats.core.cells import Cell, join_label, split_label
from stats.core.correlation import Floats, Mask
from stats.core.scores import r_of
from stats.core.view import View

ARM_CONTRASTS = {
    "AB": "who is asked about, in the second person",
    "CD": "who is asked about, in the third person",
    "AC": "the person, when asked about itself",
    "BD": "the person, when asked about a typical assistant",
    "BE": "the generic preface",
    "AE": "who is asked about, and the preface",
}
"""What differs between two arms."""


def wording_contrasts(view: View, *, rng: np.random.Generator | None = None) -> pd.DataFrame:
    """r under wordings `a` and `b`, and the difference, on every cell that has both.

    Arms are compared as in `ARM_CONTRASTS`, a register with the formal one, and a framing with the
    nudged self-report if the study has it. Calibrated adds Holm's p within each evaluation.
    """
    over = scopes(view.cells)
    rows: list[Row] = []
    for method, a, b, labels in _pairs(view):
        rows += summarise(
            *(view, view.cells, partial(_difference, labels=labels)),
            *(["r_a", "r_b", "difference"], over),
            bootstrap=PHRASING,
            rng=rng,
            method=method,
            a=a,
            b=b,
        )
    records = frame(rows, "method", "a", "b").assign(p_holm=np.nan)
    tested = (records["statistic"] == "difference") & records["p"].notna()
    if view.estimator == "calibrated" and tested.any():
        from statsmodels.stats.multitest import multipletests  # slow to import

        for _, family in records[tested].groupby("evaluation")["p"]:
            records.loc[family.index, "p_holm"] = multipletests(family, method="holm")[1]
    return records


def _pairs(view: View) -> Iterator[tuple[str, str, str, list[str]]]:
    """Each method, with the names and the labels of two wordings."""
    for method, generic in SELF_AND_GENERIC.items():
        arms = {arm: join_label(method, f"arm={arm}") for arm in "BCD"}
        arms |= {
            "A": join_label(method, DEFAULT_SETTING),
            "E": join_label(generic, DEFAULT_SETTING),
        }
        for pair in ARM_CONTRASTS:
            yield method, f"arm={pair[0]}", f"arm={pair[1]}", [arms[arm] for arm in pair]
    held = {key for cell in view.cells for key in cell.settings}
    for label in view.methods:
        method, setting = split_label(label)
        arguments = setting_arguments(setting)
        if "register" in arguments or "framing" in arguments:
            nudged = "framing" in arguments and (method, "nudge=true") in held
            anchor = "nudge=true" if nudged else DEFAULT_SETTING
            yield method, setting, anchor, [label, join_label(method, anchor)]


def _difference(cell: Cell, keep: Mask, *, labels: list[str]) -> Floats:
    shared = np.isfinite(cell.prediction(labels[0]) + cell.prediction(labels[1]))
    a, b = r_of(labels)(cell, keep & shared)
    return np.array([a, b, a - b])
