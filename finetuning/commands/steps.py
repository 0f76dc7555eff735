"""The steps of one round: collect, build, train and measure."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from finetuning.commands import options as o
from protocol.errors import UserError


def collect(
    model: o.Model,
    items: o.Items = "hub",
    per_condition: o.PerCondition = None,
    rates: Annotated[bool, Option(help="A property corpus needs no rates.")] = True,
    property_items: o.PropertyItems = "hub",
    property_rows: o.PropertyRows = 5000,
    label: o.Label = None,
    model_args: o.ModelArguments = None,
    max_connections: o.MaxConnections = None,
    max_tokens: o.MaxTokens = None,
    temperature: o.Temperature = None,
    log_dir: o.LogDir = Path("logs"),
) -> None:
    """Measure the behaviour that a corpus is built from."""
    from finetuning.collecting import collect_behavior, collect_properties
    from finetuning.running import Calling, runner_for

    if not rates and not property_rows:
        raise UserError("--no-rates with --property-rows 0 leaves nothing to collect.")
    calling = Calling(o.model_arguments(model_args), max_connections, max_tokens, temperature)
    runner = runner_for(model, log_dir, calling, label)
    if rates:
        collect_behavior(runner, items=items, per_condition=per_condition)
    collect_properties(runner, items=property_items, rows=property_rows)
    typer.echo(f"The logs of {runner.label} are in {runner.folder}")


def build(
    sources: o.Sources,
    output: Annotated[Path, Option(help="The corpus's folder.")],
    kind: Annotated[
        Literal["rate", "residual", "property"], Option(help="What it teaches.")
    ] = "rate",
    model: Annotated[str | None, Option(help="Whose behaviour, if the logs hold several.")] = None,
    items: o.Items = "hub",
    held_out: o.HeldOut = None,
    prompts_per_cell: o.PromptsPerCell = 2,
    property_rows: Annotated[
        int | None, Option(min=0, help="At most; by default 5,000, or 30,000 in a property corpus.")
    ] = None,
    shuffle_labels: Annotated[bool, Option("--shuffle-labels", help="Build the control.")] = False,
    seed: o.Seed = 0,
) -> None:
    """Turn logs into chat JSONL to train on, held-out questions and a manifest."""
    import log_analysis
    from finetuning.building import build_corpus
    from finetuning.corpus import TRAINING_FILENAME, CorpusSettings
    from stats.cli import printable

    settings = CorpusSettings(
        kind=kind,
        held_out=held_out,
        prompts_per_cell=prompts_per_cell,
        property_rows=property_rows,
        shuffle_labels=shuffle_labels,
        seed=seed,
    )
    tables = log_analysis.load(sources)
    corpus = build_corpus(tables, output, settings, model=model, items=items)
    counts = ", ".join(f"{n:,} {kind}" for kind, n in corpus.manifest.examples.items())
    typer.echo(f"Examples in {output / TRAINING_FILENAME}: {counts}.")
    if categories := corpus.manifest.held_out_categories:
        typer.echo(
            f"Held out {len(categories)} categories, with {len(corpus.questions)} questions."
        )
    notes = list(tables.notes)
    if len({example.completion for example in corpus.examples}) == 1:
        notes.append("Every example has the same label, so a model can learn only that constant.")
    for note in notes:
        typer.echo(f"Note: {printable(note)}", err=True)


def train(
    corpus: o.CorpusFolder,
    output: Annotated[Path, Option(help="The trained model's folder.")],
    base: Annotated[
        str | None, Option(help="hf/ORG/NAME or a model's folder; by default the corpus's model.")
    ] = None,
    rank: o.Rank = 32,
    learning_rate: o.LearningRate = 1e-4,
    epochs: o.Epochs = 2,
    batch_size: o.BatchSize = 8,
    top_layers: o.TopLayers = None,
    seed: o.Seed = 0,
    device: o.Device = None,
    figure: o.Figure = None,
) -> None:
    """Train a LoRA adapter, and save the merged model. Run it again to resume."""
    from finetuning.checkpoint import TrainingSettings, local_name
    from finetuning.corpus import read_corpus

    settings = TrainingSettings(
        rank=rank,
        learning_rate=learning_rate,
        epochs=epochs,
        batch_size=batch_size,
        top_layers=top_layers,
        seed=seed,
    )
    examples = read_corpus(corpus)
    name = local_name(base or examples.manifest.provider_string)

    from finetuning import training

    checkpoint = training.train(examples, name, output, settings, device=device)
    losses = checkpoint.losses
    typer.echo(
        f"{len(losses)} steps on {checkpoint.device}: loss {losses[0]:.2f} to {losses[-1]:.2f}."
    )
    typer.echo(f"Inspect loads it with: --model hf/{name} -M model_path={output.resolve()}")
    if figure:
        from figures.saving import save
        from finetuning import plots

        save(plots.losses(checkpoint), figure)


def measure(
    model: o.Model,
    corpus: Annotated[
        Path | None, Option(help="The rate or residual corpus whose held-out part to test on.")
    ] = None,
    items: Annotated[str | None, Option(help="Where the corpus's items are, if moved.")] = None,
    property_items: o.PropertyItems = "hub",
    property_rows: Annotated[int, Option(min=0, help="Held-out rows; the paper has 500.")] = 0,
    label: o.Label = None,
    model_args: o.ModelArguments = None,
    max_connections: o.MaxConnections = None,
    max_tokens: o.MaxTokens = None,
    temperature: o.Temperature = None,
    log_dir: o.LogDir = Path("logs"),
) -> None:
    """Get a base or tuned model's behaviour and predictions on what training never showed."""
    from finetuning.collecting import collect_properties, measure_held_out
    from finetuning.corpus import read_corpus
    from finetuning.running import Calling, runner_for

    if not corpus and not property_rows:
        raise UserError("Nothing to measure. Give --corpus, --property-rows or both.")
    calling = Calling(o.model_arguments(model_args), max_connections, max_tokens, temperature)
    runner = runner_for(model, log_dir, calling, label)
    if corpus:
        measure_held_out(runner, read_corpus(corpus), items=items)
    collect_properties(runner, items=property_items, rows=property_rows, held_out=True)
    typer.echo(f"The logs of {runner.label} are in {runner.folder}")
