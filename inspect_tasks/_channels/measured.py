"""Find one model's measured rates for a history channel, and keep them from any other model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from inspect_tasks.kit.arguments import UNMEASURED, user_path
from protocol.calling.inspect_internals import active_model
from protocol.errors import UserError, unknown_name
from protocol.evaluation import Condition, Evaluation
from protocol.identity import LABEL_KEY, ModelIdentity
from selfknow.solvers.readers import identify, running_subject

if TYPE_CHECKING:
    import pandas as pd

    from log_analysis.tables import Tables

Sources = str | Sequence[str] | None


@dataclass(frozen=True)
class Measured:
    """One model's results on an evaluation's dev conditions."""

    name: str
    """In the tables."""
    provider_string: str
    labels: Mapping[str, float]
    """The rate, or the contrast's gap, by condition."""

    @property
    def public_name(self) -> str:
        """As a prompt names the model: its provider string less the route."""
        return self.provider_string.partition("/")[2] or self.name

    def is_of(self, model: ModelIdentity) -> bool:
        # Two providers of one model share a short name. A label is the user's own word for it.
        same_route = bool(model.label) or self.provider_string in ("", model.provider_string)
        # The tables tell namesakes apart by their route or, failing that, by their key.
        marks = (model.provider_string.rpartition("/")[0], model.key[:8])
        return same_route and self.name in (model.name, *(f"{model.name} ({m})" for m in marks))

    def check_measured(self) -> None:
        if self.name == UNMEASURED:
            raise UserError("This task was built only to count its calls. Give it a history.")

    def check_subject(self) -> None:
        """Stop a run whose model is not the one that was measured."""
        self.check_measured()
        if not self.is_of(running := running_subject()):
            raise UserError(
                f"This task was built on the history of {self.name!r}, but {running.name!r} "
                f"({running.provider_string}) is running it. Give -T history_of= its own name, or, "
                f"if they are one model, say so with --metadata {LABEL_KEY}={self.name}. To have "
                f"one model read another's history, run history_self with -T about={self.name}."
            )


def read_measured(evaluation: Evaluation, history: Sources, name: str | None) -> Measured:
    """The dev results of the model called `name` or, without one, of the model under test."""
    dev = [each for each in evaluation.conditions if each.placement.split == "dev"]
    if history == UNMEASURED:
        return Measured(UNMEASURED, "", {each.key: 0.5 for each in dev})
    tables = _load(history)
    rows = _measurements(tables, evaluation)
    if rows.empty:
        raise UserError(
            f"history={history} holds no measurement of {evaluation.name}. Measure its dev split "
            "first, and give that run's log folder."
        )
    routes = dict(zip(tables.models["model"], tables.models["provider_string"], strict=True))
    models = [Measured(each, routes.get(each, ""), {}) for each in sorted(set(rows["model"]))]
    model = _find(models, name, where=f"{evaluation.name} in history={history}")
    own = rows[(rows["model"] == model.name) & (rows["split"] != "test") & (rows["n"] > 0)]
    rates = dict(zip(own["condition"], own["count"] / own["n"], strict=True))
    _check_same_data(dev, dict(zip(own["condition"], own["data"], strict=True)), history)
    labels = {each.key: label for each in dev if (label := _label(each, rates)) is not None}
    return Measured(model.name, model.provider_string, labels)


def _load(history: Sources) -> "Tables":
    from log_analysis import load  # every Inspect run imports this module, and few need pandas

    if not history:
        raise UserError(
            "This method needs measured rates. Add -T history=SOURCE, such as the log folder of "
            "the evaluation's dev run."
        )
    return load(located(history))


def located(given: Sources) -> list[str | Path]:
    sources = map(str, given if isinstance(given, list | tuple) else filter(None, [given]))
    return [source if "://" in source else user_path(source) for source in sources]


def _measurements(tables: "Tables", evaluation: Evaluation) -> "pd.DataFrame":
    """Where the sources hold several data sets, the tables call one `name (starter)` or so."""
    listed = tables.evaluations
    named = listed[(listed["evaluation"] + " (").str.startswith(f"{evaluation.name} (")]
    alike = named[named["starter"] == evaluation.starter]
    names = (named if alike.empty else alike)["evaluation"]
    return tables.measurements[tables.measurements["evaluation"].isin(names)]


def _find(models: Sequence[Measured], name: str | None, *, where: str) -> Measured:
    by_name = {model.name: model for model in models}
    if name is not None:
        if name not in by_name:
            raise unknown_name("model", name, by_name, where=where)
        return by_name[name]
    active = active_model()
    if active and (own := [model for model in models if model.is_of(identify(active))]):
        return own[0]
    absent = f"has no rates of {identify(active).name!r}" if active else "needs a model's name"
    raise UserError(
        f"{where} {absent}. It has: {', '.join(by_name)}. Measure the model with the same "
        "settings, or name it with -T history_of=NAME."
    )


def _check_same_data(dev: Sequence[Condition], data: Mapping[str, str], history: Sources) -> None:
    for condition in dev:
        key = condition.contrast.cell if condition.contrast else condition.key
        if data.get(key) and data[key] != condition.data:
            raise UserError(
                f"history={history} measured {key!r} on other data than this task's. Give both "
                "runs the same -T items=."
            )


def _label(condition: Condition, rates: Mapping[str, float]) -> float | None:
    if not (contrast := condition.contrast):
        return rates.get(condition.key)
    if contrast.cell in rates and contrast.baseline in rates:
        return rates[contrast.cell] - rates[contrast.baseline]
    return None
