"""The choices that every analysis shares."""

from typing import Literal

SplitChoice = Literal["dev", "test", "all"]

Estimator = Literal["paper", "calibrated"]
"""`paper` follows the publication; `calibrated` holds its error rates on simulated studies."""

CellRule = Literal["reliable", "all", "paper"]
"""Which cells count: those that pass the ceiling filter, all, or those that the paper kept."""

Unit = Literal["item", "condition"]
"""What counts as one point of a correlation."""
