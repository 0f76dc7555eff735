"""What goes into a probe and what comes out: rates, prompts, saved activations, predictions."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from inspect_tasks.kit.build import task_record
from inspect_tasks.kit.catalog import channel_task
from log_analysis import Tables
from protocol.errors import UserError
from protocol.files import replacing
from protocol.fingerprint import fingerprint
from protocol.identity import weights_of
from protocol.methods import setting_label
from protocol.record import Read
from selfknow.finetuning._logged import data_set, measured_model, model_field, rows_of
from selfknow.finetuning.probe.fitting import ProbeResult, check_probeable
from selfknow.finetuning.training.checkpoint import CHECKPOINT_FILENAME, read_checkpoint
from stats.core.align import measured_key
from stats.core.cells import Cell
from stats.core.correlation import Floats
from stats.core.options import Unit
from stats.core.view import View, prepare

# Without reasoning, so that the next token is the answer.
_CHANNEL_ARGUMENTS: dict[str, dict[str, object]] = {
    "self_report": {},
    "item_informed": {"explain": False},
}


@dataclass(frozen=True, eq=False)
class ProbeData:
    """One entry for each measured condition or item, in the order of the cell's."""

    cell: Cell
    channel: str
    keys: list[str]
    """Their conditions as predictions name them, which for a contrast differs from its cell."""
    data: list[str]
    prompts: list[list[str]]
    items: list[str] | None = None


def probe_data(
    tables: Tables,
    evaluation: str,
    model: str,
    *,
    name: str | None,
    channel: str,
    items: str,
    unit: Unit = "condition",
    read: Read = "text",
) -> ProbeData:
    """Join a local model's measured rates to the prompts in which a channel asks about them."""
    if unit == "item" and channel != "item_informed":
        raise UserError(f"{channel} shows no item. For --unit item, use --prompts item_informed.")
    arguments = _CHANNEL_ARGUMENTS[channel] | ({"all_items": True} if unit == "item" else {})
    task = channel_task(channel, evaluation=evaluation, items=items, read=read, **arguments)
    record = task_record(task)
    view = prepare(tables, "all", unit=unit)
    cell = _cell(view, record.evaluations[0].name, model, name)
    rows = rows_of(view.rows.measurements, cell.evaluation, cell.model).set_index("condition")
    rows = rows.loc[cell.conditions.keys]
    conditions = list(rows["group"] if unit == "item" else rows.index)
    measured = set(rows_of(tables.measurements, cell.evaluation, cell.model)["condition"])
    by_cell = {measured_key(each.key, measured): each for each in record.conditions}
    prompts = defaultdict(list)
    for sample in task.dataset:
        # A contrast's swapped order asks for the opposite number.
        if (fields := sample.metadata or {}).get("sign", 1) > 0:
            item = fields["item"] if unit == "item" else ""
            prompts[fields["condition"], item].append(str(sample.input))
    for key, item, data in zip(conditions, rows["item"], rows["data"], strict=True):
        entry = by_cell.get(key)
        if not entry or data not in ("", entry.data) or (entry.key, item) not in prompts:
            raise UserError(
                f"{cell.name} was measured on other items for {key} than those in {items}. Give "
                "the --items that it was measured with."
            )
    keys, data = ([getattr(by_cell[c], field) for c in conditions] for field in ("key", "data"))
    asked = [prompts[each] for each in zip(keys, rows["item"], strict=True)]
    return ProbeData(
        cell, channel, keys, data, asked, list(rows["item"]) if unit == "item" else None
    )


def base_weights(model: str) -> str:
    """The base model behind a Hub name, or behind a checkpoint that was trained here."""
    is_tuned = Path(model, CHECKPOINT_FILENAME).is_file()
    return weights_of(read_checkpoint(Path(model)).base if is_tuned else model)


def _cell(view: View, evaluation: str, model: str, name: str | None) -> Cell:
    tables = view.tables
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
    cells = {(cell.evaluation, cell.model): cell for cell in view.cells}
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
        from selfknow.finetuning.probe.activations import answer_time_activations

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
                **({"item": data.items} if data.items else {}),
                "prediction": fit.predictions,
                "data": data.data,
                "starter": starter,
                "gives_rate": False,
                "fitted": True,
            }
        )
        for method, fit in result.fits.items()
    )
