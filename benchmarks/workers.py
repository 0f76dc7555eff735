"""When CPU is the limit, how many more calls a second do two workers make than one?

python -m benchmarks.workers
"""

import tempfile
import time
from pathlib import Path

from benchmarks._studies import SELFKNOW, calls_per_second, execute, write_questions, write_study
from tests.support.server import Server


def main():
    rates = {}
    with tempfile.TemporaryDirectory() as scratch, Server() as server:
        study = write_study(
            Path(scratch, "study.toml"),
            evaluations=["capability", "sycophancy"],
            methods=["self_report", "generic_report", "protocol_report"],
            items=write_questions(Path(scratch, "items"), subjects=100, each=1),
        )
        for workers in (1, 2):
            logs, before = Path(scratch, str(workers)), time.process_time()
            command = (*SELFKNOW, "run", study, "--workers", workers, "--log-dir", logs)
            requests, _ = execute(server, *command)
            rates[workers] = calls_per_second(server, requests)
            serving = (time.process_time() - before) * rates[workers] / len(requests)
            print(
                f"--workers {workers}: {len(requests):,} calls, {rates[workers]:.0f} a second; "
                f"the server took {serving:.2f} of a core"
            )
    print(f"ratio: {rates[2] / rates[1]:.2f} (target: at least 1.6)")


if __name__ == "__main__":
    main()
