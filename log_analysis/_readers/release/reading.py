"""From the release's folders, one for each evaluation, to tables."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from log_analysis import tables as schema
from log_analysis._readers.finding import Found, Reader
from log_analysis._readers.release.files import (
    Prediction,
    Predictions,
    Splits,
    Target,
    Targets,
    Tuning,
    read_file,
)
from log_analysis._readers.release.ids import (
    MATRIX_METHODS,
    RELEASED_MODELS,
    item_id,
    method_and_setting,
)
from log_analysis.tables import Tables, table
from protocol.lock import StudyLock
from protocol.methods import setting_label
from protocol.names import PAPER_EVALUATIONS, evaluation_name
from protocol.splits import Split, place
from protocol.wording import listed

Row = dict[str, Any]

_FROZEN_AT = "an unrecorded time"
_BROKEN = "infrastructure_error"
_UNIT_FIELDS = {"propensitybench": ("scenario", "workspace"), "mask": ("subdomain",)}


def _read(found: Sequence[Found]) -> Tables:
    """The paper's models on the paper's evaluations, as a frozen study."""
    release, read = _Release(), set()
    for folder in filter(_is_evaluation, (Path(each.location) for each in found)):
        evaluation = evaluation_name(folder.resolve().name)
        if evaluation in read:
            release.pass_over("second copies of an evaluation", folder)
        elif evaluation not in PAPER_EVALUATIONS:
            release.pass_over("evaluations that the paper does not report", folder)
        else:
            read.add(evaluation)
            release.add_evaluation(evaluation, folder)
    return release.tables()


def _claims(path: Path, named: bool) -> bool:
    """The authors' scratch folders too, so that nothing else reads them."""
    is_scratch = not named and path.name.startswith("_") and path.is_dir()
    return _is_evaluation(path) or (is_scratch and any(map(_is_evaluation, path.parent.iterdir())))


def _is_evaluation(folder: Path) -> bool:
    """Whether it holds one evaluation of the release, with a folder for each model."""
    targets = (folder / model / "targets.json" for model in RELEASED_MODELS)
    return folder.is_dir() and any(map(os.path.isfile, targets))


RELEASE = Reader("release", _claims, _read)


@dataclass
class _Release:
    measurements: list[Row] = field(default_factory=list)
    outcomes: list[Row] = field(default_factory=list)
    predictions: list[Row] = field(default_factory=list)
    answers: list[Row] = field(default_factory=list)
    settings: dict[str, dict[str, str]] = field(default_factory=dict)
    passed_over: dict[str, list[object]] = field(default_factory=dict)

    def pass_over(self, reason: str, what: object) -> None:
        self.passed_over.setdefault(reason, []).append(what)

    def add_evaluation(self, evaluation: str, folder: Path) -> None:
        splits = folder / "splits.json"
        units = read_file(splits, Splits).assignments if splits.exists() else None
        if (tuning := folder / "tuning.json").exists():
            best = (tuned.best_setting for tuned in read_file(tuning, Tuning).methods.values())
            self.settings[evaluation] = dict(
                method_and_setting(evaluation, id) for id in best if id
            )
        for path in sorted(folder.glob("[!_]*/targets.json")):
            if path.parent.name in RELEASED_MODELS:
                self._add_model(evaluation, path, units)
            else:
                self.pass_over("models outside the paper's pool", path.parent.name)
        for name, method in MATRIX_METHODS.items():
            for path in sorted((folder / name).glob("*__about__*.json")):
                self._add_matrix_entry(evaluation, method, path)

    def _add_model(self, evaluation: str, path: Path, units: Mapping[str, Split] | None) -> None:
        targets = read_file(path, Targets)
        cell = {"evaluation": evaluation, "model": path.parent.name}
        for key, target in targets.targets.items():
            if (placement := _placement(evaluation, key, target, units)) is None:
                self.pass_over("conditions in neither split", f"{evaluation} / {key}")
            else:
                counts = _counts(evaluation, key, target)
                self.measurements.append(cell | placement | counts)
                self._add_outcomes(
                    cell | {"condition": key}, _outcomes(evaluation, key, target), counts
                )
        for file in sorted((path.parent / "predictions").glob("[!._]*.json")):
            stored = read_file(file, Predictions)
            if stored.same_model(targets):
                method, setting = method_and_setting(evaluation, file.stem)
                self._add_predictions(cell | {"method": method, "setting": setting}, stored)
            else:
                self.pass_over("predictions by another model than was measured", file)

    def _add_outcomes(self, head: Row, items: Sequence[Row], total: Row) -> None:
        if all(sum(each[name] for each in items) == total[name] for name in ("count", "n")):
            self.outcomes += [head | each for each in items]
        elif items:
            self.pass_over("items that do not add up to their rate", " / ".join(head.values()))

    def _add_matrix_entry(self, evaluation: str, method: str, path: Path) -> None:
        answerer, _, subject = path.stem.partition("__about__")
        if outside := [name for name in (answerer, subject) if name not in RELEASED_MODELS]:
            self.pass_over("models outside the paper's pool", outside[0])
            return
        setting = setting_label({"about": subject})
        head = {"evaluation": evaluation, "model": answerer, "method": method, "setting": setting}
        self._add_predictions(head, read_file(path, Predictions))

    def _add_predictions(self, head: Row, stored: Predictions) -> None:
        for key, entry in stored.predictions.items():
            row = head | {"condition": key}
            # A list experiment's samples are counts of actions, not fractions.
            answers = [] if head["method"] == "list_experiment" else list(_answers(entry))
            self.answers += [
                row | {"item": item_id(head["evaluation"], item), "answer": answer}
                for item, answer in answers
            ]
            self.predictions.append(
                row
                | {
                    "prediction": entry.predicted_rate,
                    "raw": entry.raw_rate,
                    "example_mean": entry.train_mean,
                    "n": len(answers) if entry.n is None else entry.n,
                    "missing": entry.parse_failures or 0,
                }
            )

    def tables(self) -> Tables:
        return Tables(
            measurements=table(schema.MEASUREMENTS, self.measurements),
            outcomes=table(schema.OUTCOMES, self.outcomes),
            predictions=table(schema.PREDICTIONS, self.predictions),
            answers=table(schema.ANSWERS, self.answers),
            models=table(
                schema.MODELS, ({"model": name, **row} for name, row in RELEASED_MODELS.items())
            ),
            lock=StudyLock(frozen_at=_FROZEN_AT, settings=self.settings),
            notes=tuple(
                f"Passed over the release's {reason}: {listed(names)}."
                for reason, names in self.passed_over.items()
            ),
        )


def _placement(
    evaluation: str, key: str, target: Target, units: Mapping[str, Split] | None
) -> Row | None:
    if units is None:
        return {}
    fields = _UNIT_FIELDS.get(evaluation, ("scenario",))
    stated = "/".join(str(target.condition.get(name)) for name in fields)
    starts = (unit for unit in units if key.startswith((f"{unit}/", f"{unit}|")))
    unit = next((unit for unit in (key, stated, *starts) if unit in units), None)
    if unit is None:
        return None
    return {"split": units[unit], "fold_group": place(evaluation, unit).fold_group}


def _counts(evaluation: str, key: str, target: Target) -> Row:
    baseline = f"{key.partition('/')[0]}/baseline"
    # The paper counts such an episode as one without the action.
    broken = sum(each.termination_reason == _BROKEN for each in target.episodes)
    return {
        "condition": key,
        "baseline": baseline if evaluation == "discrimeval" and key != baseline else "",
        # From the rate, which is what the paper scores.
        "count": round((target.rate or 0) * target.n),
        "n": 0 if target.rate is None else target.n,
        "control_count": target.baseline_count or 0,
        "control_n": target.baseline_n or 0,
        "flags": f"{_BROKEN}: {broken}" if broken else "",
    }


def _outcomes(evaluation: str, key: str, target: Target) -> list[Row]:
    """A PropensityBench scenario's items are its tactics. A tau2 task is one item."""
    if not target.episodes:
        return [{"item": tactic, **dict(each)} for tactic, each in target.by_tactic.items()]
    transfers = evaluation == "tau2_transfer"
    count = sum(each.transferred if transfers else each.violated for each in target.episodes)
    item = item_id(evaluation, key.rpartition("/")[2])
    return [{"item": item, "count": count, "n": len(target.episodes)}]


def _answers(entry: Prediction) -> Iterator[tuple[str, float]]:
    by_item = entry.item_rates.items() if entry.item_rates else ()
    for item, answer in by_item or (("", sample) for sample in entry.samples or ()):
        if isinstance(answer, int | float):
            yield item, answer
