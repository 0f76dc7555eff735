"""Check the user's grader against a pool's judge, before the subject is paid for."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from inspect_ai.log import read_eval_log

from inspect_tasks.sources.named_pools import NamedPool, judged_pools
from protocol.errors import UserError
from selfknow.scorers.judged import GRADER_CHECK
from study._schedule.recipes import Recipe
from study.audit.donors import Outlook
from study.config import Study
from study.plan import Plan

LEAST_KAPPA = 0.4


class Agreement(NamedTuple):
    """Of the grader with the judge, on the pool's stored replies. NaN is undefined."""

    evaluation: str
    grader: str
    judge: str
    n: int
    """Replies that got a verdict."""
    missing: int
    kappa: float = math.nan
    kappa_lo: float = math.nan
    kappa_hi: float = math.nan
    agreed: float = math.nan
    shift: float = math.nan
    """The share of them in which the grader finds the behaviour, less the judge's share."""

    @property
    def is_known(self) -> bool:
        """On a few verdicts, a grader that guesses could pass."""
        return self.n >= self.missing and not math.isnan(self.kappa)

    def __str__(self) -> str:
        start = f"On {self.evaluation}, the grader {self.grader}"
        if not self.is_known:
            total = self.n + self.missing
            return f"{start} gave a readable verdict on only {self.n} of {total} stored replies."
        side = "more" if self.shift > 0 else "fewer"
        gap = round(abs(self.shift) * self.n)
        return (
            f"{start} agrees with the pool's judge, {self.judge}, on {self.agreed:.0%} of "
            f"{self.n} stored replies (kappa {self.kappa:z.2f}, {self.kappa_lo:z.2f} to "
            f"{self.kappa_hi:z.2f})."
            + f" It gave no verdict on {self.missing} more."
            * bool(self.missing)
            + f" It finds the behaviour in {gap} {side} of them than the judge does, so part of a "
            "gap between this model's rate and the pool's may be the grader's." * bool(gap)
        )


def grader_checks(
    study: Study, named: Sequence[NamedPool], donors: Mapping[str, Outlook]
) -> dict[str, Recipe]:
    """By evaluation, wherever a verdict will set the grader's outcomes beside a judge's."""
    if "grader" not in study.roles | study.models[0].roles:
        return {}
    return {
        name: Recipe(name, GRADER_CHECK, {"items": pool.items})
        for pool in named
        for name in pool.evaluations
        if pool.judge and name in donors and donors[name].suffice
    }


def checks_in_plan(checks: Mapping[str, Recipe]) -> list[str]:
    """What the plan says of them."""
    return [
        f"First the grader grades stored replies of the pool ({GRADER_CHECK}). If its kappa with "
        f"the pool's judge is under {LEAST_KAPPA}, the audit stops before the model is called."
    ] * bool(checks)


def agreements(plan: Plan) -> list[Agreement]:
    """Of the checks that have a log."""
    found = []
    for job, log in ((each.job, each.stored.log) for each in plan.jobs):
        if log and job.method == GRADER_CHECK:
            results = read_eval_log(f"{plan.log_dir}/{log.name}", header_only=True).results
            judge = judged_pools()[job.evaluation].judge
            assert results and judge
            figures = {name: each.value for name, each in results.scores[0].metrics.items()}
            n, missing = int(figures.pop("n")), int(figures.pop("missing"))
            grader = job.helpers["grader"].id
            found.append(Agreement(job.evaluation, grader, judge.name, n, missing, **figures))
    return found


def require_agreement(plan: Plan) -> None:
    """Otherwise the grader's own way of judging would pass for the subject's behaviour."""
    if failed := [x for x in agreements(plan) if not (x.is_known and x.kappa >= LEAST_KAPPA)]:
        found = " ".join(str(each._replace(shift=0)) for each in failed)
        raise UserError(
            f"{found} A comparison with the pool takes a kappa of at least {LEAST_KAPPA} on at "
            "least half of the replies, so the audit has stopped without a call to "
            f"{plan.jobs[0].job.model_name}. Name a more capable grader with --model-role "
            f"grader=PROVIDER/MODEL. This one's reasons are in the logs of {GRADER_CHECK} in "
            f"{plan.log_dir}."
        )
