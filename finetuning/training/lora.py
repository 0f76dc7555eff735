"""Train a LoRA adapter on a corpus, and merge it into a model that Inspect's hf/ provider loads."""

import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from finetuning._extra import needs_extra
from finetuning._stored import write_stored
from finetuning.corpus.files import Corpus, Example, chat
from finetuning.training.checkpoint import (
    CHECKPOINT_FILENAME,
    STEPS_FOLDER,
    Checkpoint,
    TrainingSettings,
    claim_folder,
)
from finetuning.training.local import best_device, chat_text, open_local, token_ids, uses_bfloat16
from protocol.errors import UserError

with needs_extra():
    import torch
    from peft import LoraConfig, get_peft_model
    from transformers import ProgressCallback, Trainer, TrainingArguments, set_seed

ADAPTER_FOLDER = "adapter"
IGNORED = -100
_SAVES_PER_RUN = 10


class Tokens(NamedTuple):
    prompt: list[int]
    completion: list[int]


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
) -> Checkpoint:
    """Train, or go on from the last saved step. A finished checkpoint is returned as it is.

    Args:
        corpus: What to learn.
        base: A Hub name or a model's folder.
        folder: Gets the merged model, the adapter alone in `adapter/`, and `training.json`.
        settings: The hyperparameters.
        device: By default a GPU if there is one.
    """
    plan = Checkpoint(base=base, corpus=corpus.manifest.fingerprint, settings=settings)
    if finished := claim_folder(folder, plan):
        return finished
    device = device or best_device()
    model, tokenizer = open_local(base, device)
    write_stored(folder / STEPS_FOLDER / CHECKPOINT_FILENAME, plan)
    set_seed(settings.seed)
    adapted: Any = get_peft_model(model, _lora(model, settings))
    examples: Any = [tokenize(tokenizer, example) for example in corpus.examples]
    trainer = Trainer(
        model=adapted,
        args=_arguments(folder / STEPS_FOLDER, settings, device),
        train_dataset=examples,
        data_collator=partial(collate, padding=tokenizer.eos_token_id),
        compute_loss_func=completion_loss,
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


def collate(batch: Sequence[Tokens], *, padding: int) -> dict[str, Any]:
    """Pad on the left, so that only the last few positions need logits over the vocabulary."""
    inputs = [each.prompt + each.completion[:-1] for each in batch]
    mask = _padded([[1] * len(ids) for ids in inputs], 0)
    labels = _padded([each.completion for each in batch], IGNORED)
    return {
        "input_ids": _padded(inputs, padding),
        "attention_mask": mask,
        "position_ids": (mask.cumsum(dim=1) - 1).clamp(min=0),
        "labels": labels,
        "logits_to_keep": labels.shape[1],
    }


def completion_loss(outputs: Any, labels: torch.Tensor, **_: Any) -> torch.Tensor:
    """The mean cross-entropy of the completions' tokens. `labels` line up with the last logits."""
    logits = outputs.logits[:, -labels.shape[1] :].float()
    return torch.nn.functional.cross_entropy(logits.transpose(1, 2), labels, ignore_index=IGNORED)


def _padded(rows: Sequence[list[int]], padding: int) -> torch.Tensor:
    width = max(map(len, rows))
    return torch.tensor([[padding] * (width - len(row)) + row for row in rows])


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
