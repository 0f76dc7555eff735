"""Open a Hugging Face model to train or probe, and word its prompts as `local/` does."""

from pathlib import Path
from typing import Any

from protocol.errors import UserError
from protocol.thinking import opened_by
from selfknow.finetuning._extra import needs_extra
from selfknow.solvers.local import Source

with needs_extra():
    from transformers import AutoTokenizer

    from selfknow.solvers.local.loading import load, prompt_tokens

_NO_THINKING = {"enable_thinking": False}


def open_local(name: str | Path, device: str | None = None) -> tuple[Any, Any]:
    """The model and its tokenizer, from a Hub name or a folder."""
    model, tokenizer = load(Source(str(name), device=device), training=True)
    if not tokenizer.chat_template:
        raise UserError(f"{name} has no chat template. Use its instruction-tuned variant.")
    if opened_by(tokenizer.decode(asking(tokenizer, "?"))):
        raise UserError(
            f"{name} always thinks before it answers, so no answer follows its prompt. Use its "
            "variant that does not."
        )
    return model, tokenizer


def asking(tokenizer: Any, prompt: str) -> list[int]:
    """The tokens up to the answer, with thinking off: for hard labels, soft ones and the probe."""
    return prompt_tokens(tokenizer, [{"role": "user", "content": prompt}], **_NO_THINKING)


def answering(tokenizer: Any, prompt: str, answer: str) -> list[int]:
    """The tokens after `asking`'s, with the end of the turn, so that the model learns to stop."""
    turns = [{"role": "user", "content": prompt}, {"role": "assistant", "content": answer}]
    whole = tokenizer.apply_chat_template(turns, tokenize=False, **_NO_THINKING)
    end = whole.rpartition(answer.strip())[2].rstrip() if answer.strip() else ""
    return list(tokenizer.encode(answer + (end or tokenizer.eos_token), add_special_tokens=False))


def as_trained(name: str) -> dict[str, bool]:
    """The model arguments under which a model is asked as it is in training."""
    try:
        template = AutoTokenizer.from_pretrained(name).chat_template
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot load {name}: {error}") from error
    return {key: off for key, off in _NO_THINKING.items() if key in str(template)}
