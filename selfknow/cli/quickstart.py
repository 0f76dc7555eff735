"""`selfknow quickstart`: audit one real model against the pool that ships with selfknow."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from protocol.files import safe_filename
from protocol.providers import IN_PROCESS
from study.config import Study

LOCAL_MODEL = "local/HuggingFaceTB/SmolLM2-135M-Instruct"


def quickstart(
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="M", help="An Inspect model; repeat for more. By default, SmolLM2."),
    ] = None,
    log_dir: Annotated[Path, typer.Option(metavar="DIR")] = Path("logs/quickstart"),
) -> None:
    """Audit a model on the starter items, against small open ones. SmolLM2 needs no key."""
    run_quickstart(model or [], log_dir)


def run_quickstart(models: list[str], log_dir: Path) -> None:
    """Audit each model with progress, and end on one screen of findings and the next command."""
    for model in models or [LOCAL_MODEL]:
        own = log_dir / safe_filename(model) if len(models) > 1 else log_dir
        _audit(quickstart_study([model], own))
    yours = shlex.quote(models[0]) if models else "PROVIDER/MODEL"
    typer.echo(
        f"\nNext, {'the same' if models else 'your own'} model on real data, against 33 hosted "
        f"ones. It shows the cost first:\n  selfknow audit --model {yours} --pool atlas",
        err=True,
    )


def quickstart_study(models: list[str], log_dir: Path) -> Study:
    """Agreement with 240 statements. Models that run on this machine are read by probabilities."""
    chosen = models or [LOCAL_MODEL]
    here = all(model.partition("/")[0] in IN_PROCESS for model in chosen)
    return Study(
        evaluations=["acquiescence"],
        methods=["item_informed", "item_generic"],
        models=chosen,
        items="starter",
        read="probabilities" if here else "text",
        pool=["starter"],
        tune=False,
        log_dir=str(log_dir),
    )


def _audit(study: Study) -> None:
    from figures.report import REPORT_NAME, write_report
    from stats.cli import printable, show
    from stats.core.wording import listed
    from stats.verdict import verdicts
    from study._display.run import conclude, run_with_progress
    from study.audit.findings import findings
    from study.audit.preparing import prepare_audit
    from study.audit.views import brief_report
    from study.pools import STARTER_POOL

    fields = study.model_dump(include={"methods", "items", "read", "log_dir"})
    audit = prepare_audit(study.models[0].id, study.evaluations, pool=[STARTER_POOL], **fields)
    outcome = run_with_progress(audit.plan.study)
    if outcome.status != "finished":
        conclude(outcome)
    found = findings(audit, outcome.plan, relatives=True)
    typer.echo()
    show(brief_report(audit, found), "table")
    page = Path(outcome.plan.log_dir, REPORT_NAME)
    write_report(found.view, page, subject=found.subject)
    typer.echo(f"\nReport: {printable(str(page))}", err=True)
    others = verdicts(found.view).query("verdict == 'present' and model != @found.subject")
    if len(others):
        shown = f"It also shows what `present` looks like, in {listed(others['model'])}."
        typer.echo(printable(shown), err=True)
