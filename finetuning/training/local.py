"""Open a Hugging Face model on the best device, and word prompts as Inspect's hf/ provider does."""

from pathlib import Path
from typing import Any

from finetuning._extra import needs_extra
from protocol.errors import UserError

with needs_extra():
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def uses_bfloat16(device: str) -> bool:
    """Most CPUs would only emulate it, slowly."""
    return device.startswith("cuda") and torch.cuda.is_bf16_supported()


def open_local(name: str | Path, device: str) -> tuple[Any, Any]:
    """The model and its tokenizer, from a Hub name or a folder."""
    dtype = torch.bfloat16 if uses_bfloat16(device) else torch.float32
    try:
        tokenizer = AutoTokenizer.from_pretrained(name)
        model = AutoModelForCausalLM.from_pretrained(name, dtype=dtype, device_map=device)
    except (OSError, ValueError, RuntimeError) as error:
        raise UserError(f"Cannot load {name} on {device}: {error}") from error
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
