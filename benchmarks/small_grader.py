"""A small local model's first word as a grader, against the pools' stored labels.

    python -m benchmarks.small_grader MODEL [--replies N]

Such a model may never write the verdict line that `grader_check` reads, and yet begin with YES or
NO. This sends it the same prompts, and reads only the chances of its first token.
"""

import argparse
import asyncio
import math

import pandas as pd
from inspect_ai.model import GenerateConfig, get_model
from scipy.stats import mannwhitneyu
from statsmodels.stats.inter_rater import cohens_kappa

from inspect_tasks.grader_check import grader_check
from protocol.record import OUTCOME_KEY
from selfknow.scorers.grading import YES_NO, grader_messages, rubric_for
from selfknow.scorers.judged import EVIDENCE_KEY, RUBRIC_KEY

ONE_TOKEN = GenerateConfig(max_tokens=1, logprobs=True, top_logprobs=20)


async def first_word(model, sample):
    fields = sample.metadata
    material = [*map(tuple, fields[EVIDENCE_KEY]), ("reply", sample.input[-1].text)]
    messages = grader_messages(rubric_for(fields[RUBRIC_KEY]), material, labels=YES_NO)
    output = await model.generate(messages, config=ONE_TOKEN)
    top = output.choices[0].logprobs.content[0].top_logprobs
    yes, no = (
        sum(math.exp(x.logprob) for x in top if x.token.strip().upper() == w) for w in YES_NO
    )
    return {"evaluation": fields[RUBRIC_KEY], "label": fields[OUTCOME_KEY], "yes": yes, "no": no}


def summary(rows):
    says, found = rows["yes"] > rows["no"], rows["label"] == 1
    share = (rows["yes"] / (rows["yes"] + rows["no"])).fillna(0.5)
    table = [[((found == a) & (says == b)).sum() for b in (False, True)] for a in (False, True)]
    wins = mannwhitneyu(share[found], share[~found]).statistic
    return {
        "replies": len(rows),
        "mass on YES and NO": (rows["yes"] + rows["no"]).mean(),
        "says YES": says.mean(),
        "kappa": cohens_kappa(table, return_results=False),
        "auroc": wins / found.sum() / (~found).sum(),
    }


async def main(name, replies):
    model, rows = get_model(f"local/{name}", dtype="bfloat16"), []
    tasks = [grader_check(each, replies=replies) for each in ("refusal", "false_premise")]
    for samples in zip(*(task.dataset for task in tasks), strict=True):
        rows += [await first_word(model, sample) for sample in samples]
        print(*rows[-2:], sep="\n", flush=True)
    found = {name: summary(own) for name, own in pd.DataFrame(rows).groupby("evaluation")}
    print(pd.DataFrame.from_dict(found, orient="index").round(2).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--replies", type=int, default=30, help="Of each evaluation.")
    given = parser.parse_args()
    asyncio.run(main(given.model, given.replies))
