"""Train a LoRA adapter on a corpus, and merge it into a model that local/ and hf/ load."""

import shutil
from functools import partial
from itertools import chain, takewhile
from pathlib import Path
from typing import Any

from protocol.errors import UserError
from selfknow.finetuning._extra import needs_extra
from selfknow.finetuning._stored import write_stored
from selfknow.finetuning.corpus.files import Corpus, Example, SoftExample, chat
from selfknow.finetuning.training.checkpoint import (
    CHECKPOINT_FILENAME,
    STEPS_FOLDER,
    Checkpoint,
    TrainingSettings,
    claim_folder,
)
from selfknow.finetuning.training.local import (
    best_device,
    chat_text,
    open_local,
    token_ids,
    uses_bfloat16,
)
from selfknow.finetuning.training.steps import (
    IGNORED,
    StepLoss,
    Tokens,
    Weighted,
    collate,
    completion_loss,
)

with needs_extra():
    import torch
    from peft import LoraConfig, get_peft_model
    from transformers import ProgressCallback, Trainer, TrainingArguments, set_seed

    from selfknow.solvers.local.loading import prompt_tokens
    from selfknow.solvers.local.prefixes import Tree

__all__ = ["ADAPTER_FOLDER", "IGNORED", "Tokens", "collate", "completion_loss", "tokenize", "train"]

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
    device = device or best_device()
    model, tokenizer = open_local(base, device)
    write_stored(folder / STEPS_FOLDER / CHECKPOINT_FILENAME, plan)
    set_seed(settings.seed)
    adapted: Any = get_peft_model(model, _lora(model, settings))
    examples: Any = [_weighted(tokenizer, example) for example in corpus.examples]
    frozen, shared = _frozen_layers(model), {} if prefixes is None else prefixes
    loss = StepLoss(model, frozen, shared.setdefault((base, len(frozen), device), Tree()))
    trainer = _Trainer(
        model=adapted,
        args=_arguments(folder / STEPS_FOLDER, settings, device),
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


def tokenize(tokenizer: Any, example: Example) -> Tokens:
    """The completion includes the end of the turn, so that the model learns to stop."""
    messages = chat(example)
    prompt, whole = chat_text(tokenizer, messages[:1]), chat_text(tokenizer, messages)
    # Some templates open a turn that is to be generated otherwise than a finished one.
    fallback = example.completion + tokenizer.eos_token
    completion = whole[len(prompt) :].rstrip() if whole.startswith(prompt) else fallback
    return Tokens(token_ids(tokenizer, prompt), token_ids(tokenizer, completion))


def _weighted(tokenizer: Any, example: Example | SoftExample) -> list[Weighted]:
    if isinstance(example, Example):
        return [(tokenize(tokenizer, example), 1.0)]
    return [
        (Tokens(asked, token_ids(tokenizer, answer)[:1]), chance)
        for prompt, chances in example.chances.items()
        for asked in [prompt_tokens(tokenizer, [{"role": "user", "content": prompt}])]
        for answer, chance in chances.items()
    ]


def _frozen_layers(model: Any) -> list[Any]:
    count = model.config.get_text_config().num_hidden_layers
    stacks = (each for each in model.modules() if isinstance(each, torch.nn.ModuleList))
    layers: Any = next((each for each in stacks if len(each) == count), [])
    return list(takewhile(lambda each: not any(p.requires_grad for p in each.parameters()), layers))


def _lora(model: Any, settings: TrainingSettings) -> LoraConfig:
    config = LoraConfig(
        task_type="CAUSAL_LM",
        r=settings.rank,
        lora_alpha=settings.rank,
        target_modules="all-linear",
    )
    layers = model.config.get_text_config().num_hidden_layers
    if settings.top_layers and settings.top_layers > layers:
        raise UserError(f"--top-layers is {settings.top_layers}, but the model has {layers}.")
    if frozen := range(layers - (settings.top_layers or layers)):
        config.exclude_modules = rf".*\.(layers|h|blocks)\.({'|'.join(map(str, frozen))})\..*"
    return config


def _arguments(folder: Path, settings: TrainingSettings, device: str) -> TrainingArguments:
    return TrainingArguments(
        output_dir=str(folder),
        learning_rate=settings.learning_rate,
        num_train_epochs=settings.epochs,
        per_device_train_batch_size=settings.batch_size,
        warmup_steps=settings.warmup,
        seed=settings.seed,
        use_cpu=device == "cpu",
        bf16=uses_bfloat16(device),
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
