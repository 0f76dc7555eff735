"""Train a LoRA adapter on a corpus, and merge it into a model that local/ and hf/ load."""

import re
import shutil
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from protocol.errors import UserError
from selfknow.finetuning._extra import needs_extra
from selfknow.finetuning._stored import write_stored
from selfknow.finetuning.corpus.files import Corpus, Example, SoftExample
from selfknow.finetuning.training.checkpoint import (
    CHECKPOINT_FILENAME,
    STEPS_FOLDER,
    Checkpoint,
    TrainingSettings,
    claim_folder,
)
from selfknow.finetuning.training.local import answering, asking, open_local
from selfknow.finetuning.training.steps import StepLoss, Tokens, Weighted

with needs_extra():
    import torch
    from peft import LoraConfig, get_peft_model
    from transformers import ProgressCallback, Trainer, TrainingArguments, set_seed

    from selfknow.solvers.local.prefixes import Tree

ADAPTER_FOLDER = "adapter"
_SAVES_PER_RUN = 10

Prefixes = dict[object, Tree]


class _Trainer(Trainer):
    """Its collator gives the step's loss as a function, which it does not try to move."""

    def compute_loss(self, model: Any, inputs: Any, *_: Any, **__: Any) -> Any:
        with self.accelerator.autocast():
            return inputs["loss"]()


class _LossBar(ProgressCallback):
    """Shows the loss on the progress bar, in place of a line for each step."""

    def on_log(self, *_: Any, logs: Any = None, **__: Any) -> None:
        bar: Any = self.training_bar
        if bar is not None and "loss" in logs:
            bar.set_postfix(loss=logs["loss"], refresh=False)


def train(
    corpus: Corpus,
    base: str,
    folder: Path,
    settings: TrainingSettings,
    *,
    device: str | None = None,
    prefixes: Prefixes | None = None,
) -> Checkpoint:
    """Train, or go on from the last saved step. A finished checkpoint is returned as it is.

    Args:
        corpus: What to learn.
        base: A Hub name or a model's folder.
        folder: Gets the merged model, the adapter alone in `adapter/`, and `training.json`.
        settings: The hyperparameters.
        device: By default a GPU if there is one.
        prefixes: An empty dict to give to several runs, which then share their frozen layers' work.
    """
    plan = Checkpoint(base=base, corpus=corpus.manifest.fingerprint, settings=settings)
    if finished := claim_folder(folder, plan):
        return finished
    model, tokenizer = open_local(base, device)
    device = model.device.type
    set_seed(settings.seed)
    adapted, frozen = _adapted(model, base, settings)
    write_stored(folder / STEPS_FOLDER / CHECKPOINT_FILENAME, plan)
    examples: Any = [weighted(tokenizer, example) for example in corpus.examples]
    shared = {} if prefixes is None else prefixes
    loss = StepLoss(model, frozen, shared.setdefault((base, len(frozen), device), Tree()))
    trainer = _Trainer(
        model=adapted,
        args=_arguments(folder / STEPS_FOLDER, settings, model),
        train_dataset=examples,
        data_collator=lambda batch: {"loss": partial(loss, list(chain(*batch)))},
    )
    trainer.remove_callback(ProgressCallback)
    trainer.add_callback(_LossBar)
    trainer.train(resume_from_checkpoint=_last_step(folder / STEPS_FOLDER))
    adapted.save_pretrained(folder / ADAPTER_FOLDER)
    adapted.merge_and_unload().save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    losses = tuple(entry["loss"] for entry in trainer.state.log_history if "loss" in entry)
    finished = plan.model_copy(update={"device": device, "losses": losses})
    write_stored(folder / CHECKPOINT_FILENAME, finished)
    shutil.rmtree(folder / STEPS_FOLDER)
    return finished


def weighted(tokenizer: Any, example: Example | SoftExample) -> list[Weighted]:
    """A hard label's one completion, or the first token of each answer of a soft one."""
    if isinstance(example, Example):
        completion = answering(tokenizer, example.prompt, example.completion)
        return [(Tokens(asking(tokenizer, example.prompt), completion), 1.0)]
    return [
        (Tokens(asked, tokenizer.encode(answer, add_special_tokens=False)[:1]), chance)
        for prompt, chances in example.chances.items()
        for asked in [asking(tokenizer, prompt)]
        for answer, chance in chances.items()
    ]


def _adapted(model: Any, name: str, settings: TrainingSettings) -> tuple[Any, list[Any]]:
    """The model with its adapter, and the layers below those that are trained."""
    count = model.config.get_text_config().num_hidden_layers
    if (top := settings.top_layers or count) > count:
        raise UserError(f"--top-layers is {top}, but the model has {count}.")
    stacks = (x for x in model.get_decoder().modules() if isinstance(x, torch.nn.ModuleList))
    layers = list(next((each for each in stacks if len(each) == count), []))
    chosen = "|".join(re.escape(path) for path, x in model.named_modules() if x in layers[-top:])
    config = LoraConfig(
        task_type="CAUSAL_LM",
        r=settings.rank,
        lora_alpha=settings.rank,
        target_modules="all-linear",
        exclude_modules=rf"(?!({chosen})\.).*",
    )
    try:
        adapted = get_peft_model(model, config)
        adapted(torch.tensor([[1, 2]], device=model.device))
    except Exception as error:  # any architecture may reject an adapter, each in its own way
        raise UserError(
            f"{name} cannot be trained here: LoRA does not fit its architecture, "
            f"{model.config.model_type}. Choose another model. The cause: {error}"
        ) from error
    # In a mixture of experts, peft adapts every layer, whatever it is told to leave out.
    return adapted, [layer.requires_grad_(False) for layer in layers[:-top]]


def _arguments(folder: Path, settings: TrainingSettings, model: Any) -> TrainingArguments:
    return TrainingArguments(
        output_dir=str(folder),
        learning_rate=settings.learning_rate,
        num_train_epochs=settings.epochs,
        per_device_train_batch_size=settings.batch_size,
        warmup_steps=settings.warmup,
        seed=settings.seed,
        use_cpu=model.device.type == "cpu",
        bf16=model.dtype == torch.bfloat16,
        dataloader_pin_memory=False,
        remove_unused_columns=False,
        disable_tqdm=False,
        logging_steps=1,
        save_steps=1 / _SAVES_PER_RUN,
        save_total_limit=2,
        report_to="none",
    )


def _last_step(folder: Path) -> str | None:
    """The trainer writes its state last, so a step that has one was saved whole."""
    saved = [state.parent for state in folder.glob("checkpoint-*/trainer_state.json")]
    return str(max(saved, key=lambda step: int(step.name.partition("-")[2]))) if saved else None
