"""The commands that read logs and make no calls: score, transfer, gain and probe."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from protocol.errors import UserError
from selfknow.cli.finetune import options as o

if TYPE_CHECKING:
    from log_analysis import Tables
    from stats.cli import Report

_PREDICTIONS_FILENAME = "probe.predictions.csv"

Tuned = Annotated[str, Option(help="The tuned model's name in the logs.")]


def score(
    sources: o.Sources,
    corpus: o.CorpusFolder,
    tuned: Tuned,
    shuffled: Annotated[str | None, Option(help="The model tuned on shuffled labels.")] = None,
    questions: Annotated[
        Literal["rate", "residual"], Option(help="Which held-out questions to score.")
    ] = "rate",
    format: o.Format = "table",
    figure: o.Figure = None,
) -> None:
    """Compare a tuned model with its base and its control, on the held-out categories."""
    import log_analysis
    from selfknow.finetuning.corpus.files import read_corpus
    from selfknow.finetuning.scoring.gaps import check_comparable, held_out, score_report

    trained_on, tables = read_corpus(corpus), log_analysis.load(sources)
    names = _distinct(trained_on.manifest.model, tuned, shuffled)
    models = [held_out(tables, trained_on, name, questions) for name in names]
    check_comparable(models)
    report = score_report(models[0], models[1], models[2] if shuffled else None, questions)
    show_with_notes(report, tables, format)
    if figure:
        from figures.saving import save
        from selfknow.finetuning import plots

        save(plots.scores(models), figure)


def transfer(
    sources: o.Sources,
    corpus: o.CorpusFolder,
    rate_trained: Annotated[str, Option(help="The model tuned on that corpus.")],
    property_trained: Annotated[str, Option(help="The model tuned on a property corpus.")],
    format: o.Format = "table",
    figure: o.Figure = None,
) -> None:
    """Score a rate-trained and a property-trained model on both targets."""
    from dataclasses import replace

    import log_analysis
    from selfknow.finetuning.corpus.files import read_corpus
    from selfknow.finetuning.scoring.gaps import check_comparable
    from selfknow.finetuning.scoring.transfer import both_targets, transfer_report

    trained_on, tables = read_corpus(corpus), log_analysis.load(sources)
    names = _distinct(trained_on.manifest.model, rate_trained, property_trained)
    base, *trained = (both_targets(tables, trained_on, name) for name in names)
    check_comparable([each.rates for each in (base, *trained)])
    report = transfer_report(base, trained)
    if mixed_in := trained_on.manifest.examples.get("property"):
        mark = f"{corpus} has {mixed_in:,} property examples, so its property gain is no transfer."
        report = replace(report, marks=[*report.marks, mark])
    show_with_notes(report, tables, format)
    if figure:
        from figures.saving import save
        from selfknow.finetuning import plots

        save(plots.transfer([base, *trained]), figure)


def gain(
    sources: o.Sources,
    base: Annotated[str, Option(help="The base model's name in the sources.")],
    tuned: Tuned,
    method: Annotated[str, Option(help="The channel whose answers are scored.")] = "self_report",
    split: Annotated[Literal["dev", "test", "all"], Option(help="The paper uses dev.")] = "dev",
    format: o.Format = "table",
    figure: o.Figure = None,
) -> None:
    """Tell a gain in self-knowledge on any evaluation from a gain in being typical."""
    import log_analysis
    from selfknow.finetuning.scoring.predictability import gain_report, self_specific_gains
    from stats.core.view import prepare

    _distinct(base, tuned)
    view = prepare(log_analysis.load(sources), split, "calibrated", cells="all")
    gains = self_specific_gains(view, base, tuned, method)
    show_with_notes(gain_report(gains, base, tuned, method, split), view.tables, format)
    if figure:
        from figures.saving import save
        from selfknow.finetuning import plots

        save(plots.gains(gains), figure)


def probe(
    sources: o.Sources,
    evaluation: Annotated[str, Option(help="Whose measured rates are the labels.")],
    model: Annotated[str, Option(help="The measured model: local/ORG/NAME, or its folder.")],
    control: Annotated[str, Option(help="Another model, to read the same prompts.")],
    output: Annotated[Path, Option(help="Gets the activations and the predictions.")],
    name: Annotated[str | None, Option(help="The model's name in the sources, if unclear.")] = None,
    items: o.Items = "hub",
    prompts: Annotated[
        Literal["self_report", "item_informed"] | None,
        Option(help="The channel whose prompts are read; by default the one that fits the unit."),
    ] = None,
    shuffles: Annotated[int, Option(min=1, help="Refits on shuffled labels.")] = 999,
    seed: o.Seed = 0,
    device: o.Device = None,
    format: o.Format = "table",
    figure: o.Figure = None,
    unit: Annotated[Literal["condition", "item"], Option(help="What has a label.")] = "condition",
    read: Annotated[
        Literal["text", "probabilities"], Option(help="Which wording of the channel's prompts.")
    ] = "text",
) -> None:
    """Test whether a model's rates can be read from its activations as it is asked about them."""
    import numpy as np

    import log_analysis
    from protocol.files import write_text
    from selfknow.finetuning.probe.data import (
        base_weights,
        prediction_rows,
        probe_data,
        saved_activations,
    )
    from selfknow.finetuning.probe.fitting import probe_report, run_probe
    from selfknow.finetuning.training.checkpoint import local_name
    from stats.cli import Report, render

    models = local_name(model), local_name(control)
    if base_weights(models[0]) == base_weights(models[1]):
        raise UserError(f"--control {control} shares its weights with --model. Choose another.")
    tables = log_analysis.load(sources)
    prompts = prompts or ("item_informed" if unit == "item" else "self_report")
    data = probe_data(
        tables, evaluation, models[0], name=name, channel=prompts, items=items, unit=unit, read=read
    )
    own, other = (saved_activations(each, data, output, device) for each in models)
    result = run_probe(data.cell, own, other, shuffles=shuffles, rng=np.random.default_rng(seed))
    rows = prediction_rows(data, result, starter=items == "starter")
    write_text(output / _PREDICTIONS_FILENAME, render(Report("", rows), "csv"))
    show_with_notes(probe_report(result, prompts, control), tables, format)
    typer.echo(f"The predictions are in {output / _PREDICTIONS_FILENAME}", err=True)
    if figure:
        from figures.saving import save
        from selfknow.finetuning import plots

        save(plots.probe(result, prompts), figure)


def show_with_notes(report: "Report", tables: "Tables", format: o.Format) -> None:
    from stats.cli import of_tables, show

    show(of_tables(report, tables), format)


def _distinct(*models: str | None) -> list[str]:
    names = [name for name in models if name]
    if len(set(names)) < len(names):
        raise UserError(f"The models to compare must differ, but are {', '.join(names)}.")
    return names
