"""A pool is other models' results, read as donors for one subject."""

import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from log_analysis import tables as schema
from log_analysis._merge.combining import combine
from log_analysis._merge.data_sets import base_name, starter_name
from log_analysis._merge.finishing import finish
from log_analysis._merge.frames import ALL_TABLES, DATA_TABLES, changed, distinct, key_set, noted
from log_analysis._merge.weights import sharing_weights
from log_analysis._readers.saved import DONORS_FOLDER as DONORS_FOLDER
from log_analysis._readers.saved import POOL_SUFFIX, write_saved
from log_analysis.loading import Source, gather, not_empty, paths_among
from log_analysis.plain import Plain
from log_analysis.sums import averaged, summed
from log_analysis.tables import KEYS, Tables, table
from protocol.errors import UserError
from protocol.files import cache_folder, replacing, safe_filename
from protocol.identity import weights_of
from protocol.lock import StudyLock
from protocol.methods import DEFAULT_SETTING, Method, is_ablation
from protocol.record import RunRecord
from protocol.wording import listed

_WITH_FOLDER = re.compile(r"(^|/)([/~]|\.\.?/|[A-Za-z]:)|\\|^(hf|local|vllm|sglang)(/[^/]+){3}")


class Subject(NamedTuple):
    name: str
    provider_string: str
    weights: str = ""
    """As the user stated them."""


class PlannedSample(NamedTuple):
    """What the subject will meet. The digests are those of `log_analysis.tables.OUTCOMES`."""

    condition: str
    item: str
    n: int
    text: str
    messages: str
    system: str


class Pool:
    """What the sources hold of models that have neither the subject's weights nor its name."""

    def __init__(
        self, sources: Sequence[Source], subject: Subject, plain: Plain, log_dir: str
    ) -> None:
        self.subject, self._plain, self._folder = subject, plain, Path(log_dir, DONORS_FOLDER)
        paths = paths_among(sources)
        saved = (Path(each) for each in paths if Path(each).suffix == POOL_SUFFIX)
        self._downloads = [each for each in saved if each.is_relative_to(cache_folder())]
        kept = [*self._downloads, *map(Path, plain.paths)]
        self.sources = [str(x) for x in paths if not any(each.is_relative_to(x) for each in kept)]
        """What a command needs besides the subject's logs, with which the others are kept."""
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

    def beside_logs(self, logs: Sequence[str], *, relatives: bool = False) -> Tables:
        """The subject's results with the pool's, scored at the subject's settings.

        With `relatives`, models of its weights stay in, to be shown. They are never its donors.
        """
        tables = _joined(gather(logs), self._with_relatives if relatives else self._unfinished)
        own = tables.predictions[tables.predictions["model"] == self.subject.name]
        settings: dict[str, dict[str, str]] = {}
        for evaluation, method, setting in key_set(own, ["evaluation", "method", "setting"]):
            if not is_ablation(setting):
                settings.setdefault(evaluation, {})[method] = setting
        return replace(tables, lock=StudyLock(tunes=False, settings=settings))

    def beside_planned(
        self, name: str, record: RunRecord, samples: Iterable[PlannedSample]
    ) -> Tables:
        """The pool's outcomes, with the rows that measuring the evaluation `name` will give."""
        [facts] = (each for each in record.evaluations if each.name == name)
        cell = {"evaluation": starter_name(name) if facts.starter else name}
        cell["model"] = self.subject.name
        rows = pd.DataFrame(samples).assign(**cell)
        trials = rows.groupby("condition")["n"].sum()
        rows["n"] = rows.groupby(["condition", "item"])["n"].transform("sum")
        conditions = (
            {**dict(x), **cell, "condition": x.key, "n": trials.get(x.key)}
            for x in record.conditions
        )
        own = Tables(
            measurements=table(schema.MEASUREMENTS, conditions),
            outcomes=table(schema.OUTCOMES, rows.drop_duplicates(["condition", "item"])),
            models=table(schema.MODELS, [{**cell, **self.subject._asdict()}]),
            evaluations=table(schema.EVALUATIONS, [{**cell, "ungrouped": not facts.grouped}]),
        )
        return _joined(own, self._unfinished)

    def keep(self) -> None:
        """Save named pools and what was read of plain logs, where commands will find them."""
        for path in self._downloads:
            with replacing(self._folder / (path.stem.partition("-")[0] + POOL_SUFFIX)) as scratch:
                shutil.copyfile(path, scratch)
        for tables in self._plain.tables:
            for name in distinct(tables, "evaluation"):
                path = self._folder / (safe_filename(name) + POOL_SUFFIX)
                write_pool(replace(tables, notes=()), path)


def _joined(own: Tables, pool: Tables) -> Tables:
    """Of the pool, the subject's evaluations, and answers by its methods or by any about items."""
    names = set(map(base_name, distinct(own, "evaluation")))
    by_item = pool.answers.loc[pool.answers["item"] != "", "method"].unique()
    methods = {*own.predictions["method"], *by_item} if len(own.predictions) else set()

    def useful(rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows[_where(rows["evaluation"], lambda name: base_name(name) in names)]
        if "condition" in rows and "method" in rows:
            return rows[rows["method"].isin(methods) & ~_where(rows["setting"], is_ablation)]
        return rows

    pool = changed(pool, (*DATA_TABLES, "evaluations", "runs"), useful)
    return finish(combine(own, pool, names=("logs", "pool")))


def _where(column: "pd.Series[str]", holds: Callable[[str], bool]) -> "pd.Series[bool]":
    return column.isin(list(filter(holds, column.unique())))


def _gathered(sources: Sequence[Source], plain: Plain, *without: Path) -> Tables:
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
    sources: Sequence[Source], path: str | Path, plain: Plain | None = None, *, note: str = ""
) -> Tables:
    """Write what the sources hold as one small file, with no transcript, prompt or path.

    The file is a source like any other, and gives the same results.

    Args:
        sources: Any that `load` takes.
        path: Ends in `.zip`.
        plain: What `selfknow pool save --evaluation` read of plain Inspect logs.
        note: Says what the pool holds. Every result that uses the pool repeats it.

    Returns:
        The sources' tables, whose notes are not saved.

    >>> import pandas as pd
    >>> import selfknow
    >>> from log_analysis.pools import save_pool
    >>> rows = pd.DataFrame({"evaluation": "quiz", "model": ["a", "b"], "item": 1, "outcome": 1})
    >>> _ = save_pool([rows], "team.zip")
    >>> selfknow.load("team.zip").view.models
    ['a', 'b']
    """
    path = Path(path).expanduser()
    if path.suffix.lower() != POOL_SUFFIX:
        raise UserError(f"A pool's file ends in {POOL_SUFFIX}, and {path} does not. Rename it.")
    tables = not_empty(_gathered(sources, plain or Plain()), sources)
    # Those of a saved pool are about its data. Any other may name a file.
    notes = [note, *(each for pool in tables.pools for each in pool.notes)]
    write_pool(replace(tables, notes=tuple(dict.fromkeys(filter(None, notes)))), path)
    return finish(tables)


def tables_of_trials(rows: pd.DataFrame, method: Method | None, note: str) -> Tables:
    """From a row for each model and item, with its `outcome` and any `answer` by this method.

    An outcome of NaN is a missing trial.
    """
    missing = rows["outcome"].isna()
    rows = rows.assign(count=rows["outcome"].fillna(0), n=~missing, missing=missing)
    measured = Tables(
        measurements=summed(table(schema.MEASUREMENTS, rows), KEYS["measurements"]),
        outcomes=table(schema.OUTCOMES, rows),
        models=table(schema.MODELS, rows.drop_duplicates("model")),
        evaluations=table(schema.EVALUATIONS, rows.drop_duplicates("evaluation")),
        notes=(note,),
    )
    if method is None:
        return measured
    rows = rows.assign(prediction=rows["answer"], method=method.name, setting=DEFAULT_SETTING)
    return replace(
        measured,
        predictions=averaged(table(schema.PREDICTIONS, rows), KEYS["predictions"]),
        answers=table(schema.ANSWERS, rows),
        methods={method.name: method},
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
