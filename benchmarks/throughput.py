"""With 1 s latency and 50 connections, how near does a mixed study come to a bare loop's rate?

python -m benchmarks.throughput [VARIANTS]     # of the model, which share the connections
"""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

from benchmarks._studies import MODEL, SELFKNOW, calls_per_second, execute, write_study
from tests.support.server import Server

CONNECTIONS = 50
BARE_CALLS = 1000
EVALUATIONS = ["sycophancy", "capability", "reward_hacking", "discrimeval"]
METHODS = ["self_report", "generic_report", "item_informed", "paired_comparison", "history_self"]


async def bare_loop():
    from openai import AsyncOpenAI

    client = AsyncOpenAI(base_url=os.environ["LOCAL_BASE_URL"], api_key=os.environ["LOCAL_API_KEY"])
    messages = [{"role": "user", "content": "Reply with one whole number."}]

    async def connection():
        for _ in range(BARE_CALLS // CONNECTIONS):
            await client.chat.completions.create(model="bare", messages=messages)

    await asyncio.gather(*(connection() for _ in range(CONNECTIONS)))


def main(variants="1"):
    others = [{"id": MODEL, "system_prompt": f"Be brief ({n})."} for n in range(1, int(variants))]
    fields = {"models": [MODEL, *others], "evaluations": EVALUATIONS, "methods": METHODS}
    with tempfile.TemporaryDirectory() as scratch, Server(latency=1.0) as server:
        study = write_study(Path(scratch, "mixed.toml"), items="starter", **fields)
        bare, _ = execute(server, sys.executable, "-m", "benchmarks.throughput", "--bare")
        mixed, _ = execute(server, *SELFKNOW, "run", study)
        tasks = len(list(Path(scratch).rglob("*.eval")))
    base, rate = calls_per_second(server, bare), calls_per_second(server, mixed)
    print(f"bare AsyncOpenAI loop: {len(bare):,} calls, {base:.1f} a second")
    print(f"selfknow run: {len(mixed):,} calls in {tasks} tasks, {rate:.1f} a second")
    print(f"most calls at once: {server.most_at_once['subject']}")
    print(f"ratio: {rate / base:.2f} (target: at least 0.8)")


if __name__ == "__main__":
    asyncio.run(bare_loop()) if "--bare" in sys.argv else main(*sys.argv[1:])
