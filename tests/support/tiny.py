"""Tiny random models of today's open architectures, with a tokenizer that needs no download."""

SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "initializer_range": 0.3}
HEADS = SMALL | {"intermediate_size": 32, "num_attention_heads": 4, "num_key_value_heads": 2}
TEXT = HEADS | {"head_dim": 8}
ROPE = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 1, 1]}
SEEING = {"hidden_size": 16, "intermediate_size": 16}
ARCHITECTURES = {
    "llama": HEADS,
    "gpt2": SMALL | {"n_head": 4},
    "mistral": HEADS | {"sliding_window": 38},  # some prompts and replies outgrow it
    "bloom": SMALL,
    "mamba": SMALL,
    "t5": {"d_model": 32, "d_ff": 32, "num_layers": 2, "decoder_start_token_id": 0},
    "qwen3_moe": TEXT | {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 8},
    "llama4_text": TEXT | {"num_local_experts": 2, "intermediate_size_mlp": 32},
    "mistral3": {
        "text_config": TEXT | {"model_type": "mistral"},
        "vision_config": SEEING | {"num_hidden_layers": 2, "num_attention_heads": 2, "head_dim": 8},
    },
    "qwen2_5_vl": {
        "text_config": HEADS | {"rope_parameters": ROPE},
        "vision_config": SEEING | {"depth": 2, "num_heads": 2, "out_hidden_size": 32},
    },
}
CHAT = (
    "{% for m in messages %}{{ m.role }}: {{ m.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}assistant: {% endif %}"
)
MARKERS = ["<|channel>", "<channel|>", "<think>", "</think>"]


def tiny_tokenizer(template=CHAT):
    """One token for each byte, and special ones for the end of a turn and for thinking."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    alphabet = ["<|pad|>", "<s>", "<|end|>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    bare = Tokenizer(models.BPE({token: at for at, token in enumerate(alphabet)}, []))
    bare.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    bare.decoder = decoders.ByteLevel()
    names = {"pad_token": "<|pad|>", "bos_token": "<s>", "eos_token": "<|end|>"}
    return PreTrainedTokenizerFast(
        tokenizer_object=bare, chat_template=template, extra_special_tokens=MARKERS, **names
    )


def tiny(folder, kind="llama", *, template=CHAT, seed=0, **changes):
    """A random model and its tokenizer, saved in a folder."""
    import transformers as t

    t.set_seed(seed)
    tokenizer, settings = tiny_tokenizer(template), ARCHITECTURES[kind]
    ids = {"vocab_size": len(tokenizer), "bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 0}
    if "text_config" in settings:
        text = settings["text_config"] | ids
        config = t.AutoConfig.for_model(kind, **settings | {"text_config": text})
        loader = t.AutoModelForImageTextToText
    else:
        config = t.AutoConfig.for_model(kind, **settings | ids | changes)
        loader = t.AutoModelForSeq2SeqLM if config.is_encoder_decoder else t.AutoModelForCausalLM
    model = loader.from_config(config).eval()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model, tokenizer


def reciting(folder, tokens, *, template=CHAT):
    """A model that follows each of these distinct tokens with the next, and then ends."""
    import torch

    model, tokenizer = tiny(folder, template=template)
    ids = [*tokenizer.convert_tokens_to_ids(tokens), tokenizer.eos_token_id]
    with torch.no_grad():
        for weights in model.parameters():
            weights.zero_()
        model.model.norm.weight.fill_(1)
        for at, token in enumerate(ids[:-1]):
            model.model.embed_tokens.weight[token, at] = 1
            model.lm_head.weight[ids[at + 1], at] = 5
    model.save_pretrained(folder)
