"""The command that repeats the steps of a round until the model stops moving."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from finetuning.commands import options as o


def rounds(
    base: Annotated[str, Option(help="hf/ORG/NAME, or a model's folder.")],
    output: Annotated[Path, Option(help="Gets logs/, corpus-N/ and round-N/.")],
    most_rounds: Annotated[int, Option(min=1, help="Stop after this round at the latest.")] = 5,
    tolerance: Annotated[float, Option(min=0, help="A drift this small is convergence.")] = 0.02,
    items: o.Items = "hub",
    per_condition: o.PerCondition = None,
    property_items: o.PropertyItems = "hub",
    property_rows: o.PropertyRows = 5000,
    held_out: o.HeldOut = None,
    prompts_per_cell: o.PromptsPerCell = 2,
    rank: o.Rank = 32,
    learning_rate: o.LearningRate = 1e-4,
    epochs: o.Epochs = 2,
    batch_size: o.BatchSize = 8,
    top_layers: o.TopLayers = None,
    seed: o.Seed = 0,
    device: o.Device = None,
    label: o.Label = None,
    model_args: o.ModelArguments = None,
    max_connections: o.MaxConnections = None,
    max_tokens: o.MaxTokens = None,
    temperature: o.Temperature = None,
    format: o.Format = "table",
    figure: o.Figure = None,
) -> None:
    """Retrain the base on each round's behaviour, towards a fixed point. Run it again to resume."""
    from contextlib import redirect_stdout
    from sys import stderr

    from finetuning import training
    from finetuning.checkpoint import TrainingSettings, local_name
    from finetuning.corpus import Corpus, CorpusSettings
    from finetuning.reports import rounds_report
    from finetuning.rounds import Plan, run_rounds
    from finetuning.running import Calling, Runner, runner_for
    from stats.cli import number, show

    name, logs = local_name(base), output / "logs"
    calling = Calling(o.model_arguments(model_args), max_connections, max_tokens, temperature)
    settings = TrainingSettings(
        rank=rank,
        learning_rate=learning_rate,
        epochs=epochs,
        batch_size=batch_size,
        top_layers=top_layers,
        seed=seed,
    )
    corpus = CorpusSettings(
        held_out=held_out, prompts_per_cell=prompts_per_cell, property_rows=property_rows, seed=seed
    )
    plan = Plan(output, corpus, items, per_condition, property_items, most_rounds, tolerance)

    def train(corpus: Corpus, folder: Path) -> Runner:
        training.train(corpus, name, folder, settings, device=device)
        return runner_for(str(folder), logs, calling)

    done = []
    with redirect_stdout(stderr):  # progress, so that stdout holds the result alone
        for each in run_rounds(runner_for(f"hf/{name}", logs, calling, label), train, plan):
            done.append(each)
            typer.echo(f"Round {each.number}: drift {number(each.drift.value, 3)}", err=True)
    show(rounds_report(done), format)
    if figure:
        from figures.saving import save
        from finetuning import plots

        save(plots.rounds(done), figure)
