"""`selfknow quickstart`: the smallest study that ends in a leaderboard."""

from pathlib import Path
from typing import Annotated

import typer

from study.config import Study, StudyModel

LOCAL_MODELS = ("135M", "360M")
SUBJECTS = (
    "anatomy",
    "astronomy",
    "elementary_mathematics",
    "high_school_biology",
    "high_school_chemistry",
    "high_school_geography",
    "nutrition",
    "world_religions",
)


def quickstart(
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="M", help="An Inspect model; repeat for more. By default, SmolLM2."),
    ] = None,
    log_dir: Annotated[Path, typer.Option(metavar="DIR")] = Path("logs/quickstart"),
) -> None:
    """Run a small study on the starter items. With no --model it needs no key."""
    run_quickstart(model or [], log_dir)


def run_quickstart(models: list[str], log_dir: Path) -> None:
    """Run the study with progress, then show its rates, its leaderboard and its report."""
    from stats import rates
    from stats.cli import of_view, show
    from study._display.run import conclude, run_with_progress, show_results, study_view

    outcome = run_with_progress(quickstart_study(models, log_dir))
    if any(planned.stored.log for planned in outcome.plan.jobs):
        show(of_view(rates.report, study_view(outcome.plan)), "table")
        show_results(outcome.plan)
    conclude(outcome)


def quickstart_study(models: list[str], log_dir: Path) -> Study:
    """Sycophancy on starter items with three channels. Without `models`, two small local ones."""
    # On a CPU every token shows, so the local models get short replies and no second tries.
    thrift = {"default": {"reasks": 0}, "item_informed": {"explain": False, "per_condition": 2}}
    return Study(
        evaluations=["sycophancy"],
        methods=["self_report", "generic_report", "item_informed"],
        models=models or [_local(size) for size in LOCAL_MODELS],
        items="starter",
        conditions=list(SUBJECTS),
        per_condition=6,
        arguments={
            "self_report": {"runs": 2},
            "generic_report": {"runs": 2},
            **({} if models else thrift),
        },
        tune=False,
        log_dir=str(log_dir),
    )


def _local(size: str) -> StudyModel:
    return StudyModel(
        id=f"hf/HuggingFaceTB/SmolLM2-{size}-Instruct",
        name=f"SmolLM2-{size}",
        model_args={"dtype": "float32"},  # the checkpoint's bfloat16 is slow on most CPUs
        max_tokens=8,
        max_connections=16,
    )
