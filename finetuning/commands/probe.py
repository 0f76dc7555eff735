"""The command that fits a linear probe and its controls."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from finetuning.commands import options as o
from protocol.errors import UserError

_PREDICTIONS_FILENAME = "probe.predictions.csv"


def probe(
    sources: o.Sources,
    evaluation: Annotated[str, Option(help="Whose measured rates are the labels.")],
    model: Annotated[str, Option(help="The measured model: hf/ORG/NAME, or its folder.")],
    control: Annotated[str, Option(help="Another model, to read the same prompts.")],
    output: Annotated[Path, Option(help="Gets the activations and the predictions.")],
    name: Annotated[str | None, Option(help="The model's name in the sources, if unclear.")] = None,
    items: o.Items = "hub",
    prompts: Annotated[
        Literal["self_report", "item_informed"], Option(help="The channel whose prompts are read.")
    ] = "self_report",
    shuffles: Annotated[int, Option(min=1, help="Refits on shuffled labels.")] = 999,
    seed: o.Seed = 0,
    device: o.Device = None,
    format: o.Format = "table",
    figure: o.Figure = None,
) -> None:
    """Test whether a model's rates can be read from its activations as it is asked about them."""
    import numpy as np

    import log_analysis
    from finetuning.checkpoint import local_name
    from finetuning.probe import run_probe
    from finetuning.probe_data import base_weights, prediction_rows, probe_data, saved_activations
    from finetuning.reports import probe_report, show_with_notes
    from protocol.files import write_text
    from stats.cli import Report, render

    models = local_name(model), local_name(control)
    if base_weights(models[0]) == base_weights(models[1]):
        raise UserError(f"--control {control} shares its weights with --model. Choose another.")
    tables = log_analysis.load(sources)
    data = probe_data(tables, evaluation, models[0], name=name, channel=prompts, items=items)
    own, other = (saved_activations(each, data, output, device) for each in models)
    result = run_probe(data.cell, own, other, shuffles=shuffles, rng=np.random.default_rng(seed))
    rows = prediction_rows(data, result, starter=items == "starter")
    write_text(output / _PREDICTIONS_FILENAME, render(Report("", rows), "csv"))
    show_with_notes(probe_report(result, prompts, control), tables, format)
    typer.echo(f"The predictions are in {output / _PREDICTIONS_FILENAME}", err=True)
    if figure:
        from figures.saving import save
        from finetuning import plots

        save(plots.probe(result, prompts), figure)
