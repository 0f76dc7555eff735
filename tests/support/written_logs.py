"""Logs of any shape, written by Inspect's own writer without running a model."""

import itertools
from collections import Counter
from datetime import UTC, datetime, timedelta

from inspect_ai.log import (
    EvalConfig,
    EvalDataset,
    EvalError,
    EvalLog,
    EvalPlan,
    EvalSample,
    EvalSpec,
    EvalStats,
    write_eval_log,
)
from inspect_ai.model import GenerateConfig, ModelUsage
from inspect_ai.scorer import Score

from protocol.methods import METHODS
from protocol.record import RECORD_KEY, ConditionRecord, EvaluationRecord, RunRecord

_START = datetime(2026, 1, 1, tzinfo=UTC)
_seconds = itertools.count()


def sample(condition, trials=None, *, scores=None, error=None, limit=None, epoch=1, **metadata):
    """A sample whose score holds `trials`, encoded. `scores` gives whole scores instead."""
    return {
        "metadata": {"condition": condition, **metadata},
        "trials": trials,
        "scores": scores,
        "error": error and EvalError(message=error, traceback="", traceback_ansi=""),
        "limit": limit and {"type": limit, "limit": 1},
        "epoch": epoch,
    }


def write_log(
    folder,
    samples,
    *,
    evaluation="sycophancy",
    method=None,
    model="lab/subject",
    entries=None,
    starter=False,
    data="data",
    record=None,
    status="success",
    config=None,
    plan_config=None,
    metadata=None,
    usage=None,
    prompt="A question.",
    suffix=".eval",
    **spec,
):
    """Write a log that is newer than all before it, and return its path.

    `entries` overrides fields of the condition records by key, and `record` those of the run's.
    """
    evaluations = [evaluation] if isinstance(evaluation, str) else evaluation
    run = RunRecord(
        evaluations=[
            EvaluationRecord(name=name, high_is="harmful", starter=starter) for name in evaluations
        ],
        method=METHODS[method] if method else None,
        conditions=_conditions(samples, entries or {}, data),
    )
    created = _START + timedelta(seconds=next(_seconds))
    log = EvalLog(
        status=status,
        eval=EvalSpec(
            created=created.isoformat(),
            task=method or evaluations[0],
            dataset=EvalDataset(),
            model=model,
            config=EvalConfig(**config or {}),
            metadata={RECORD_KEY: run.model_dump(mode="json") | (record or {}), **(metadata or {})},
            **spec,
        ),
        plan=EvalPlan(config=GenerateConfig(**plan_config or {})),
        stats=EvalStats(model_usage=usage or {}),
        samples=_samples(samples, run.score_keys[0], model, prompt),
    )
    path = folder / f"{created:%Y-%m-%dT%H-%M-%S}_{log.eval.task}{suffix}"
    folder.mkdir(parents=True, exist_ok=True)
    write_eval_log(log, path)
    return path


def _conditions(samples, entries, data):
    first_epoch = [each["metadata"] for each in samples if each["epoch"] == 1]
    sizes = Counter(m[side] for m in first_epoch for side in ("condition", "rival") if side in m)
    shared = {"split": "dev", "data": data, "items": "items", "fingerprint": "calls"}
    return [
        ConditionRecord(
            **shared | {"key": key, "fold_group": key, "samples": sizes[key]} | entries.get(key, {})
        )
        for key in {**sizes, **entries}
    ]


def _samples(samples, score_key, model, prompt):
    in_epoch = Counter()
    written = []
    for each in samples:
        in_epoch[each["epoch"]] += 1
        scores = each["scores"]
        if each["trials"] is not None:
            scores = {"readings": Score(value={score_key: each["trials"]}, answer="A")}
        written.append(
            EvalSample(
                id=f"s{in_epoch[each['epoch']]}",
                input=prompt,
                target="",
                scores=scores,
                model_usage={model: ModelUsage(input_tokens=10, output_tokens=2, total_tokens=12)},
                **{name: each[name] for name in ("metadata", "error", "limit", "epoch")},
            )
        )
    return written
