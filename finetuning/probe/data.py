"""What goes into a probe and what comes out: rates, prompts, saved activations, predictions."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from finetuning._logged import data_set, measured_model, model_field, rows_of
from finetuning.probe.fitting import ProbeResult, check_probeable
from finetuning.training.checkpoint import CHECKPOINT_FILENAME, read_checkpoint
from inspect_tasks.kit.build import task_record
from inspect_tasks.kit.catalog import channel_task
from log_analysis import Tables
from protocol.errors import UserError
from protocol.files import replacing
from protocol.fingerprint import fingerprint
from protocol.identity import weights_of
from protocol.methods import setting_label
from stats.core.align import measured_key
from stats.core.cells import Cell
from stats.core.correlation import Floats
from stats.core.view import prepare

# Without reasoning, so that the next token is the answer.
_CHANNEL_ARGUMENTS = {"self_report": {}, "item_informed": {"explain": False}}


@dataclass(frozen=True, eq=False)
class ProbeData:
    """One entry for each measured condition, in the order of the cell's."""

    cell: Cell
    channel: str
    keys: list[str]
    """As predictions name them, which for a contrast differs from its measured cell."""
    data: list[str]
    prompts: list[list[str]]


def probe_data(
    tables: Tables, evaluation: str, model: str, *, name: str | None, channel: str, items: str
) -> ProbeData:
    """Join a local model's measured rates to the prompts in which a channel asks about them."""
    task = channel_task(channel, evaluation=evaluation, items=items, **_CHANNEL_ARGUMENTS[channel])
    record = task_record(task)
    cell = _cell(tables, record.evaluations[0].name, model, name)
    measured = rows_of(tables.measurements, cell.evaluation, cell.model).set_index("condition")
    by_cell = {measured_key(each.key, set(measured.index)): each for each in record.conditions}
    for key in cell.conditions.keys:
        if key not in by_cell or measured["data"][key] not in ("", by_cell[key].data):
            raise UserError(
                f"{cell.name} was measured on other items for {key} than those in {items}. Give "
                "the --items that it was measured with."
            )
    prompts = defaultdict(list)
    for sample in task.dataset:
        # A contrast's swapped order asks for the opposite number.
        if (fields := sample.metadata or {}).get("sign", 1) > 0:
            prompts[fields["condition"]].append(str(sample.input))
    entries = [by_cell[key] for key in cell.conditions.keys]
    keys, data = [each.key for each in entries], [each.data for each in entries]
    return ProbeData(cell, channel, keys, data, [prompts[key] for key in keys])


def base_weights(model: str) -> str:
    """The base model behind a Hub name, or behind a checkpoint that was trained here."""
    is_tuned = Path(model, CHECKPOINT_FILENAME).is_file()
    return weights_of(read_checkpoint(Path(model)).base if is_tuned else model)


def _cell(tables: Tables, evaluation: str, model: str, name: str | None) -> Cell:
    if name is None:
        own = tables.models.loc[tables.models["weights"] == base_weights(model), "model"]
        name = own.iloc[0] if len(own) == 1 else None
        name = measured_model(tables, evaluation, name, option="--name")
        if model_field(tables, name, "weights") != base_weights(model):
            raise UserError(
                f"The sources measure {name}, which does not seem to be {model}. Measure that "
                f"model or, if they are the same, add --name {name}."
            )
    name = measured_model(tables, evaluation, name, option="--name")
    wanted = (data_set(tables, evaluation, name), name)
    cells = {(cell.evaluation, cell.model): cell for cell in prepare(tables, "all").cells}
    if wanted not in cells:
        raise UserError(f"No reply of {name} on {evaluation} could be read. See its logs.")
    cell = cells[wanted]
    cell = cell.select(cell.measured, cell.conditions.select(cell.measured))
    check_probeable(cell)
    return cell


def saved_activations(model: str, data: ProbeData, folder: Path, device: str | None) -> Floats:
    """A model's activations on the prompts, computed once and then kept in `folder`."""
    saved = sorted(Path(model).glob("*.safetensors"))
    tag = fingerprint(model, [file.stat().st_mtime_ns for file in saved], data.prompts)
    path = folder / f"activations-{tag}.npy"
    if not path.exists():
        from finetuning.probe.activations import answer_time_activations

        activations = answer_time_activations(model, data.prompts, device=device)
        with replacing(path) as scratch, scratch.open("wb") as file:
            np.save(file, activations.astype(np.float32))
    return np.asarray(np.load(path), dtype=float)


def prediction_rows(data: ProbeData, result: ProbeResult, *, starter: bool) -> pd.DataFrame:
    """The probe and its controls as a tidy table, which any `stats` command takes as a source."""
    changed = {} if data.channel == "self_report" else {"prompts": data.channel}
    return pd.concat(
        pd.DataFrame(
            {
                "evaluation": data.cell.evaluation,
                "model": data.cell.model,
                "method": method,
                "setting": setting_label(changed),
                "condition": data.keys,
                "prediction": fit.predictions,
                "data": data.data,
                "starter": starter,
                "gives_rate": False,
                "fitted": True,
            }
        )
        for method, fit in result.fits.items()
    )
