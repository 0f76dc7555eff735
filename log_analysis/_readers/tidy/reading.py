"""Tables in our own shape, each recognised by its columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

import pandas as pd

from log_analysis import tables as schema
from log_analysis._foreign.guessing import USUAL_NAMES
from log_analysis._merge.data_sets import base_name
from log_analysis._merge.frames import keys
from log_analysis._readers.finding import Found, Reader
from log_analysis._readers.tidy import rows as checked
from log_analysis._readers.tidy.cells import once
from log_analysis._readers.tidy.kinds import (
    faulty,
    holds_results,
    is_meant_for_us,
    kinds_in,
    not_ours,
    passed_over,
    unread_columns,
)
from log_analysis.sums import averaged, summed
from log_analysis.tables import KEYS, Tables, table
from log_analysis.tabular import SUFFIXES, TextTable, frame_table, read_sheets
from protocol.errors import UserError
from protocol.methods import METHODS, Method
from protocol.wording import counted

_EXPECTED = {*schema.MEASUREMENTS, *schema.PREDICTIONS, *schema.MODELS}
_EXPECTED |= {"rate", "unit", "by_item", "digests", "chances", *USUAL_NAMES}
_KINDS: Mapping[str, Callable[[TextTable], pd.DataFrame]] = {
    "measurements": checked.measurements,
    "predictions": checked.predictions,
    "models": checked.models,
    "evaluations": checked.evaluations,
    "splits": checked.splits,
}


def _read(found: Sequence[Found]) -> Tables:
    """Files that the user named must be tables of ours. Those found in a folder may be anything."""
    reader, frames = _Reader(), count(1)
    for each in sorted(found, key=lambda each: not each.named):
        path = Path(each.location)
        if each.frame is not None:
            reader.add([frame_table(each.frame, next(frames))], required=True)
            continue
        required = each.named or path.stem.lower().rpartition(".")[2] in _KINDS
        try:
            sheets = read_sheets(path, _EXPECTED)
        except UserError as error:
            if required:
                raise
            reader.notes.append(f"Passed over {error}")
        else:
            reader.add(sheets, required=required)
    return reader.tables()


def tables_from(text: TextTable) -> Tables:
    reader = _Reader()
    reader.add([text], required=True)
    return reader.tables()


def _claims(path: Path, named: bool) -> bool:
    return (named or path.suffix.lower() in SUFFIXES) and not path.is_dir()


_BESIDE = tuple(name + suffix for name in ("models", "splits") for suffix in SUFFIXES)
TIDY = Reader("tables", _claims, _read, beside=_BESIDE)


class _Reader:
    def __init__(self) -> None:
        self.held: dict[str, list[pd.DataFrame]] = {kind: [] for kind in _KINDS}
        self.notes: list[str] = []

    def add(self, sheets: Sequence[TextTable], *, required: bool) -> None:
        """Of a file that is `required`, some sheet must be a table of ours."""
        ours = [each for each in sheets if kinds_in(each)]
        if required and not ours:
            raise not_ours(next(filter(holds_results, sheets), sheets[0]))
        for text in sheets:
            if text in ours:
                self._add(text)
            elif holds_results(text) or is_meant_for_us(text):
                self.notes.append(passed_over(text))

    def _add(self, text: TextTable) -> None:
        if not len(text):
            self.notes.append(f"{text.place} has a header and no rows.")
            return
        found, problems = {}, []
        for kind in kinds_in(text):
            try:
                found[kind] = _KINDS[kind](text)
            except UserError as error:
                problems += str(error).split("\n")
        if problems:
            raise faulty(text, problems)
        self.notes += unread_columns(text)
        for kind, rows in found.items():
            self.held[kind].append(rows)
            of_trials = kind == "measurements" and "n" not in text.columns
            if of_trials and (several := int((rows["n"] > 1).sum())):
                self.notes.append(
                    f"{text.place}: {counted(several, 'item')} with several rows for one model. "
                    "Each row counts as a trial, so remove any that are copies."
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
