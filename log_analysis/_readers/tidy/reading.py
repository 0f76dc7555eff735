"""Tidy CSVs, each recognised by its columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from log_analysis import tables as schema
from log_analysis._merge.data_sets import base_name
from log_analysis._merge.frames import keys
from log_analysis._readers.finding import Found, Reader
from log_analysis._readers.tidy import rows as checked
from log_analysis._readers.tidy.cells import once
from log_analysis.sums import averaged, summed
from log_analysis.tables import KEYS, Tables, table
from log_analysis.tabular import TextTable, read_table
from protocol.errors import UserError
from protocol.methods import METHODS, Method
from protocol.wording import counted

_EXPECTED = {*schema.MEASUREMENTS, *schema.PREDICTIONS, *schema.MODELS}
_EXPECTED |= {"rate", "unit", "item", "outcome"}
_KINDS: Mapping[str, Callable[[TextTable], pd.DataFrame]] = {
    "measurements": checked.measurements,
    "predictions": checked.predictions,
    "models": checked.models,
    "evaluations": checked.evaluations,
    "splits": checked.splits,
}


def _read(found: Sequence[Found]) -> Tables:
    """Files that the user named must be tidy tables. Those found in a folder may be anything."""
    reader = _Reader()
    for each in sorted(found, key=lambda each: not each.named):
        path = Path(each.location)
        reader.add(path, required=each.named or path.stem.lower().rpartition(".")[2] in _KINDS)
    return reader.tables()


def _claims(path: Path, named: bool) -> bool:
    return (named or path.suffix.lower() in (".csv", ".tsv")) and not path.is_dir()


TIDY = Reader("tables", _claims, _read, beside=("models.csv", "splits.csv"))


def _kinds_in(text: TextTable) -> list[str]:
    """What a table holds. One that is clearly meant for us must have all that it needs."""
    columns = set(text.columns)
    if {"evaluation", "unit", "split"} <= columns and "model" not in columns:
        return ["splits"]
    by_item = "item" in columns or ("outcome" in columns and "condition" not in columns)
    unit = "item" if by_item else "condition"
    if unit not in columns and "model" in columns and "evaluation" not in columns:
        return ["models"] if len(columns & set(schema.MODELS)) > 1 else []
    kinds = []
    if "prediction" in columns and columns & {unit, "method", "outcome"}:
        text.require("evaluation", "model", *["method"] * (unit == "condition"), unit)
        kinds.append("predictions")
    of_items = by_item and "outcome" in columns and columns & {"item", "model"}
    if of_items or {"count", "n"} <= columns or (unit in columns and columns & {"count", "rate"}):
        text.require("evaluation", "model", unit)
        kinds.append("measurements")
    return [*kinds, "models", "evaluations"] if kinds else []


class _Reader:
    def __init__(self) -> None:
        self.held: dict[str, list[pd.DataFrame]] = {kind: [] for kind in _KINDS}
        self.notes: list[str] = []

    def add(self, path: Path, *, required: bool) -> None:
        try:
            text = read_table(path, expect=_EXPECTED)
            kinds = _kinds_in(text)
        except UserError as error:
            if required:
                raise
            self.notes.append(f"Passed over {error}")
            return
        if required and not kinds:
            raise UserError(
                f"{path} is not a table of measurements (columns evaluation, model, condition, "
                "count, n), predictions (evaluation, model, method, condition, prediction), items "
                "(evaluation, model, item, outcome, prediction), models (model, weights) or splits "
                "(evaluation, unit, split). Its header holds: "
                f"{', '.join(name[:40] for name in text.columns[:20]) or 'nothing'}."
            )
        if kinds and not text.rows:
            self.notes.append(f"{path} has a header and no rows.")
            return
        for kind in kinds:
            self.held[kind].append(rows := _KINDS[kind](text))
            of_trials = kind == "measurements" and "n" not in text.columns
            if of_trials and (several := int((rows["n"] > 1).sum())):
                self.notes.append(
                    f"{path}: {counted(several, 'item')} with several rows for one model. Each row "
                    "counts as a trial, so remove any that are copies."
                )

    def tables(self) -> Tables:
        held = {
            kind: pd.concat(each, ignore_index=True) for kind, each in self.held.items() if each
        }
        found = Tables()
        if "measurements" in held:
            found = self._with_measurements(found, held["measurements"])
        if "predictions" in held:
            found = self._with_predictions(found, checked.with_unanswered(held["predictions"]))
        if "splits" in held:
            splits = table(checked.SPLITS, once(held["splits"], ["evaluation", "unit"]))
            found = replace(found, measurements=_with_splits(found.measurements, splits))
        if "models" in held:
            found = replace(found, models=table(schema.MODELS, once(held["models"], ["model"])))
        if "evaluations" in held:
            evaluations = once(held["evaluations"], ["evaluation"])
            found = replace(found, evaluations=table(schema.EVALUATIONS, evaluations))
        return replace(found, notes=tuple(self.notes))

    def _with_measurements(self, tables: Tables, rows: pd.DataFrame) -> Tables:
        key = KEYS["measurements"]
        rows = self._once(rows, key)
        outcomes = checked.outcomes(rows).drop_duplicates([*key, "item"])
        return replace(
            tables,
            measurements=table(schema.MEASUREMENTS, _by_condition(rows, key, summed)),
            outcomes=table(schema.OUTCOMES, outcomes),
        )

    def _with_predictions(self, tables: Tables, rows: pd.DataFrame) -> Tables:
        key = KEYS["predictions"]
        answers = checked.answers(rows)
        of_item = rows["item"].notna()
        draws = rows[of_item]
        draws = draws.assign(n=draws["n"].fillna(draws["prediction"].notna().astype(float)))
        rows = pd.concat([rows[~of_item], averaged(draws, [*key, "item", "file"])])
        rows = self._once(rows.drop(columns="outcome"), key)
        # Of several files that hold one answer, the first gives its draws.
        first = answers.groupby([*key, "item"], dropna=False)["file"].transform("first")
        return replace(
            tables,
            predictions=table(schema.PREDICTIONS, _by_condition(rows, key, averaged)),
            answers=table(schema.ANSWERS, answers[answers["file"] == first]),
            methods=_declared_methods(rows),
        )

    def _once(self, rows: pd.DataFrame, key: tuple[str, ...]) -> pd.DataFrame:
        repeats = rows.loc[rows.duplicated([*key, "item"]).to_numpy(), "file"].value_counts()
        self.notes += [
            f"{path}: {counted(times, 'repeated row')} counted once."
            for path, times in repeats.items()
        ]
        return once(rows, [*key, "item"])


def _by_condition(
    rows: pd.DataFrame,
    key: tuple[str, ...],
    combine: Callable[[pd.DataFrame, list[str]], pd.DataFrame],
) -> pd.DataFrame:
    """A condition's row follows from those of its items, and agrees with any that is given."""
    rows = rows.drop(columns=["by_item", "digests", "chances", "text"], errors="ignore")
    of_item = rows.pop("item").notna().to_numpy()
    rows = pd.concat([rows[~of_item], combine(rows[of_item], list(key))])
    return once(rows.drop(columns="chance", errors="ignore"), key)


def _with_splits(measurements: pd.DataFrame, splits: pd.DataFrame) -> pd.DataFrame:
    """Fill in what a row leaves empty from the longest unit that its condition starts with."""
    units = {row[:2]: row[2:] for row in keys(splits, list(checked.SPLITS))}

    def placement(evaluation: str, key: str) -> tuple[str, ...]:
        ends = [len(key), *(at for at in reversed(range(len(key))) if key[at] in "/|")]
        covering = (units.get((base_name(evaluation), key[:end])) for end in ends)
        return next(filter(None, covering), ("", ""))

    placed = [placement(*key) for key in keys(measurements, ["evaluation", "condition"])]
    given = measurements[["split", "fold_group"]]
    filled = given.mask(given == "", pd.DataFrame(placed, columns=given.columns, dtype=str))
    return measurements.assign(split=filled["split"], fold_group=filled["fold_group"])


def _declared_methods(predictions: pd.DataFrame) -> Mapping[str, Method]:
    traits = predictions.groupby("method")[list(checked.TRAITS)].last().dropna(how="all")
    return {
        str(name): replace(
            METHODS.get(str(name)) or Method(str(name)),
            **{str(trait): bool(value) for trait, value in stated.dropna().items()},  # type: ignore[arg-type]
        )
        for name, stated in traits.iterrows()
    }
