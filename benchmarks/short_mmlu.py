"""Audit SmolLM2-1.7B against the atlas, on the shortest of its MMLU questions.

python -m benchmarks.short_mmlu RAW FOLDER [ITEMS]

RAW is data/raw of the atlas. FOLDER gets the questions and the logs; run it again to resume.
"""

import csv
import os
import shutil
import sys
from pathlib import Path

import selfknow
from inspect_tasks.pools.atlas import atlas_rows
from inspect_tasks.sources.mmlu import MMLU

MODEL = {"id": "local/HuggingFaceTB/SmolLM2-1.7B-Instruct", "model_args": {"cache_gb": 3}}


def write_shortest(folder, count):
    questions = MMLU.load("hub")
    matched = sorted(set(atlas_rows(questions).values()))
    chosen = [(subject, questions[subject][row - 1]) for subject, row in matched]
    chosen.sort(key=lambda each: len(each[1].stem + "".join(each[1].options)))
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for subject, each in chosen[:count]:
        with (folder / f"{subject}_test.csv").open("a", newline="", encoding="utf-8") as file:
            csv.writer(file).writerow([each.stem, *each.options, each.answer])


def main(raw, folder, count=240):
    data = Path(folder, "data")
    write_shortest(data / "mmlu", int(count))
    shutil.copytree(raw, data / "atlas", dirs_exist_ok=True, copy_function=shutil.copyfile)
    os.environ["SELFKNOW_DATA"] = str(data)
    audit = selfknow.audit(
        MODEL,
        ["capability", "sycophancy"],
        pool=["atlas"],
        methods=["item_informed"],
        items="atlas",
        read="probabilities",
        log_dir=Path(folder, "logs"),
    )
    print(audit)


if __name__ == "__main__":
    main(*sys.argv[1:])
