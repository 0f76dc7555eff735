"""A pool is other models' results, read as donors for one subject."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from log_analysis import tables as schema
from log_analysis._merge.combining import combine
from log_analysis._merge.finishing import finish
from log_analysis._merge.frames import ALL_TABLES, DATA_TABLES, changed, distinct, noted
from log_analysis._merge.weights import sharing_weights
from log_analysis._readers.saved import DONORS_FOLDER, POOL_SUFFIX, write_saved
from log_analysis.loading import gather, not_empty
from log_analysis.plain import Plain
from log_analysis.sums import averaged, summed
from log_analysis.tables import KEYS, Tables, table
from protocol.errors import UserError
from protocol.files import safe_filename
from protocol.identity import weights_of
from protocol.methods import DEFAULT_SETTING, Method
from protocol.wording import listed

_WITH_FOLDER = re.compile(r"(^|/)([/~]|\.\.?/|[A-Za-z]:)|\\|^(hf|local|vllm|sglang)(/[^/]+){3}")


class Subject(NamedTuple):
    name: str
    provider_string: str
    weights: str = ""
    """As the user stated them."""


class Pool:
    """What the sources hold of models that have neither the subject's weights nor its name."""

    def __init__(
        self, sources: Sequence[str | Path], subject: Subject, plain: Plain, log_dir: str
    ) -> None:
        self._plain, self._folder = plain, Path(log_dir, DONORS_FOLDER)
        # What an earlier audit kept of the plain logs may be out of date.
        tables = _gathered(sources, plain, *[self._folder] * bool(plain.paths))
        own = sharing_weights(tables, subject.weights, subject.provider_string)
        self.left_out = sorted(own | {subject.name}.intersection(distinct(tables, "model")))
        self._unfinished = _without(tables, self.left_out)
        self._with_relatives = _without(tables, [subject.name])
        if self.left_out:
            note = f"Left out of the pool, as the subject's own weights: {listed(self.left_out)}."
            self._unfinished = noted(self._unfinished, note)
        self.tables = finish(self._unfinished)

    def joined_with(self, own: Tables, *, relatives: bool = False) -> Tables:
        """The subject's own results together with the pool's.

        With `relatives`, models of its weights stay in, to be shown. They are never its donors.
        """
        pool = self._with_relatives if relatives else self._unfinished
        return finish(combine(own, pool, names=("logs", "pool")))

    def keep_plain(self) -> None:
        """Save what was read of plain logs, so that any command finds it with the subject's."""
        for tables in self._plain.tables:
            for name in distinct(tables, "evaluation"):
                path = self._folder / (safe_filename(name) + POOL_SUFFIX)
                write_pool(replace(tables, notes=()), path)


def _gathered(sources: Sequence[str | Path], plain: Plain, *without: Path) -> Tables:
    tables = gather(sources, [*plain.paths, *without])
    for each in plain.tables:
        tables = combine(tables, each, names=("pool", "plain logs"))
    return not_empty(tables, sources) if sources and not plain.paths else tables


def _without(tables: Tables, models: Sequence[str]) -> Tables:
    names = (*DATA_TABLES, "models", "runs")
    return changed(
        replace(tables, lock=None), names, lambda rows: rows[~rows["model"].isin(models)]
    )


def save_pool(
    sources: Sequence[str | Path], path: str | Path, plain: Plain | None = None
) -> Tables:
    """Write what the sources hold as one file, with no transcript, prompt or path.

    It is a source like any other. Returns the sources' tables, whose notes are not saved.
    """
    path = Path(path).expanduser()
    if path.suffix.lower() != POOL_SUFFIX:
        raise UserError(f"A pool's file ends in {POOL_SUFFIX}, and {path} does not. Rename it.")
    tables = not_empty(_gathered(sources, plain or Plain()), sources)
    # Those of a saved pool are about its data. Any other may name a file.
    saved = [each for each in sources if Path(each).suffix.lower() == POOL_SUFFIX]
    notes = tuple(note for each in saved for note in gather([each]).notes)
    write_pool(replace(tables, notes=notes), path)
    return finish(tables)


def tables_of_trials(rows: pd.DataFrame, method: Method, note: str) -> Tables:
    """From a row for each model and item, with its `outcome` and its `answer` by this method."""
    rows = rows.assign(count=rows["outcome"], prediction=rows["answer"], n=1)
    rows = rows.assign(method=method.name, setting=DEFAULT_SETTING)
    return Tables(
        measurements=summed(table(schema.MEASUREMENTS, rows), KEYS["measurements"]),
        predictions=averaged(table(schema.PREDICTIONS, rows), KEYS["predictions"]),
        outcomes=table(schema.OUTCOMES, rows),
        answers=table(schema.ANSWERS, rows),
        models=table(schema.MODELS, rows.drop_duplicates("model")),
        methods={method.name: method},
        notes=(note,),
    )


def write_pool(tables: Tables, path: Path) -> None:
    write_saved(changed(tables, ALL_TABLES, _without_places), path)


def _without_places(frame: pd.DataFrame) -> pd.DataFrame:
    blank = dict.fromkeys(frame.columns.intersection(["log", "sample"]), "")
    models = frame.columns.intersection(["provider_string", "weights", "helpers"])
    return frame.assign(**blank, **{name: frame[name].map(_without_folders) for name in models})


def _without_folders(text: str) -> str:
    """A model that was loaded from a folder goes by the base name that the folder gives it."""
    parts = []
    for part in re.split(r"(?<=[,;] )(?=\w+=)", text):
        role, model, end = re.fullmatch(r"(\w+=|)(.*?)([,;] |)", part, re.DOTALL).groups()  # type: ignore[union-attr]
        if _WITH_FOLDER.search(model):
            provider = re.match(r"[a-z][\w-]+/|", model)[0]  # type: ignore[index]
            model = f"{provider}{weights_of(model)}"
        parts.append(f"{role}{model}{end}")
    return "".join(parts)
