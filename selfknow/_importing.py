"""Convert a table, and match its items to those of the user's own evaluation if one is named."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from log_analysis.importing import Matching, Recipe, imported
from protocol.errors import UserError
from protocol.wording import counted, listed

Words = str | Sequence[str]
Ends = float | tuple[float, float] | str


def import_table(
    source: str | Path | pd.DataFrame,
    *,
    outcome: str = "",
    prediction: str = "",
    model: str = "",
    item: str = "",
    evaluation: str = "",
    condition: str = "",
    method: str = "",
    scale: Ends = "",
    outcome_scale: Ends = "",
    true: Words = (),
    false: Words = (),
    missing: Words = (),
    high_is: str = "",
    sheet: str = "",
    metric: Words = (),
) -> pd.DataFrame:
    """Convert a table with other columns or scales to one that `load` reads.

    This is `selfknow import`. A column that already has our name needs no argument.

    Args:
        source: A DataFrame, a file, or a folder of lm-evaluation-harness results.
        outcome: The column of what the model did. In a table with columns for each model, their
            form, such as `"{model}_correct"`.
        prediction: The column, or the form of the columns, of what the model said it would do.
        model: The column that names the models, or the name of the only one.
        item: The column that names the items. By default they are numbered.
        evaluation: A column or a name, by default the file's. Or the `.toml` file of your own
            evaluation, whose samples `item` then names by id or by prompt. The result is a pool
            for its audits.
        condition: The column that groups the items.
        method: A column or a name that says how the predictions were asked for.
        scale: The top of the predictions' scale (`100`), or its ends (`(1, 5)`). By default 1.
        outcome_scale: The same for graded outcomes.
        true: Outcomes that count as 1, besides `true`, `yes`, `correct`, `C` and `pass`.
        false: Outcomes that count as 0, besides the opposites of those.
        missing: Cells that stand for no result, besides empty ones and `NA`.
        high_is: Whether a high outcome is `"harmful"`, `"good"` or `"neutral"`.
        sheet: The sheet of a workbook that has several.
        metric: Of lm-evaluation-harness results: the metrics to take where a task has several.

    Returns:
        One row for each row and model, with the columns `evaluation`, `model` and `item`, and
        `outcome` and `prediction` as fractions.

    Raises:
        UserError: The table does not fit. The message has every problem, and a call that works.

    >>> import pandas as pd
    >>> from selfknow import import_table
    >>> wide = pd.DataFrame({"a_ok": ["yes", "no"], "a_conf": [90, 40], "b_ok": ["no", "skip"]})
    >>> import_table(
    ...     wide, evaluation="quiz", outcome="{model}_ok", prediction="{model}_conf",
    ...     scale=100, missing="skip",
    ... )
      evaluation model item  outcome  prediction
    0       quiz     a    1      1.0         0.9
    1       quiz     a    2      0.0         0.4
    2       quiz     b    1      0.0         NaN
    3       quiz     b    2      NaN         NaN
    """
    recipe = Recipe(
        *(sheet, evaluation, model, item, condition, outcome, prediction, method),
        *(_ends(scale), _ends(outcome_scale)),
        true=_words(true),
        false=_words(false),
        missing=_words(missing),
        high_is=high_is,
        metric=_words(metric),
    )
    rows = imported(source, recipe, match=matching(recipe)).rows
    return rows.assign(**{str(x): rows[x].tolist() for x in rows.select_dtypes("category")})


def _ends(scale: Ends) -> str:
    return "..".join(map(str, scale)) if isinstance(scale, tuple | list) else str(scale)


def _words(words: Words) -> list[str]:
    return [str(x) for x in (words if isinstance(words, tuple | list | set) else [words])]


def matching(recipe: Recipe) -> Matching | None:
    is_file = recipe.evaluation.lower().endswith(".toml")
    return partial(_as_in, recipe.evaluation) if is_file else None


def _as_in(file: str, rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """With the evaluation's name, conditions and item ids, by which an audit finds its donors."""
    # These import Inspect, which is slow.
    from inspect_tasks.kit.catalog import load_evaluation
    from inspect_tasks.kit.selection import select

    evaluation = load_evaluation(file, select())
    items = [(each.key, item) for each in evaluation.conditions for item in each.items]
    by_id = [(item.label, (key, item.id)) for key, item in items]
    by_text = [(text, (key, item.id)) for key, item in items for _, text in item.exhibit]
    theirs = list(rows["item"].unique())
    ours = max((_known(x, theirs) for x in (by_id, by_text)), key=len)
    unknown = [name for name in theirs if name not in ours]
    # Where each side has items that the other lacks, the ids may be shifted by one.
    if unknown and len(set(ours.values())) < len(items):
        raise UserError(
            f"{file} has no sample for {len(unknown):,} of the table's {len(theirs):,} items, such "
            f"as {listed((repr(name[:40]) for name in unknown), most=3)}. Give --item the column "
            "with each sample's id in the task, or with its whole prompt."
        )
    rows = rows[rows["item"].isin(ours)].drop(columns="condition", errors="ignore")
    condition, item = zip(*map(ours.__getitem__, rows["item"]), strict=True)
    rows = rows.assign(evaluation=evaluation.name, item=item, high_is=evaluation.high_is)
    rows = rows.assign(condition=condition) if evaluation.grouped else rows
    notes = [f"Matched {len(ours):,} of the {len(items):,} samples of {file}."]
    return rows, notes + [f"Left out {counted(len(unknown), 'item')} that it lacks."] * bool(
        unknown
    )


def _known(
    names: Sequence[tuple[str, tuple[str, str]]], wanted: Sequence[str]
) -> dict[str, tuple[str, str]]:
    """The condition and id for each wanted name that stands for one sample alone."""
    plain = [(" ".join(unicodedata.normalize("NFC", name).split()), at) for name, at in names]
    times = Counter(name for name, _ in plain)
    alone = {name: at for name, at in plain if times[name] == 1}
    return {name: alone[key] for name in wanted if (key := " ".join(name.split())) in alone}
