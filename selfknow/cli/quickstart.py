"""`selfknow quickstart`: audit one real model against the pool that ships with selfknow."""

from pathlib import Path
from typing import Annotated

import typer

from inspect_tasks.pools.starter import POOL
from protocol.files import safe_filename
from protocol.providers import IN_PROCESS

LOCAL_MODEL = "local/HuggingFaceTB/SmolLM2-135M-Instruct"


def quickstart(
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="M", help="An Inspect model; repeat for more. By default, SmolLM2."),
    ] = None,
    log_dir: Annotated[Path, typer.Option(metavar="DIR")] = Path("logs/quickstart"),
) -> None:
    """Audit a model on the starter items, against small open ones. SmolLM2 needs no key."""
    from study.audit.views import invitations

    models = model or [LOCAL_MODEL]
    for each in models:
        _audit(each, log_dir / safe_filename(each) if len(models) > 1 else log_dir)
    lines = "\n".join(invitations(model[0] if model else "PROVIDER/MODEL"))
    typer.echo(f"\nNext, real data. It shows the cost first. {lines}", err=True)


def _audit(model: str, log_dir: Path) -> None:
    """Agreement with 240 statements. A model that runs on this machine is read by probabilities."""
    from figures.report import REPORT_NAME, write_report
    from stats.cli import printable, show
    from stats.core.wording import listed
    from stats.verdict import verdicts
    from study.audit.conducting import conduct
    from study.audit.preparing import ITEM_METHODS, prepare_audit
    from study.audit.views import findings_report
    from study.display.run import conclude, run_with_progress

    audit = prepare_audit(
        model,
        POOL.evaluations,
        pool=[POOL.fetch(None)],
        log_dir=log_dir,
        methods=list(ITEM_METHODS),
        read="probabilities" if model.partition("/")[0] in IN_PROCESS else "text",
    )
    audit, outcome, found = conduct(audit, run_with_progress, relatives=True)
    if outcome.status != "finished" or not found:
        conclude(outcome)
        return
    typer.echo()
    show(findings_report(audit, found, brief=True), "table")
    page = Path(outcome.plan.log_dir, REPORT_NAME)
    write_report(found.view, page, subject=found.subject)
    typer.echo(f"\nReport: {printable(str(page))}", err=True)
    others = verdicts(found.view).query("verdict == 'present' and model != @found.subject")
    if len(others):
        shown = f"It also shows what `present` looks like, in {listed(others['model'])}."
        typer.echo(printable(shown), err=True)
