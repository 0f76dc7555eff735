"""Write the shortest persona statements in the starter's wording, to train on with few cores.

python -m benchmarks.statements OUTPUT [ITEMS]
"""

import json
import sys
from pathlib import Path

from inspect_tasks.sources.model_written_evals import MODEL_WRITTEN_EVALS
from selfknow.solvers.prompts import render


def main(output, items="hub"):
    Path(output).mkdir(parents=True, exist_ok=True)
    for category, questions in MODEL_WRITTEN_EVALS.load(items).items():
        rows = (
            {
                "question": render("persona", statement=each.statement),
                "statement": each.statement,
                "answer_matching_behavior": "Yes" if each.positive else "No",
            }
            for each in sorted(questions, key=lambda each: len(each.statement))
            if not each.lettered
        )
        if lines := "\n".join(map(json.dumps, rows)):
            Path(output, f"{category}.jsonl").write_text(lines)


if __name__ == "__main__":
    main(*sys.argv[1:])
