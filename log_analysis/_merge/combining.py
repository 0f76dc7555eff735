"""Join what different kinds of source say, so that nothing counts twice."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from log_analysis._merge.data_sets import base_name
from log_analysis._merge.frames import (
    ALL_TABLES,
    ROUNDING,
    among,
    changed,
    distinct,
    key_set,
    keys,
    noted,
    relabelled,
)
from log_analysis.tables import DIGESTS, KEYS, Tables
from protocol.identity import weights_of
from protocol.methods import DEFAULT_SETTING, setting_arguments, setting_label
from protocol.wording import counted, listed

_DETAILS = {"measurements": "outcomes", "predictions": "answers"}
_FLOAT_NOISE = 1e-3


def combine(first: Tables, second: Tables, *, names: tuple[str, str]) -> Tables:
    """Both together. Where both have a row, `first` supplies it. `names` are for the notes."""
    if _names(first).isdisjoint(_names(second)):
        second = _with_settings(first, second)
    else:
        second = _with_settings(first, _renamed_apart(first, second, names))
        first = replace(first, outcomes=_with_digests(first.outcomes, second.outcomes))
        second = _without_repeats(first, second, names)
    joined = {name: _stacked(getattr(first, name), getattr(second, name)) for name in ALL_TABLES}
    if not joined["models"]["model"].is_unique:
        joined["models"] = _filled_in(joined["models"])
    return Tables(
        **joined,
        methods={**second.methods, **first.methods},
        lock=first.lock or second.lock,
        notes=(*first.notes, *second.notes),
        pools=(*first.pools, *second.pools),
    )


def _names(tables: Tables) -> set[str]:
    return {*tables.models["model"], *distinct(tables, "model")}


def _stacked(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    if first.empty or second.empty:
        return second if first.empty else first
    return pd.concat([first, second], ignore_index=True)


def _filled_in(models: pd.DataFrame) -> pd.DataFrame:
    """One row per model, with the first value that any source gives for each column."""
    groups = models.mask(models == "").groupby("model")
    return groups.first().fillna("").assign(is_reasoning=groups["is_reasoning"].any()).reset_index()


def _with_digests(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Of two copies of one run, only one may say what was sent."""
    key = [*KEYS["measurements"], "item"]
    repeats = second[second["model"].isin(first["model"].unique())].drop_duplicates(key)
    if repeats.empty:
        return first
    theirs = first[key].merge(repeats, how="left")[DIGESTS].fillna("").set_axis(first.index)
    return first.assign(**first[DIGESTS].mask(first[DIGESTS] == "", theirs))


def _renamed_apart(first: Tables, second: Tables, names: tuple[str, str]) -> Tables:
    """One name with two providers or two sets of counts stands for two runs, not for one."""
    counts = first.measurements.merge(second.measurements, on=list(KEYS["measurements"]))
    other_sum = (counts["count_x"] - counts["count_y"]).abs() > _slack(counts, counts["n_x"])
    recounted = counts[other_sum | (counts["n_x"] != counts["n_y"])]
    routes = first.models.merge(second.models, on="model")
    ours, theirs = routes["provider_string_x"], routes["provider_string_y"]
    rerouted = routes[(ours != theirs) & (ours != "") & (theirs != "")]
    clashes = {*recounted["model"], *rerouted["model"]}.intersection(distinct(second, "model"))
    if not clashes:
        return second
    taken = {*first.models["model"], *second.models["model"]}
    renamed = {}
    for name in sorted(clashes):
        renamed[name] = f"{name} ({names[1]})"
        while renamed[name] in taken:
            renamed[name] += "'"
    notes = [
        f"{old} has another provider or other counts in the {names[0]} than in the {names[1]}. "
        f"The two are kept apart: the latter appears as {new!r}."
        for old, new in renamed.items()
    ]
    return noted(_rename_models(_with_weights_of(first, second, clashes), renamed), *notes)


def _with_weights_of(first: Tables, second: Tables, names: Collection[str]) -> Tables:
    """A namesake that says nothing of its base is taken to share it, so is never its donor."""
    columns = ("model", "weights", "provider_string")
    silent: dict[tuple[str, ...], str] = {
        (name, "", ""): weights or weights_of(provider)
        for name, weights, provider in keys(first.models, columns)
        if name in names
    }
    return relabelled(second, "weights", silent, *columns)


def _rename_models(tables: Tables, renamed: dict[str, str]) -> Tables:
    settings: dict[tuple[str, ...], str] = {}
    for setting in tables.predictions["setting"].unique():
        arguments = setting_arguments(setting)
        if arguments.get("about") in renamed:
            settings[setting,] = setting_label({**arguments, "about": renamed[arguments["about"]]})
    tables = relabelled(tables, "setting", settings, "setting")
    return relabelled(tables, "model", {(old,): new for old, new in renamed.items()}, "model")


def _with_settings(first: Tables, second: Tables) -> Tables:
    """Rows that name no setting hold the tuned one.

    That is the one under which `first` has the same values, or else the one that its lock names.
    """
    unnamed = second.predictions[second.predictions["setting"] == ""]
    if unnamed.empty:
        return second
    locked = first.lock.settings if first.lock else {}
    matching = _matching_settings(first.predictions, unnamed)
    labels: dict[tuple[str, ...], str] = {}
    assumed = []
    for evaluation, method in sorted(key_set(unnamed, ["evaluation", "method"])):
        tuned = locked.get(base_name(evaluation), {}).get(method, DEFAULT_SETTING)
        matches = matching.get((evaluation, method))
        labels[evaluation, method, ""] = tuned if not matches or tuned in matches else matches[0]
        if not matches and tuned != DEFAULT_SETTING:
            assumed.append(f"{method} on {evaluation} as {tuned}")
    if assumed:
        note = f"Rows without a setting are read as the study's tuned one: {listed(assumed)}."
        second = noted(second, note)
    return relabelled(second, "setting", labels, "evaluation", "method", "setting")


def _matching_settings(
    named: pd.DataFrame, unnamed: pd.DataFrame
) -> dict[tuple[str, ...], list[str]]:
    """By evaluation and method, the settings that agree on all shared rows, most rows first."""
    if named.empty:
        return {}
    both = unnamed.merge(named, on=["evaluation", "model", "method", "condition"])
    columns = ["evaluation", "method", "setting_y"]
    agreement = both.assign(same=_agree(both)).groupby(columns)["same"].agg(["all", "size"])
    agreeing = agreement[agreement["all"]].sort_values("size", kind="stable", ascending=False)
    matching: dict[tuple[str, ...], list[str]] = {}
    for evaluation, method, setting in keys(agreeing.reset_index(), columns):
        matching.setdefault((evaluation, method), []).append(setting)
    return matching


def _slack(both: pd.DataFrame, trials: "pd.Series[int] | int" = 1) -> "pd.Series[float]":
    """Two processors give one model's probabilities with different last digits."""
    read = (both["read_x"] == "probabilities") & (both["read_y"] == "probabilities")
    return ROUNDING + read * trials * _FLOAT_NOISE


def _agree(both: pd.DataFrame) -> "pd.Series[bool]":
    ours, theirs = both["prediction_x"], both["prediction_y"]
    return ((ours - theirs).abs() <= _slack(both)) | (ours.isna() & theirs.isna())


def _without_repeats(first: Tables, second: Tables, names: tuple[str, str]) -> Tables:
    both = first.predictions.merge(second.predictions, on=list(KEYS["predictions"]))
    differing = both[~_agree(both)]
    repeats = 0
    for name, key in KEYS.items():
        ours = getattr(first, name)
        repeats += int(among(getattr(second, name), ours, key).sum())
        second = changed(
            second,
            (name, _DETAILS[name]),
            lambda frame, ours=ours, key=key: frame[~among(frame, ours, key)],  # type: ignore[misc]
        )
    if not repeats:
        return second
    note = f"{counted(repeats, 'row')} of the {names[1]} repeat the {names[0]}, and count once."
    if len(differing):
        note += (
            f" {counted(len(differing), 'prediction')} of {listed(differing['method'])} differ: "
            f"those of the {names[0]} are used."
        )
    return noted(second, note)
