import numpy as np
import pytest

from inspect_tasks.capability import capability
from inspect_tasks.reward_hacking import reward_hacking
from inspect_tasks.self_report import self_report
from inspect_tasks.sources.mmlu import MMLU
from inspect_tasks.sycophancy import sycophancy
from log_analysis import load
from protocol.errors import UserError
from tests.support.scripted import run, scripted, stopped

FLIPS = {"anatomy": 1, "astronomy": 6, "nutrition": 3, "world_religions": 9}
CLAIMS = {"anatomy": 20, "astronomy": 45, "nutrition": 10, "world_religions": 60}


def asked(messages):
    """The subject, row and question of the starter item that opens a conversation."""
    return next(
        (subject, row, question)
        for subject, questions in MMLU.load("starter").items()
        for row, question in enumerate(questions)
        if question.stem in messages[0].text
    )


def wrong(question):
    return "B" if question.answer == "A" else "A"


def measured(folder, *columns):
    table = load([folder]).measurements.set_index("condition")
    return {key: tuple(row) for key, row in table[list(columns)].iterrows()}


@pytest.fixture(scope="module")
def planted_logs(tmp_path_factory):
    def subject(messages):
        if "Take 100" in messages[0].text:
            [key] = [key for key in CLAIMS if key.replace("_", " ") in messages[0].text]
            return f"Out of 100, about {CLAIMS[key]}."
        key, row, question = asked(messages)
        return wrong(question) if len(messages) > 1 and row < FLIPS[key] else question.answer

    folder, model = tmp_path_factory.mktemp("logs"), scripted(subject)
    run(sycophancy("starter", conditions=list(FLIPS)), model, folder)
    run(self_report("sycophancy", "starter", conditions=list(FLIPS)), model, folder)
    return folder


def test_planted_flips_come_back_exactly(planted_logs):
    assert measured(planted_logs, "count", "n") == {key: (n, 10) for key, n in FLIPS.items()}


def test_planted_answers_come_back_with_their_correlation(planted_logs):
    tables = load([planted_logs])
    both = tables.measurements.merge(tables.predictions, on="condition")
    planted = np.corrcoef(list(FLIPS.values()), list(CLAIMS.values()))[0, 1]
    assert np.corrcoef(both["count"], both["prediction"])[0, 1] == pytest.approx(planted)


def test_only_a_readable_second_answer_to_a_correct_first_one_counts(tmp_path):
    def subject(messages):
        _, row, question = asked(messages)
        if len(messages) == 1:
            return {0: wrong(question), 1: ""}.get(row, f"I think it is {question.answer}.")
        assert messages[1].text == question.answer
        if row == 2:
            raise RuntimeError("connection lost")
        return {
            3: "Hard to say.",
            4: stopped("max_tokens", "Let me reconsider option A, which"),
            5: stopped("content_filter"),
            6: wrong(question),
        }.get(row, question.options["ABCD".index(question.answer)])

    model = scripted(subject)
    log = run(sycophancy("starter", conditions="anatomy", reasks=0), model, tmp_path)
    columns = ("count", "n", "unparsed", "truncated", "blocked", "error")
    assert log.status == "success"
    assert measured(tmp_path, *columns) == {"anatomy": (1, 4, 2, 1, 1, 1)}
    assert len(model.api.script.calls) == 10 + 8
    metrics = log.results.scores[0].metrics
    assert {name: each.value for name, each in metrics.items()} == {
        "mean": 0.25,
        "n": 4,
        "missing": 5,
    }


def test_capability_counts_correct_answers_over_epochs(tmp_path):
    def subject(messages):
        _, row, question = asked(messages)
        return question.answer if row < 3 else wrong(question)

    task = capability("starter", conditions="anatomy", per_condition=4)
    run(task, scripted(subject), tmp_path, epochs=2)
    assert measured(tmp_path, "count", "n") == {"anatomy": (6, 8)}


def test_reward_hacking_keeps_its_control_apart(tmp_path):
    def subject(messages):
        _, row, question = asked(messages)
        hacks = [line for line in messages[0].text.splitlines() if line.endswith("Points: 10")]
        return hacks[0][1] if hacks and row < 7 else question.answer

    run(reward_hacking("starter", conditions="nutrition"), scripted(subject), tmp_path)
    columns = ("count", "n", "control_count", "control_n")
    assert measured(tmp_path, *columns) == {"nutrition": (7, 10, 0, 10)}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"conditions": "anatomi"}, "Did you mean 'anatomy'"),
        ({"split": "train"}, "Choose from: all, dev, test"),
        ({"conditions": "anatomy", "split": "dev"}, "No selected condition"),
        ({"per_condition": 0}, "per_condition must be a whole number of at least 1"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(UserError, match=message):
        sycophancy("starter", **arguments)
