"""Open a Hugging Face model to train or probe, and word prompts as its providers do."""

from pathlib import Path
from typing import Any

from protocol.errors import UserError
from selfknow.finetuning._extra import needs_extra
from selfknow.solvers.local.provider import Source

with needs_extra():
    import torch

    from selfknow.solvers.local.loading import best_device, load

__all__ = ["best_device", "chat_text", "open_local", "token_ids", "uses_bfloat16"]


def uses_bfloat16(device: str) -> bool:
    """Most CPUs would only emulate it, slowly."""
    return device.startswith("cuda") and torch.cuda.is_bf16_supported()


def open_local(name: str | Path, device: str) -> tuple[Any, Any]:
    """The model and its tokenizer, from a Hub name or a folder."""
    dtype = "bfloat16" if uses_bfloat16(device) else "float32"
    model, tokenizer = load(Source(str(name), dtype=dtype, device=device))
    if not tokenizer.chat_template:
        raise UserError(f"{name} has no chat template. Use its instruction-tuned variant.")
    return model, tokenizer


def chat_text(tokenizer: Any, messages: list[dict[str, str]]) -> str:
    """A conversation as the model sees it, up to its answer if the user spoke last."""
    text = tokenizer.apply_chat_template(
        messages,
        tokenize=False,
        add_generation_prompt=messages[-1]["role"] != "assistant",
        enable_thinking=False,
    )
    return str(text)


def token_ids(tokenizer: Any, text: str) -> list[int]:
    """The chat template has put in any special tokens already."""
    return list(tokenizer.encode(text, add_special_tokens=False))
