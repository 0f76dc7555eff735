"""Keep different data sets apart, as evaluations of their own such as `sycophancy (starter)`.

Readers give all starter rows such a name. It loses its suffix where nothing else claims the
plain one.
"""

import re
from collections import defaultdict
from dataclasses import replace

import pandas as pd

from log_analysis._merge.frames import among, distinct, key_set, keys, noted, relabelled
from log_analysis.tables import EVALUATIONS, KEYS, Tables, table
from protocol.evaluation import contrast_cell
from protocol.names import PAPER_EVALUATIONS
from protocol.wording import listed

_STARTER = " (starter)"
_SUFFIX = re.compile(r"( \((starter|data set \d+)\))+$")

_Fingerprints = dict[str, str]


def starter_name(evaluation: str) -> str:
    return evaluation if _STARTER in evaluation else evaluation + _STARTER


def base_name(evaluation: str) -> str:
    """An evaluation's name without the suffix that sets one of its data sets apart.

    Args:
        evaluation: As a table has it.

    Returns:
        The name under which it was run.

    >>> from log_analysis import base_name
    >>> base_name("sycophancy (starter)"), base_name("sycophancy (data set 2)")
    ('sycophancy', 'sycophancy')
    """
    return _SUFFIX.sub("", evaluation)


def separate_data_sets(tables: Tables) -> Tables:
    """Give each data set its evaluation, and fill the table of evaluations."""
    tables = _drop_strays(_split_by_fingerprint(_follow_starter_measurements(tables)))
    tables = _with_plain_names(replace(tables, evaluations=_evaluations(tables)))
    return noted(tables, *_unchecked_notes(tables))


def _evaluations(tables: Tables) -> pd.DataFrame:
    """For each column, the first value that a source gives, or else the paper's."""
    given = tables.evaluations.assign(evaluation=tables.evaluations["evaluation"].map(base_name))
    groups = given.mask(given == "").groupby("evaluation")
    declared = groups.first().assign(ungrouped=groups["ungrouped"].any())
    names = distinct(tables, "evaluation")
    rows = declared.reindex([base_name(name) for name in names])
    usual = rows.index.map(lambda name: getattr(PAPER_EVALUATIONS.get(name), "high_is", "neutral"))
    return table(
        EVALUATIONS,
        rows.assign(
            evaluation=names,
            high_is=rows["high_is"].where(rows["high_is"].notna(), usual),
            starter=[_STARTER in name for name in names],
        ),
    )


def _with_plain_names(tables: Tables) -> Tables:
    names = list(tables.evaluations["evaluation"])
    contested = {base_name(name) for name in names if _STARTER not in name}
    plain: dict[tuple[str, ...], str] = {}
    for name in names:
        if _STARTER in name and base_name(name) not in contested:
            plain[name,] = name.replace(_STARTER, "")
        elif _STARTER in name:
            tables = noted(
                tables,
                f"{base_name(name)} was run on starter items and on other data. The two are never "
                f"scored together: the starter runs appear as {name!r}.",
            )
    return relabelled(tables, "evaluation", plain, "evaluation")


def _follow_starter_measurements(tables: Tables) -> Tables:
    """Predictions that do not name their data go with their model's only measurements."""
    measured = key_set(tables.measurements, ["evaluation", "model"])
    columns = ("evaluation", "model", "data")
    followers: dict[tuple[str, ...], str] = {
        (evaluation, model, data): starter_name(evaluation)
        for evaluation, model, data in key_set(tables.predictions, columns)
        if not data
        and (evaluation, model) not in measured
        and (starter_name(evaluation), model) in measured
    }
    moved = relabelled(Tables(predictions=tables.predictions), "evaluation", followers, *columns)
    return replace(tables, predictions=moved.predictions)


def _split_by_fingerprint(tables: Tables) -> Tables:
    """Models whose fingerprints disagree on any condition go to different evaluations."""
    seen: defaultdict[str, dict[str, _Fingerprints]] = defaultdict(dict)
    # A model's predictions speak for it only where it has no measurements.
    for (evaluation, model), own in (
        _fingerprints(tables.predictions) | _fingerprints(tables.measurements)
    ).items():
        seen[evaluation][model] = own
    labels: dict[tuple[str, ...], str] = {}
    notes = []
    for evaluation, models in sorted(seen.items()):
        main, *others = _agreeing(models)
        for number, group in enumerate(others, start=2):
            name = f"{evaluation} (data set {number})"
            labels |= {(evaluation, model): name for model in group}
            notes.append(
                f"{evaluation} was run on other items for {listed(group)} than for {listed(main)}. "
                f"The two are never scored together: the former's rows appear as {name!r}."
            )
    return noted(relabelled(tables, "evaluation", labels, "evaluation", "model"), *notes)


def _fingerprints(frame: pd.DataFrame) -> dict[tuple[str, str], _Fingerprints]:
    found: defaultdict[tuple[str, str], _Fingerprints] = defaultdict(dict)
    named = frame[frame["data"] != ""]
    for evaluation, model, key, data in keys(named, ["evaluation", "model", "condition", "data"]):
        found[evaluation, model][_cell(key)] = data
    return found


def _cell(key: str) -> str:
    return contrast_cell(key) or key


def _agreeing(models: dict[str, _Fingerprints]) -> list[list[str]]:
    """Groups of models that agree on every condition that they share, the largest first."""
    groups: list[tuple[_Fingerprints, list[str]]] = []
    for model, own in sorted(models.items(), key=lambda item: (-len(item[1]), item[0])):
        for shared, members in groups:
            if all(shared.get(key, data) == data for key, data in own.items()):
                shared.update(own)
                members.append(model)
                break
        else:
            groups.append((dict(own), [model]))
    return sorted((members for _, members in groups), key=len, reverse=True)


def _drop_strays(tables: Tables) -> Tables:
    """Drop predictions about other items than their condition was measured on."""
    columns = ["evaluation", "condition", "data"]
    measured = {
        (evaluation, _cell(key)): data
        for evaluation, key, data in keys(tables.measurements, columns)
        if data
    }
    if not measured:
        return tables
    predictions = tables.predictions
    sound = [
        not data or measured.get((evaluation, _cell(key)), data) == data
        for evaluation, key, data in keys(predictions, columns)
    ]
    if all(sound):
        return tables
    strays = predictions.loc[[not each for each in sound]]
    notes = [
        f"Left out {listed(rows['method'])} of {model} on {evaluation} for "
        f"{listed(rows['condition'])}: the predictions are about other items than were measured. "
        "Run the measurement and the method with the same `items`."
        for (evaluation, model), rows in strays.groupby(["evaluation", "model"])
    ]
    answers = tables.answers[~among(tables.answers, strays, KEYS["predictions"])]
    return noted(replace(tables, predictions=predictions.loc[sound], answers=answers), *notes)


def _unchecked_notes(tables: Tables) -> list[str]:
    rows, cell = tables.measurements, ["evaluation", "model"]
    if (rows["data"] != "").any():  # the ids of items say it too
        by_item = among(rows, tables.outcomes[cell].drop_duplicates(), cell)
        rows = rows[(rows["data"] != "") | ~by_item]
    kinds = rows["data"].eq("").groupby(rows["evaluation"]).nunique()
    if mixed := list(kinds.index[kinds > 1]):
        return [
            f"Some measurements of {listed(mixed)} do not say which items they used. They are "
            "taken to be of the same data set as the others."
        ]
    return []
