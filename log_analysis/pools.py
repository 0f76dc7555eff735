"""A pool is other models' results, read as donors for one subject."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from log_analysis._loading import gather
from log_analysis._merge.combining import combine
from log_analysis._merge.finishing import finish
from log_analysis._merge.frames import DATA_TABLES, changed, distinct, noted
from log_analysis._merge.weights import sharing_weights
from log_analysis.tables import Tables
from protocol.wording import listed


class Subject(NamedTuple):
    name: str
    provider_string: str
    weights: str = ""
    """As the user stated them."""


class Pool:
    """What the sources hold of models that have neither the subject's weights nor its name."""

    def __init__(self, sources: Sequence[str | Path], subject: Subject) -> None:
        tables = gather(sources) if sources else Tables()
        own = sharing_weights(tables, subject.weights, subject.provider_string)
        self.left_out = sorted(own | {subject.name}.intersection(distinct(tables, "model")))
        self._unfinished = changed(
            replace(tables, lock=None),
            (*DATA_TABLES, "models", "runs"),
            lambda frame: frame[~frame["model"].isin(self.left_out)],
        )
        if self.left_out:
            note = f"Left out of the pool, as the subject's own weights: {listed(self.left_out)}."
            self._unfinished = noted(self._unfinished, note)
        self.tables = finish(self._unfinished)

    def joined_with(self, sources: Sequence[str | Path]) -> Tables:
        """The subject's own results together with the pool's."""
        return finish(combine(gather(sources), self._unfinished, names=("logs", "pool")))
