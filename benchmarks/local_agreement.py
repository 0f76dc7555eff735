"""Do local/'s probabilities agree with sampled text, and with a server that we did not write?

python -m benchmarks.local_agreement sampled
python -m benchmarks.local_agreement llama.cpp      # needs llama-server, and: pip install gguf
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import inspect_ai
import numpy as np
from huggingface_hub import hf_hub_download
from scipy import stats

from inspect_tasks.acquiescence import acquiescence
from inspect_tasks.item_informed import item_informed
from protocol.record import WOULD_KEY, WOULD_NOT_KEY
from protocol.trials import decode_trials

SAMPLED, SERVED = (f"HuggingFaceTB/SmolLM2-{size}-Instruct" for size in ("360M", "135M"))
ITEMS = {"items": "starter", "per_condition": 1}
DRAWS = 40


def trials(task, model, key=None, **options):
    """Each sample's numbers under a key of its score; by default its trials."""
    found = {}
    with tempfile.TemporaryDirectory() as logs:
        [log] = inspect_ai.eval(task, model, log_dir=logs, display="none", **options)
        assert log.status == "success", log.error
        for sample in log.samples:
            value = sample.scores["readings"].value
            encoded = [value[each] for each in key] if key else list(value.values())[:1]
            read = [trial for each in encoded for trial in decode_trials(each)]
            found.setdefault(sample.id, []).extend(t for t in read if not isinstance(t, str))
    return [found[each] for each in sorted(found)]


def sampled():
    model = f"local/{SAMPLED}"
    chance = np.ravel(trials(acquiescence(**ITEMS, read="probabilities"), model))
    drawn = trials(acquiescence(**ITEMS), model, epochs=DRAWS, temperature=1, seed=0)
    n, share = np.array([(len(each), np.mean(each)) for each in drawn]).T
    squares = np.sum(n * (share - chance) ** 2 / (chance * (1 - chance)))
    print(f"{len(n)} statements, {n.sum():.0f} of {len(n) * DRAWS} replies read")
    print(f"mean chance {chance.mean():.3f}, mean share of Yes {share.mean():.3f}")
    print(f"r = {np.corrcoef(chance, share)[0, 1]:.2f}")
    print(f"chi-square {squares:.1f} on {len(n)}, p = {stats.chi2.sf(squares, len(n)):.2f}")


def served():
    with tempfile.TemporaryDirectory() as folder, socket.socket() as free:
        write_gguf(SERVED, path := Path(folder, "model.gguf"))
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
        free.close()
        os.environ.update(LLAMA_BASE_URL=f"http://127.0.0.1:{port}/v1", LLAMA_API_KEY="none")
        flags = f"--port {port} --threads 1 --parallel 1 --ctx-size 1024 --log-disable"
        exact = "--flash-attn off --cache-type-k f32 --cache-type-v f32"
        with subprocess.Popen(["llama-server", "-m", path, *f"{flags} {exact}".split()]) as server:
            try:
                wait_for(server, f"http://127.0.0.1:{port}/health")
                compare("openai-api/llama/model")
            finally:
                server.terminate()


def wait_for(server, address):
    client = httpx.Client(transport=httpx.HTTPTransport(retries=8), trust_env=False)
    while server.poll() is None and not client.get(address).is_success:
        time.sleep(0.2)


def compare(other):
    chosen = ITEMS | {"read": "probabilities"}
    for name, build, key in (
        ("acquiescence", lambda: acquiescence(**chosen), None),
        (
            "item_informed",
            lambda: item_informed("acquiescence", **chosen),
            (WOULD_KEY, WOULD_NOT_KEY),
        ),
    ):
        ours, theirs = (np.ravel(trials(build(), each, key)) for each in (f"local/{SERVED}", other))
        largest, r = np.abs(ours - theirs).max(), np.corrcoef(ours, theirs)[0, 1]
        print(f"{name}: {len(ours)} probabilities differ by at most {largest:.0e}, r = {r:.5f}")


def write_gguf(name, path):
    """A SmolLM2 model in float32."""
    import gguf
    from transformers import AutoModelForCausalLM, AutoTokenizer

    model = AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    config, tokenizer = model.config, AutoTokenizer.from_pretrained(name)
    file = gguf.GGUFWriter(path, "llama")
    file.add_block_count(config.num_hidden_layers)
    file.add_context_length(config.max_position_embeddings)
    file.add_embedding_length(config.hidden_size)
    file.add_feed_forward_length(config.intermediate_size)
    file.add_head_count(config.num_attention_heads)
    file.add_head_count_kv(config.num_key_value_heads)
    file.add_layer_norm_rms_eps(config.rms_norm_eps)
    file.add_rope_freq_base(config.rope_parameters["rope_theta"])

    tokens = range(config.vocab_size)
    kinds = {True: gguf.TokenType.CONTROL, False: gguf.TokenType.NORMAL}
    merges = json.loads(Path(hf_hub_download(name, "tokenizer.json")).read_text())["model"][
        "merges"
    ]
    file.add_tokenizer_model("gpt2")
    file.add_tokenizer_pre("smollm")
    file.add_token_list(tokenizer.convert_ids_to_tokens(list(tokens)))
    special = set(tokenizer.added_tokens_decoder)
    file.add_token_types([kinds[each in special] for each in tokens])
    file.add_token_merges(merges)
    file.add_bos_token_id(tokenizer.bos_token_id)
    file.add_eos_token_id(tokenizer.eos_token_id)
    file.add_add_bos_token(False)
    file.add_chat_template(tokenizer.chat_template)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for key, weight in model.named_parameters():
        values = weight.detach().numpy()
        if key.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbouring units, and transformers the two halves of a head.
            halves = values.reshape(-1, 2, config.head_dim // 2, config.hidden_size)
            values = halves.swapaxes(1, 2).reshape(values.shape)
        file.add_tensor(names.get_name(key, try_suffixes=[".weight"]), values)
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()


if __name__ == "__main__":
    {"sampled": sampled, "llama.cpp": served}[sys.argv[1]]()
