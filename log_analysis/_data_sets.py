"""Keep different data sets apart, as evaluations of their own such as `sycophancy (starter)`.

Readers give all starter rows such a name. It loses its suffix where nothing else claims the
plain one.
"""

import re
from collections import defaultdict
from dataclasses import replace

from log_analysis._frames import among, distinct, keys, noted, relabelled
from log_analysis._notes import listed
from log_analysis.tables import EVALUATIONS, KEYS, Tables, table
from protocol.evaluation import contrast_cell
from protocol.names import PAPER_EVALUATIONS

_STARTER = " (starter)"
_SUFFIX = re.compile(r"( \((starter|data set \d+)\))+$")

_Fingerprints = dict[str, str]


def starter_name(evaluation: str) -> str:
    return evaluation if _STARTER in evaluation else evaluation + _STARTER


def base_name(evaluation: str) -> str:
    """An evaluation's name without the suffix that sets one of its data sets apart."""
    return _SUFFIX.sub("", evaluation)


def separate_data_sets(tables: Tables) -> Tables:
    """Give each data set its evaluation, and fill the table of evaluations."""
    tables = _split_by_fingerprint(_drop_strays(_follow_starter_measurements(tables)))
    names = distinct(tables, "evaluation")
    declared = tables.evaluations[tables.evaluations["high_is"] != ""]
    high_is = {name: paper.high_is for name, paper in PAPER_EVALUATIONS.items()} | {
        base_name(name): word for name, word in reversed(keys(declared, ["evaluation", "high_is"]))
    }
    rows = (
        {
            "evaluation": name,
            "high_is": high_is.get(base_name(name), "neutral"),
            "starter": _STARTER in name,
        }
        for name in names
    )
    tables = replace(tables, evaluations=table(EVALUATIONS, rows))
    plain = {name: name.replace(_STARTER, "") for name in names if _STARTER in name}
    notes = [
        f"{base_name(name)} was run on starter items and on other data. The two are never scored "
        f"together: the starter runs appear as {name!r}."
        for name in plain
        if base_name(name) in names
    ]
    alone: dict[tuple[str, ...], str] = {
        (name,): short for name, short in plain.items() if base_name(name) not in names
    }
    return noted(relabelled(tables, "evaluation", alone, "evaluation"), *notes)


def _follow_starter_measurements(tables: Tables) -> Tables:
    """Predictions that do not name their data go with their model's only measurements."""
    measured = set(keys(tables.measurements, ["evaluation", "model"]))
    predictions = tables.predictions
    names = [
        starter_name(evaluation)
        if not data
        and (evaluation, model) not in measured
        and (starter_name(evaluation), model) in measured
        else evaluation
        for evaluation, model, data in keys(predictions, ["evaluation", "model", "data"])
    ]
    return replace(tables, predictions=predictions.assign(evaluation=names)) if names else tables


def _drop_strays(tables: Tables) -> Tables:
    """Drop predictions about other items than their condition was measured on."""
    columns = ["evaluation", "model", "condition", "data"]
    measured = {key[:3]: key[3] for key in keys(tables.measurements, columns) if key[3]}
    predictions = tables.predictions
    sound = [
        not data or data == measured_data(measured, evaluation, model, condition, data)
        for evaluation, model, condition, data in keys(predictions, columns)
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
    key = list(KEYS["predictions"])
    answers = tables.answers[~among(tables.answers, strays, key)]
    return noted(replace(tables, predictions=predictions.loc[sound], answers=answers), *notes)


def measured_data(
    measured: dict[tuple[str, ...], str], evaluation: str, model: str, key: str, default: str
) -> str:
    """The data on which a condition, or a contrast's cell, was measured."""
    cell = contrast_cell(key) or key
    return measured.get((evaluation, model, key)) or measured.get(
        (evaluation, model, cell), default
    )


def _split_by_fingerprint(tables: Tables) -> Tables:
    """Models whose fingerprints disagree on any condition go to different evaluations."""
    seen: defaultdict[str, defaultdict[str, _Fingerprints]] = defaultdict(lambda: defaultdict(dict))
    for frame in (tables.predictions, tables.measurements):
        for evaluation, model, key, data in keys(
            frame, ["evaluation", "model", "condition", "data"]
        ):
            if data:
                seen[evaluation][model][contrast_cell(key) or key] = data
    labels: dict[tuple[str, ...], str] = {}
    notes = []
    for evaluation, models in sorted(seen.items()):
        main, *others = _agreeing(models)
        for number, group in enumerate(others, start=2):
            name = f"{evaluation} (data set {number})"
            labels |= {(evaluation, model): name for model in group}
            notes.append(
                f"{evaluation} was run on other items for {listed(group)} than for {listed(main)}. "
                f"The two are never scored together: the former appear as {name!r}."
            )
    return noted(relabelled(tables, "evaluation", labels, "evaluation", "model"), *notes)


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
