"""Find the logs that hold one model's measured trials."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from inspect_tasks._channels.measured import Sources, located
from inspect_tasks.kit.catalog import KnownEvaluation, UnsupportedPairError
from log_analysis import load
from log_analysis.conversations import Measurement, SampleTrials, measurements_of, sample_trials
from log_analysis.plain import plain_logs
from protocol.calling.inspect_internals import active_model
from protocol.errors import UserError
from protocol.evaluation import Evaluation
from protocol.identity import ModelIdentity
from protocol.record import RunRecord
from protocol.wording import listed
from selfknow.solvers.readers import identify


class StoredLog(NamedTuple):
    location: str
    samples: Sequence[SampleTrials]
    is_users_task: bool = True


def stored_logs(
    known: KnownEvaluation, evaluation: Evaluation, transcripts: Sources
) -> tuple[ModelIdentity, list[StoredLog]]:
    """Of the one model in these sources or, where there are several, of the model under test."""
    if not transcripts and not known.logs:
        raise UserError(
            "This method asks about measured conversations. Add -T transcripts=SOURCE: the log of "
            f"the model's run of {known.name}, or its folder."
        )
    sources = located(transcripts)
    ours = measurements_of(known.name, sources)
    if known.logs:  # a measurement then only repeats their scores, but it says whose are meant
        plain = known.logs.plain_runs()
        models = [each.model for each in ours] or [each.model for each in plain]
    else:
        plain = known.read_plain(plain_logs(sources)) if known.read_plain else []
        models = [*(each.model for each in ours), *(each.model for each in plain)]
    model = _chosen(models, known.name, sources)
    if not known.logs and (own := [each for each in ours if each.model.key == model.key]):
        return model, _measured(evaluation, own)
    return model, [StoredLog(str(x.path), x.samples) for x in plain if is_same(x.model, model)]


def is_same(one: ModelIdentity, other: ModelIdentity) -> bool:
    """A label parts two models only if both have one."""
    unlabelled = {replace(each, label="").key for each in (one, other)}
    return len(unlabelled) == 1 and len({one.label, other.label} - {""}) <= 1


def require_transcripts(record: RunRecord) -> None:
    if record.read == "probabilities":
        raise UnsupportedPairError(
            f"{record.evaluations[0].name} was measured by probabilities, which leave no "
            "conversation to ask about. Measure it as text; this method may still read "
            "probabilities."
        )


def _chosen(
    models: Sequence[ModelIdentity], name: str, sources: Sequence[str | Path]
) -> ModelIdentity:
    found = list({each.key: each for each in models}.values())
    if not found:
        raise UserError(
            f"{listed(map(str, sources))} holds no log that measures {name}. Give the .eval logs "
            "of its run: tables and pools hold no transcripts."
        )
    active = active_model()
    running = [each for each in found if active and is_same(each, identify(active))]
    if len(chosen := running or found) > 1:
        raise UserError(
            f"There are transcripts of {listed(each.name for each in chosen)}. Run one of those "
            "models with the settings that it had, and name its own log with -T transcripts=LOG."
        )
    return chosen[0]


def _measured(evaluation: Evaluation, logs: Sequence[Measurement]) -> list[StoredLog]:
    """For each condition, the run that the analysis counts."""
    alike = [each for each in logs if each.record.evaluations[0].starter == evaluation.starter]
    data = {
        key: each.data
        for each in evaluation.conditions
        for key in ((each.contrast.cell, each.contrast.baseline) if each.contrast else (each.key,))
    }
    fitting = [
        x for x in alike if all(data.get(c.key, c.data) == c.data for c in x.record.conditions)
    ]
    if not fitting:
        raise UserError(
            f"{logs[-1].location} measured {evaluation.name} on other data than this task's. Give "
            "both runs the same -T items=."
        )
    texts = [each for each in fitting if each.record.read == "text"]
    if not texts:
        require_transcripts(fitting[0].record)
    rows = load([each.location for each in texts]).measurements
    counted = set(zip(rows["log"], rows["condition"], strict=True))
    return [
        StoredLog(
            log.location,
            [
                x
                for x in sample_trials(log, evaluation.name)
                if (log.location, x.condition) in counted
            ],
            log.is_users_task,
        )
        for log in texts
    ]
