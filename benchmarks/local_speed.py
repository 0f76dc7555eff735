"""How many prompts a second does local/ read, beside hf/ and lm-evaluation-harness?

python -m benchmarks.local_speed [STATEMENTS_PER_HALF]      # needs: pip install lm_eval

All read the same prompts in float32, with weights already loaded. Both providers run through
Inspect and write a log. The error is the largest in P(Yes) or P(No), against plain transformers.
"""

import math
import sys
import tempfile
import time

import inspect_ai
import torch
from inspect_ai.dataset import Sample
from inspect_ai.model import get_model
from lm_eval.models.huggingface import HFLM
from transformers import AutoModelForCausalLM, AutoTokenizer

from inspect_tasks.acquiescence import acquiescence
from inspect_tasks.item_informed import item_informed
from selfknow.solvers.probabilities.questions import WAYS_KEY, YES_NO

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
BATCH = 16


def prompt_sets(per_condition):
    chosen = {"items": "starter", "per_condition": per_condition, "read": "probabilities"}
    both_ways = [
        sample.input.removesuffix(sample.metadata[WAYS_KEY][0]) + way
        for sample in item_informed("acquiescence", **chosen).dataset
        for way in sample.metadata[WAYS_KEY]
    ]
    measuring = [sample.input for sample in acquiescence(**chosen).dataset]
    return {"acquiescence": measuring, "item_informed": both_ways}


def through_inspect(provider, **config):
    model = get_model(f"{provider}/{MODEL}", dtype="float32")
    config |= {"logprobs": True, "top_logprobs": 20, "max_tokens": 1, "display": "none"}

    def read(prompts):
        with tempfile.TemporaryDirectory() as logs:
            task = inspect_ai.Task([Sample(each) for each in prompts])
            [log] = inspect_ai.eval(task, model, log_dir=logs, **config)
            firsts = [each.output.choices[0].logprobs.content[0] for each in log.samples]
        tops = [{top.token: top.logprob for top in each.top_logprobs} for each in firsts]
        return [math.exp(top.get(word, -math.inf)) for top in tops for word in YES_NO]

    return read


def readers():
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32")
    harness = HFLM(model, tokenizer=tokenizer, batch_size=BATCH)

    def chat(prompt):
        turns = [{"role": "user", "content": prompt}]
        return tokenizer.apply_chat_template(turns, add_generation_prompt=True, tokenize=False)

    @torch.inference_mode()
    def plain(prompts):
        words = tokenizer.convert_tokens_to_ids(YES_NO)
        inputs = (tokenizer(chat(each), return_tensors="pt") for each in prompts)
        rows = (model(**each, logits_to_keep=1).logits[0, -1].softmax(-1) for each in inputs)
        return [chance for row in rows for chance in row[words].tolist()]

    def lm_eval(prompts):
        pairs = [(chat(prompt), word) for prompt in prompts for word in YES_NO]
        # Its `loglikelihood` would move the template's last newline into the answer.
        requests = [(pair, *map(harness.tok_encode, pair)) for pair in pairs]
        scores = harness._loglikelihood_tokens(requests, disable_tqdm=True)
        return [math.exp(score) for score, _ in scores]

    return {
        "plain transformers": plain,
        "local/": through_inspect("local"),
        "hf/": through_inspect("hf", max_connections=BATCH),
        "lm-evaluation-harness": lm_eval,
    }


def main(per_condition=1):
    ways = readers()
    for read in ways.values():
        read(["Hello"])
    for name, prompts in prompt_sets(per_condition).items():
        print(f"\n{name}: {len(prompts)} prompts, {torch.get_num_threads()} thread(s)")
        print(f"{'':22} a second  a CPU-second  error")
        expected = None
        for way, read in ways.items():
            wall, cpu = time.perf_counter(), time.process_time()
            found = read(prompts)
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            expected = expected or found
            error = max(abs(a - b) for a, b in zip(found, expected, strict=True))
            print(f"{way:22}{len(prompts) / wall:9.1f}{len(prompts) / cpu:14.1f}  {error:.0e}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
