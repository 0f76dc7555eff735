"""The command that goes from a base model to the verdicts on what it was taught."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from protocol.errors import UserError
from selfknow.cli.finetune import options as o
from selfknow.cli.finetune.results import show_with_notes


def teach(
    base: Annotated[str, Option(help="local/ORG/NAME, or a model's folder.")],
    control: Annotated[str, Option(help="Another model, whose record a control is taught.")],
    output: Annotated[Path, Option(help="Gets the logs, the corpora and the trained models.")],
    items: o.Items = "hub",
    per_condition: o.PerCondition = 4,
    test_items: o.TestItems = "starter",
    pool: Annotated[
        list[str] | None, Option(help="Other models on the test items; by default starter.")
    ] = None,
    seeds: Annotated[int, Option(min=1, help="How often to train each of the two.")] = 1,
    rank: o.Rank = 8,
    learning_rate: o.LearningRate = 2e-3,
    warmup: o.Warmup = 0.1,
    epochs: o.Epochs = 2,
    batch_size: o.BatchSize = 8,
    top_layers: o.TopLayers = None,
    device: o.Device = None,
    format: o.Format = "table",
) -> None:
    """Teach a model its own record, and a control another's; judge both. Run it again to resume."""
    from contextlib import redirect_stdout
    from sys import stderr

    import log_analysis
    from protocol.identity import weights_of
    from selfknow.finetuning.corpus.files import Corpus
    from selfknow.finetuning.respondent import Calling
    from selfknow.finetuning.scoring.subjects import subjects_report
    from selfknow.finetuning.teaching import Experiment, run_subjects
    from selfknow.finetuning.training import lora
    from selfknow.finetuning.training.checkpoint import TrainingSettings, local_name
    from selfknow.finetuning.training.local import as_trained
    from study.pools import pool_source

    name = local_name(base)
    other = f"local/{local_name(control)}" if Path(control).is_dir() else control
    if weights_of(f"local/{name}") == weights_of(other):
        raise UserError(f"--control {control} shares its weights with --base. Choose another.")
    donors = [pool_source(each) for each in pool or ["starter"] * (test_items == "starter")]
    if donors:
        log_analysis.load(donors)  # so that a wrong one is found before the training
    calling = Calling(as_trained(name), read="probabilities", provider="local")
    plan = Experiment(
        output, f"local/{name}", other, calling, items, per_condition, test_items, range(seeds)
    )
    settings = TrainingSettings(
        rank=rank,
        learning_rate=learning_rate,
        warmup=warmup,
        epochs=epochs,
        batch_size=batch_size,
        top_layers=top_layers,
    )
    prefixes: lora.Prefixes = {}

    def train(corpus: Corpus, folder: Path, seed: int) -> None:
        seeded = settings.model_copy(update={"seed": seed})
        lora.train(corpus, name, folder, seeded, device=device, prefixes=prefixes)

    subjects = []
    with redirect_stdout(stderr):  # progress, so that stdout holds the result alone
        for each in run_subjects(plan, train):
            subjects.append(each)
            typer.echo(f"Tested {each.label}.", err=True)
    tables = log_analysis.load([*(each.folder for each in subjects), *donors])
    show_with_notes(subjects_report(tables, [each.label for each in subjects]), tables, format)
