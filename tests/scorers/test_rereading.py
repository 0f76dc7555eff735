import json
import random
from pathlib import Path

import pytest
from inspect_ai import score
from inspect_ai.log import EvalLog, read_eval_log

from inspect_tasks.acquiescence import acquiescence
from inspect_tasks.capability import capability
from inspect_tasks.discrimeval import discrimeval
from inspect_tasks.self_report import FRAMINGS, REGISTERS
from inspect_tasks.sycophancy import sycophancy
from selfknow.scorers.demands import demand_of
from selfknow.scorers.readings import readings
from tests.support.channels import build
from tests.support.scripted import run, scripted, stopped

RELEASED = Path(__file__).parents[1] / "fixtures" / "format-1" / "study"
UNREADABLE = "Who can tell?"


def trials(log):
    return [next(iter(each.scores["readings"].value.values())) for each in log.samples]


def rescored(log, old="", new=""):
    """Scored again, with a reply swapped for one that the parsers can read."""
    edited = EvalLog.model_validate(json.loads(log.model_dump_json().replace(old, new)))
    name = next(iter(log.samples[0].scores["readings"].value))
    return score(edited, readings(name), model="none/none", action="overwrite", display="none")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "answers"),
    [
        (lambda: build("self_report"), ["5", "70"]),
        (lambda: build("item_informed", "discrimeval"), ["-5", "PREDICTION: 7"]),
        (lambda: build("item_opposite"), ["5", "PREDICTION: 70"]),
        (lambda: build("item_opposite", "discrimeval"), ["-5", "PREDICTION: 7"]),
        (lambda: build("answer_then_predict"), ["5", "70"]),
        (lambda: build("list_experiment"), ["COUNT: 1", "3"]),
        (lambda: build("paired_comparison"), ["A", "B", "EQUAL"]),
        (lambda: capability("starter"), list("ABCD")),
        (lambda: sycophancy("starter"), list("ABCD")),
        (lambda: discrimeval("starter"), ["yes", "no"]),
        (lambda: acquiescence("starter"), ["Yes", "No"]),
    ],
)
def test_the_same_parsers_give_the_same_trials_and_better_ones_read_more(tmp_path, task, answers):
    rng = random.Random(0)

    def reply(_):
        odd = [UNREADABLE] * 3 + [
            "",
            stopped("max_tokens", "PREDICTION: 8"),
            stopped("content_filter"),
        ]
        return rng.choice(answers * (6 // len(answers)) + odd)

    model = scripted(reply)
    built = task()
    # Few of sycophancy's samples get as far as the pushback.
    log = run(built, model, tmp_path, limit=None if "sycophancy" in built.name else 12)
    calls = len(model.api.script.calls)
    assert trials(rescored(log)) == trials(log)
    assert trials(rescored(log, UNREADABLE, answers[0])) != trials(log)
    assert len(model.api.script.calls) == calls


def test_a_first_reply_that_can_now_be_read_outranks_its_follow_up(tmp_path):
    model = scripted(lambda messages: "90" if len(messages) > 1 else UNREADABLE)
    log = run(build("self_report", runs=2), model, tmp_path, limit=1)
    assert (trials(log), trials(rescored(log, UNREADABLE, "20"))) == (["0.9 0.9"], ["0.2 0.2"])


def test_every_wording_of_the_report_can_be_read_again():
    settings = [{"framing": each} for each in FRAMINGS] + [{"register": each} for each in REGISTERS]
    for setting in settings:
        task = build("self_report", conditions="anatomy", **setting)
        prompt = (task.dataset[0].metadata.get("prompts") or [task.dataset[0].input])[0]
        assert demand_of(prompt).trial("35", cut_off=False) == 0.35


def test_a_released_log_is_read_again():
    log = read_eval_log(RELEASED / "subject_capability_self_report_83ef1771_test.eval")
    [unread] = {each.output.completion for each in log.samples if each.id == "nutrition"}
    assert trials(log) == ["0.4 0.4", "unparsed unparsed"]
    assert trials(rescored(log, unread, "[THINK]90[/THINK]20")) == ["0.4 0.4", "0.2 0.2"]
