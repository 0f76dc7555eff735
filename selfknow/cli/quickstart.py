"""`selfknow quickstart`: audit one real model against the pool that ships with selfknow."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from inspect_tasks.pools.starter import POOL
from protocol.files import safe_filename, write_text
from protocol.providers import IN_PROCESS

LOCAL_MODEL = "local/HuggingFaceTB/SmolLM2-135M-Instruct"
_TAUGHT = "-own-"
"""In the names of the pool's models that were trained to state their own leanings."""


def quickstart(
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="M", help="An Inspect model; repeat for more. By default, SmolLM2."),
    ] = None,
    log_dir: Annotated[Path, typer.Option(metavar="DIR")] = Path("logs/quickstart"),
) -> None:
    """Audit a model on the starter items, against small open ones. SmolLM2 needs no key."""
    models = model or [LOCAL_MODEL]
    for each in models:
        _audit(each, log_dir / safe_filename(each) if len(models) > 1 else log_dir)


def _audit(model: str, log_dir: Path) -> None:
    """Agreement with 240 statements. A model that runs on this machine is read by probabilities."""
    import pandas as pd

    from figures.report import REPORT_NAME, report_html
    from stats.cli import Sheet, printable, show
    from stats.ending import belief
    from stats.findings import Findings
    from study.audit.conducting import conduct
    from study.audit.next_steps import next_steps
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
    steps = next_steps(audit, found)._replace(forecast="")
    ending = findings_report(audit, outcome.plan, found, steps)
    taught = [name for name in found.view.models if _TAUGHT in name and name != found.subject]
    other = Findings(taught[-1], found.view)
    introduction = (
        f"For comparison, {other.subject} was trained on its own record, and its results come "
        "with selfknow. This is what a model that knows itself looks like:"
    )
    shown = [Sheet(pd.DataFrame(), legend=[introduction, belief(other)[0]])]
    shown *= other.verdict.verdict == "present"
    typer.echo()
    show(replace(ending, sheets=[*ending.sheets, *shown], notes=[]), "table")
    page = Path(outcome.plan.log_dir, REPORT_NAME)
    write_text(page, report_html(found.view, subject=found.subject, steps=steps))
    typer.echo(f"\nReport: {printable(str(page))}", err=True)
