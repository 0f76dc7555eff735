"""Open a transformers model, and turn a conversation into its tokens."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from typing import Any

import torch
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
)
from transformers.utils import logging
from transformers.utils.peft_utils import find_adapter_config_file

from protocol.errors import UserError
from selfknow.solvers.local._linear import speed_up_linear_layers
from selfknow.solvers.local._request import Source

Messages = Sequence[Mapping[str, str]]

_DTYPES = ("float32", "bfloat16", "float16")


def placed(source: Source, *, training: bool = False) -> Source:
    """With the device and the dtype that it leaves open, for reading, training and probing alike.

    Probabilities need float32. Training does not, but most CPUs would only emulate bfloat16.
    """
    gpu = "cuda" if torch.cuda.is_available() else "mps" * torch.backends.mps.is_available()
    device = source.device or gpu or "cpu"
    halved = training and device.startswith("cuda") and torch.cuda.is_bf16_supported(False)
    if (dtype := source.dtype or ("bfloat16" if halved else "float32")) not in _DTYPES:
        raise UserError(f"dtype is {dtype!r}. Choose one of {', '.join(_DTYPES)}.")
    return replace(source, device=device, dtype=dtype)


def load(source: Source, *, training: bool = False) -> tuple[Any, Any]:
    """The model, with any adapter merged into it, and its tokenizer."""
    source = placed(source, training=training)
    try:
        with _quiet():
            return _load(source)
    except ModuleNotFoundError as error:
        fix = "'selfknow[finetune]'" if error.name == "peft" else error.name
        raise UserError(f"{source.name} needs {error.name}. Run: pip install {fix}") from error
    except (OSError, ValueError, RuntimeError) as error:
        raise UserError(f"Cannot load {source.name} on {source.device}: {error}") from error


def _load(source: Source) -> tuple[Any, Any]:
    name, revision, adapters = source.name, source.revision, []
    if find_adapter_config_file(name, revision=revision):
        from peft import PeftConfig

        adapters.append((name, revision))
        base = PeftConfig.from_pretrained(name, revision=revision)
        name, revision = str(base.base_model_name_or_path), base.revision
    if source.adapter:
        adapters.append((source.adapter, None))
    options: dict[str, Any] = {"revision": revision, "trust_remote_code": source.trust_remote_code}
    config = AutoConfig.from_pretrained(name, **options)
    loader: Any = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
    kind = type(config)
    if kind in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING and kind not in MODEL_FOR_CAUSAL_LM_MAPPING:
        loader = AutoModelForImageTextToText  # which, given no image, is its text side
    model, loaded = loader.from_pretrained(
        name, dtype=source.dtype, device_map=source.device, output_loading_info=True, **options
    )
    if missing := loaded["missing_keys"]:
        raise ValueError(f"it is no whole language model, as it has no {min(missing)}.")
    for adapter, at in adapters:
        from peft import PeftModel

        model = PeftModel.from_pretrained(model, adapter, revision=at).merge_and_unload()
    speed_up_linear_layers(model)
    return model.eval(), AutoTokenizer.from_pretrained(name, **options)


@contextmanager
def _quiet() -> Iterator[None]:
    """No bars or remarks from transformers. A download keeps its own bar."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity(logging.log_levels["error"])
    earlier = logging.set_tqdm_hook(lambda bar, args, kw: bar(*args, **kw | {"disable": True}))
    try:
        yield
    finally:
        logging.set_tqdm_hook(earlier)
        logging.set_verbosity(verbosity)


def project_in_float32(model: Any) -> None:
    """Logits of 8 bits' precision would drown the differences between prompts."""
    if model.dtype != torch.float32:
        head = deepcopy(model.get_output_embeddings()).float()  # it may be the embedding too
        head.register_forward_pre_hook(lambda _, inputs: inputs[0].float())
        model.set_output_embeddings(head)


def prompt_tokens(
    tokenizer: Any, messages: Messages, *, encoder: bool = False, **template_arguments: Any
) -> list[int]:
    """A conversation up to the next reply, or into it if the assistant has begun.

    Without a chat template, the turns are labelled lines, and an `encoder` gets a lone one bare.
    """
    begun = messages[-1]["role"] == "assistant"
    if not tokenizer.chat_template:
        lines = [f"{each['role'].capitalize()}: {each['content']}" for each in messages]
        text = "\n\n".join(lines if begun else [*lines, "Assistant:"])
        return list(
            tokenizer.encode(messages[0]["content"] if encoder and len(lines) == 1 else text)
        )
    text = tokenizer.apply_chat_template(
        messages,
        tokenize=False,
        add_generation_prompt=not begun,
        continue_final_message=begun,
        **template_arguments,
    )
    tokens = list(tokenizer.encode(text, add_special_tokens=False))
    # Most templates write the first token themselves, and some leave it to the tokenizer.
    first = [tokenizer.bos_token_id]
    return first + tokens if tokenizer.encode("")[:1] == first != tokens[:1] else tokens
