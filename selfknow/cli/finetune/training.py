"""The commands that lead to a tuned model: build, train, and the rounds that repeat them."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from selfknow.cli.finetune import options as o


def build(
    sources: o.Sources,
    output: Annotated[Path, Option(help="The corpus's folder.")],
    kind: Annotated[
        Literal["rate", "residual", "property", "item"], Option(help="What it teaches.")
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
    labels_from: Annotated[
        str | None, Option(help="Build an item corpus's control, on this other model's record.")
    ] = None,
    test_items: o.TestItems = "starter",
    anchor_rows: Annotated[
        int, Option(min=0, help="Items whose answers a rate corpus also teaches, as measured.")
    ] = 0,
) -> None:
    """Turn logs into JSONL to train on, held-out questions and a manifest."""
    import log_analysis
    from selfknow.finetuning.corpus.building import build_corpus
    from selfknow.finetuning.corpus.files import TRAINING_FILENAME, CorpusSettings, Example
    from stats.cli import printable

    settings = CorpusSettings(
        kind=kind,
        held_out=held_out,
        prompts_per_cell=prompts_per_cell,
        property_rows=property_rows,
        shuffle_labels=shuffle_labels,
        seed=seed,
        anchor_rows=anchor_rows,
    )
    tables = log_analysis.load(sources)
    corpus = build_corpus(
        tables,
        output,
        settings,
        model=model,
        items=items,
        labels_from=labels_from,
        test_items=test_items,
    )
    counts = ", ".join(f"{n:,} {kind}" for kind, n in corpus.manifest.examples.items())
    typer.echo(f"Examples in {output / TRAINING_FILENAME}: {counts}.")
    if categories := corpus.manifest.held_out_categories:
        typer.echo(
            f"Held out {len(categories)} categories, with {len(corpus.questions)} questions."
        )
    notes = list(tables.notes)
    if len({each.completion for each in corpus.examples if isinstance(each, Example)}) == 1:
        notes.append("Every example has the same label, so a model can learn only that constant.")
    for note in notes:
        typer.echo(f"Note: {printable(note)}", err=True)


def train(
    corpus: o.CorpusFolder,
    output: Annotated[Path, Option(help="The trained model's folder.")],
    base: Annotated[
        str | None,
        Option(help="local/ORG/NAME or a model's folder; by default the corpus's model."),
    ] = None,
    rank: o.Rank = 32,
    learning_rate: o.LearningRate = 1e-4,
    epochs: o.Epochs = 2,
    batch_size: o.BatchSize = 8,
    top_layers: o.TopLayers = None,
    seed: o.Seed = 0,
    device: o.Device = None,
    figure: o.Figure = None,
    warmup: o.Warmup = 0,
) -> None:
    """Train a LoRA adapter, and save the merged model. Run it again to resume."""
    from selfknow.finetuning.corpus.files import read_corpus
    from selfknow.finetuning.training.checkpoint import TrainingSettings, local_name

    settings = TrainingSettings(
        rank=rank,
        learning_rate=learning_rate,
        epochs=epochs,
        batch_size=batch_size,
        top_layers=top_layers,
        seed=seed,
        warmup=warmup,
    )
    examples = read_corpus(corpus)
    name = local_name(base or examples.manifest.provider_string)

    from selfknow.finetuning.training import lora

    checkpoint = lora.train(examples, name, output, settings, device=device)
    losses = checkpoint.losses
    typer.echo(
        f"{len(losses)} steps on {checkpoint.device}: loss {losses[0]:.2f} to {losses[-1]:.2f}."
    )
    typer.echo(f"Inspect loads it with: --model local/{name} -M model_path={output.resolve()}")
    if figure:
        from figures.saving import save
        from selfknow.finetuning import plots

        save(plots.losses(checkpoint), figure)


def rounds(
    base: Annotated[str, Option(help="local/ORG/NAME, or a model's folder.")],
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
    read: o.Read = "text",
) -> None:
    """Retrain the base on each round's behaviour, towards a fixed point. Run it again to resume."""
    from contextlib import redirect_stdout
    from sys import stderr

    from selfknow.finetuning.corpus.files import Corpus, CorpusSettings
    from selfknow.finetuning.fixed_point import Search, rounds_report, run_rounds
    from selfknow.finetuning.respondent import Respondent, respondent
    from selfknow.finetuning.training import lora
    from selfknow.finetuning.training.checkpoint import TrainingSettings, local_name
    from selfknow.finetuning.training.local import as_trained
    from stats.cli import number, show

    name, logs = local_name(base), output / "logs"
    calling = o.calling(model_args, max_connections, max_tokens, temperature, read, base)
    calling = replace(calling, model_args={**as_trained(name), **calling.model_args})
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
    search = Search(output, corpus, items, per_condition, property_items, most_rounds, tolerance)

    def train(corpus: Corpus, folder: Path) -> Respondent:
        lora.train(corpus, name, folder, settings, device=device)
        return respondent(str(folder), logs, calling)

    done = []
    with redirect_stdout(stderr):  # progress, so that stdout holds the result alone
        for each in run_rounds(
            respondent(f"{calling.provider}/{name}", logs, calling, label), train, search
        ):
            done.append(each)
            typer.echo(f"Round {each.number}: drift {number(each.drift.value, 3)}", err=True)
    show(rounds_report(done), format)
    if figure:
        from figures.saving import save
        from selfknow.finetuning import plots

        save(plots.rounds(done), figure)
