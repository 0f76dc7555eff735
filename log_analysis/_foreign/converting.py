"""From a table in any shape, long or wide, to one row for each model and item."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from log_analysis._foreign.guessing import holds, likeliest, name_column, telling_apart
from log_analysis._foreign.recipe import MODEL_FIELD, Recipe, model_in
from log_analysis._foreign.values import OPTIONS, Values, read_values
from log_analysis.tabular import MOST_ROWS, TextTable, column_name, parse_name
from protocol.errors import unknown_name
from protocol.names import HighIs
from protocol.wording import counted, listed

NAMES = ("evaluation", "model", "item", "condition", "method")
_OF_OUR_TABLES = (
    *("setting", "high_is", "weights", "tier", "provider_string", "split", "fold_group"),
    *("range_low", "range_high", "text", "question", "digests", "chances"),
)
_SUMMARIES = {"total", "totals", "sum", "average", "avg", "mean", "overall", "accuracy"}
_LAST_ROWS = 5


@dataclass
class Conversion:
    """What a recipe makes of a table. There are no `rows` where there are `problems`."""

    table: TextTable
    recipe: Recipe
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    values: dict[str, dict[str, Values]] = field(default_factory=dict)
    """By role, and then by model: "" in a long table."""
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)

    def refuse(self, problem: object) -> None:
        self.problems.append(f"{self.table.place}: {problem}")


def convert(table: TextTable, recipe: Recipe) -> Conversion:
    """A column that already has our name needs no option."""
    own = {x: x for x in (*NAMES, *OPTIONS) if x in table.by_name and not getattr(recipe, x)}
    if recipe.is_wide:
        own = {name: name for name in own if name not in ("model", *OPTIONS)}
    # Many tables keep the model's reply under this name.
    is_reply = "prediction" in own and not holds(table, "prediction", "prediction")
    own = {name: name for name in own if not (is_reply and name == "prediction")}
    found = Conversion(table, replace(recipe, **own))
    found.notes += ["Left out the column prediction, as it holds no numbers."] * is_reply
    _drop_summaries(found)
    if recipe.high_is and recipe.high_is not in get_args(HighIs):
        found.refuse(unknown_name("value", recipe.high_is, get_args(HighIs), where="--high-is"))
    names = {role: column for role in NAMES if (column := _names(found, role)) is not None}
    for role in ("prediction", "outcome"):
        _find_values(found, role)
    if not (found.recipe.outcome or found.recipe.prediction):
        header = table.header_in_words()
        found.refuse(f"no column is named outcome or prediction. The header holds: {header}.")
    if not found.recipe.item:
        names["item"] = _numbered(found, names)
    if not found.problems:
        _check_fractions(found, names)
    if not found.problems:
        found.rows = _rows(found, names | _carried(found))
    return found


def _drop_summaries(found: Conversion) -> None:
    """A sheet often ends with a row of means, which would pass for one more item."""
    table = found.table
    labels = [x for name, x in table.by_name.items() if name in _label_columns(found)]
    last = range(max(len(table) - _LAST_ROWS, 1), len(table))

    def is_summary(row: int) -> bool:
        return any(x.cells[x.codes[row]].strip(" :").lower() in _SUMMARIES for x in labels)

    if summaries := [row for row in last if is_summary(row)]:
        kept = summaries[0]
        # A word that also names earlier rows is a name.
        if not any(x.codes[kept] in x.codes[:kept] and x.cells[x.codes[kept]] for x in labels):
            found.table = table.head(kept)
            found.notes.append(f"Left out the summary that starts at row {table.numbers[kept]}.")


def _label_columns(found: Conversion) -> tuple[str, ...]:
    return *found.table.columns[:1], column_name(found.recipe.item)


def _names(found: Conversion, role: str) -> "pd.Categorical | None":
    """By a column, or one name for all rows."""
    table, given = found.table, getattr(found.recipe, role)
    if role == "model" and found.recipe.is_wide:
        if given:
            found.refuse(f"{MODEL_FIELD} names the models already. Leave out --model.")
        return None
    if given and column_name(given) in table.by_name:
        return _column_of_names(found, role, column_name(given))
    # A mistyped or absent column must not pass for a name.
    near = get_close_matches(column_name(given), table.columns, cutoff=0.8)
    is_column = role in ("item", "condition") or near or likeliest([column_name(given)], role)
    if given and is_column and (given != table.path.stem or role in ("item", "condition")):
        found.refuse(unknown_name("column", given, table.columns, where=f"--{role}"))
    elif role == "model" and (likely := _of_models(found)):
        found.refuse(f"{likely} seems to name the models. Give it as --model.")
    elif not given and role in ("evaluation", "model"):
        given = table.path.stem.strip("<>")
    return pd.Categorical([given]).take(np.zeros(len(table), int)) if given else None


def _of_models(found: Conversion) -> str:
    """A column that would otherwise leave several models as one."""
    table, recipe = found.table, found.recipe
    if (likely := name_column(table, "model")) or recipe.model:
        return likely
    taken = [column_name(getattr(recipe, role)) for role in (*NAMES, *OPTIONS)]
    item = column_name(recipe.item)
    return telling_apart(table, item, taken) if item in table.by_name else ""


def _column_of_names(found: Conversion, role: str, name: str) -> "pd.Categorical":
    table, column, cells = found.table, found.table.by_name[name], list[str | None]()
    try:
        cells += map(parse_name, column.cells)
    except ValueError as error:
        row = table.numbers[column.codes.index(len(cells))]
        found.problems.append(str(table.error(row, f"{name} {error}.")))
        cells = list(column.cells)
    codes, distinct = pd.factorize(np.array(cells, dtype=object))
    codes = codes[np.frombuffer(column.codes, np.int32)]
    if role in ("evaluation", "model", "item") and len(empty := np.flatnonzero(codes < 0)):
        more = f" (the first of {len(empty):,} such rows)" * (len(empty) > 1)
        problem = f"{name} is empty{more}. Fill it in on every row, or remove the row."
        found.problems.append(str(table.error(table.numbers[empty[0]], problem)))
    return _coded(codes, distinct)


def _coded(codes: NDArray[Any], cells: Any) -> "pd.Categorical":
    return pd.Categorical.from_codes(codes, pd.Index(cells, dtype=object))


def _find_values(found: Conversion, role: str) -> None:
    table, recipe, given = found.table, found.recipe, getattr(found.recipe, role)
    if not given:
        return
    if not recipe.is_wide:
        columns = {"": column_name(given)} if column_name(given) in table.by_name else {}
    elif MODEL_FIELD not in given:
        found.refuse(f"--{role} needs {MODEL_FIELD} too, to give each model its column.")
        return
    else:
        taken = {column_name(getattr(recipe, name)) for name in NAMES}
        taken |= {each.name for by_model in found.values.values() for each in by_model.values()}
        free = (name for name in table.columns if name not in taken)
        columns = {x: name for name in free if (x := model_in(table.by_name[name].heading, given))}
    if given.strip() == MODEL_FIELD:
        named = [*recipe.true, *recipe.false]
        others = [x for x, name in columns.items() if not (named or holds(table, name, role))]
        found.notes += [f"Left out, as they hold no {role}s: {listed(others)}."] * bool(others)
        columns = {model: name for model, name in columns.items() if model not in others}
    if not columns:
        found.refuse(unknown_name("column", given, table.columns, where=f"--{role}"))
    found.values[role] = {x: read_values(table, name, role, recipe) for x, name in columns.items()}
    found.problems += [each for x in found.values[role].values() for each in x.problems()]


def _numbered(found: Conversion, names: dict[str, "pd.Categorical"]) -> "pd.Categorical":
    """Each model's rows in order, which pairs them only if all met the same items in one order."""
    key = [names[role].codes for role in ("evaluation", "model", "method") if role in names]
    groups = pd.Series(np.zeros(len(found.table))).groupby(key or (lambda _: 0))
    if "model" in names and len(names["model"].categories) > 1:
        sizes = groups.size().groupby(level=0).nunique()
        if likely := name_column(found.table, "item"):
            found.refuse(f"{likely} seems to name the items. Give it as --item.")
        elif (sizes > 1).any():
            found.refuse(
                "its models have different numbers of rows, and no column is named item. Give the "
                "column that names the items as --item."
            )
        found.notes.append("Items go by their order, which must be the same for every model.")
    places = groups.cumcount().to_numpy()
    return _coded(places, [str(at + 1) for at in range(places.max(initial=0) + 1)])


def _check_fractions(found: Conversion, names: dict[str, "pd.Categorical"]) -> None:
    """A model whose numbers all lie under 1 may be on another scale than the rest."""
    for role, by_model in found.values.items():
        for model, values in by_model.items():
            if values.scale.high < 10:
                continue
            numbers = pd.Series(np.where(values.scaled, values.numbers, np.nan)[values.codes])
            by: Any = np.full(len(numbers), model, dtype=object) if model else names["model"]
            small = numbers.groupby(by, observed=True).max() <= 1
            split = (numbers % 1 > 0).groupby(by, observed=True).any()
            if len(models := small.index[small & split]):
                found.refuse(
                    f"the {role}s of {listed(models)} are all from 0 to 1, so seem to be fractions "
                    f"already. Leave out {OPTIONS[role]}, or put every model on one scale."
                )


def _carried(found: Conversion) -> dict[str, "pd.Categorical"]:
    """The further columns of a table that was written for us. In any other they mean their own."""
    columns = found.table.by_name
    is_ours = {"evaluation", "model", "item"} <= columns.keys()
    return {
        name: _coded(np.frombuffer(columns[name].codes, np.int32), columns[name].cells)
        for name in _OF_OUR_TABLES
        if is_ours and name in columns
    }


def _rows(found: Conversion, names: dict[str, "pd.Categorical"]) -> pd.DataFrame:
    spelt = {column_name(x): x for by_model in found.values.values() for x in by_model}
    models = [spelt[key] for key in dict.fromkeys(map(column_name, _models(found)))]
    size = len(found.table)
    if size * len(models) > MOST_ROWS:
        found.refuse(f"it would give more than {MOST_ROWS:,} rows. Split the file.")
        return pd.DataFrame()
    every = np.tile(np.arange(size), len(models)) if len(models) > 1 else slice(None)
    columns: dict[str, Any] = {name: column[every] for name, column in names.items()}
    if found.recipe.is_wide:
        columns["model"] = _coded(np.repeat(np.arange(len(models)), size), models)
    for role, by_model in found.values.items():
        own = {column_name(model): values.by_row() for model, values in by_model.items()}
        lacking = np.full(size, np.nan)
        columns[role] = np.concatenate([own.get(column_name(x), lacking) for x in models])
    for values in found.values.get("outcome", {}).values() if found.recipe.outcome_scale else ():
        columns["range_low"], columns["range_high"] = values.scale
    if found.recipe.high_is:
        columns["high_is"] = _coded(np.zeros(size * len(models), int), [found.recipe.high_is])
    order = dict.fromkeys([*(x for x in (*NAMES, *OPTIONS) if x in columns), *columns])
    return pd.DataFrame({name: columns[name] for name in order}, copy=False)


def _models(found: Conversion) -> Iterator[str]:
    return (model for role in OPTIONS for model in found.values.get(role, ()))


def what_was_missing(found: Conversion) -> Iterator[str]:
    for role in OPTIONS:
        why = Counter[str]()
        for values in found.values.get(role, {}).values():
            why += values.rows_of(np.flatnonzero(np.isnan(values.numbers)))
        if why:
            causes = (f"{n:,} {x[:40]!r}" if x else f"{n:,} empty" for x, n in why.most_common())
            yield f"Missing: {counted(why.total(), role)} ({listed(causes)})."
