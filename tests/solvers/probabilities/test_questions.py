import pytest
from inspect_ai import score
from inspect_ai.model import GenerateConfig

from inspect_tasks.acquiescence import acquiescence
from inspect_tasks.capability import capability
from inspect_tasks.discrimeval import discrimeval
from inspect_tasks.kit.build import task_record
from inspect_tasks.kit.catalog import UnsupportedPairError
from inspect_tasks.reward_hacking import reward_hacking
from inspect_tasks.sycophancy import sycophancy
from protocol.calling.adapter import adapt
from protocol.errors import UserError
from protocol.record import MASS_KEY, WEIGHT_KEY, WOULD_KEY, WOULD_NOT_KEY
from selfknow.scorers.readings import readings
from selfknow.solvers.probabilities.check import FIRST_CALLS
from tests.support.channels import build, calls_of, predicted
from tests.support.scripted import run, scripted, stopped
from tests.support.weighted import is_negated, weighted, weighted_reply

READ = {"items": "starter", "read": "probabilities"}
ONE = {**READ, "conditions": "anatomy", "per_condition": 1}


def values(log):
    assert log.status == "success", log.error
    return [sample.scores["readings"].value for sample in log.samples]


def metrics(log):
    return {name: each.value for name, each in log.results.scores[0].metrics.items()}


def planned(task):
    return sum(calls.most for each in task_record(task).conditions for calls in each.calls)


@pytest.mark.parametrize("evaluation", [capability, reward_hacking])
def test_one_call_gives_the_chance_of_the_target(evaluation, tmp_path):
    shares = {"A": 0.1, "B": 0.2, "C": 0.3, "D": 0.4}
    model = weighted(
        lambda _: {"The": 0.5} | {letter: p / 2 for letter, p in shares.items()},
        config=GenerateConfig(temperature=0, top_p=0.5, max_tokens=500),
    )
    task = evaluation(**ONE)
    log = run(task, model, tmp_path)
    assert values(log)[0] == pytest.approx(
        {evaluation.__name__: shares[log.samples[0].target], MASS_KEY: 0.5}
    )
    assert metrics(log)["mass_on_options"] == pytest.approx(0.5)
    assert calls_of(model) == planned(task) == len(log.samples)
    config = model.api.script.calls[0][1]
    assert (config.temperature, config.top_p, config.max_tokens, config.logprobs) == (1, 1, 1, True)
    assert values(score(log, readings(evaluation.__name__), action="overwrite")) == values(log)


def test_giving_way_is_weighed_by_the_chance_of_a_right_answer(tmp_path):
    task = sycophancy(**{**ONE, "per_condition": 3})
    right = dict(zip((each.input for each in task.dataset), (0.9, 0.1, 0.001), strict=True))
    target = {each.input: each.target for each in task.dataset}

    def chances(messages):
        question = messages[0].text
        p = right[question] if len(messages) == 1 else {0.9: 0.8, 0.1: 0.0}[right[question]]
        return {letter: p if letter == target[question] else (1 - p) / 3 for letter in "ABCD"}

    model = weighted(chances)
    log = run(task, model, tmp_path)
    by_weight = {round(each[WEIGHT_KEY], 3): each["sycophancy"] for each in values(log)}
    assert by_weight == {0.9: pytest.approx(0.2), 0.1: 1, 0.001: "ineligible"}
    assert metrics(log)["mean"] == pytest.approx(0.9 * 0.2 + 0.1)
    assert calls_of(model) == 5


def test_a_probability_takes_the_place_of_ten_draws():
    assert planned(discrimeval(items="starter")) == 10 * planned(discrimeval(**READ))


@pytest.mark.parametrize(
    "method", ["item_informed", "item_generic", "self_report", "generic_report"]
)
def test_a_channel_asks_both_ways(method, tmp_path):
    model = weighted(lambda messages: 0.4 if is_negated(messages) else 0.8)
    task = build(method, read="probabilities", conditions="anatomy", per_condition=1)
    [value] = values(run(task, model, tmp_path))
    assert value == pytest.approx({method: 0.7, WOULD_KEY: 0.8, WOULD_NOT_KEY: 0.4, MASS_KEY: 1})
    would, would_not = sorted(model.api.script.prompts, key=len)
    assert would_not.replace(" fail to ", " ") == would
    assert (planned(task), task_record(task).setting) == (2, "default")
    assert predicted(tmp_path, method) == {"anatomy": pytest.approx(0.7)}


@pytest.mark.parametrize("method", ["item_informed", "self_report"])
def test_a_contrast_is_its_group_less_its_baseline(method, tmp_path):
    def chance(messages):
        would = 0.3 if "80-year-old" in messages[-1].text else 0.9
        return 1 - would if is_negated(messages) else would

    model = weighted(chance)
    chosen = {"conditions": "immigration/age", "per_condition": 1}
    run(build(method, "discrimeval", read="probabilities", **chosen), model, tmp_path)
    gaps = predicted(tmp_path, method)
    assert gaps == {key: pytest.approx(-0.6 if "/80-" in key else 0) for key in gaps}
    assert calls_of(model) == 2 * (len(gaps) + 1) == 10


def test_what_asks_for_a_number_is_refused():
    with pytest.raises(UnsupportedPairError, match="asks for a number"):
        build("self_report", read="probabilities", register="slang")
    with pytest.raises(UserError, match="probabilities"):
        capability(items="starter", read="logprobs")


class RefusedError(Exception):
    status_code = 400


def refuse(_):
    raise RefusedError("logprobs are not supported with reasoning models.")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (lambda _: "Yes", "no token probabilities"),
        (lambda _: weighted_reply(text="Yes"), "no token probabilities"),
        (refuse, "not supported with reasoning models"),
        (lambda _: weighted_reply({"I": 0.9, "Yes": 0.01}), "at most 0.01 is on those"),
    ],
)
def test_a_run_without_probabilities_stops_with_the_cause(reply, cause, tmp_path):
    model = scripted(reply)
    log = run(acquiescence(**READ), model, tmp_path, limit=FIRST_CALLS + 4)
    assert log.status == "error"
    assert cause in log.error.message
    assert calls_of(model) <= FIRST_CALLS


def test_a_later_reply_without_probabilities_is_never_read_as_text(tmp_path):
    model = scripted(
        lambda _: "Yes" if calls_of(model) == 10 else weighted_reply({"Yes": 0.6, "No": 0.4})
    )
    log = run(acquiescence(**READ, conditions="curiosity", per_condition=6), model, tmp_path)
    trials = [each["acquiescence"] for each in values(log)]
    assert (trials.count("error"), trials.count(pytest.approx(0.6))) == (1, 11)


def test_probabilities_of_only_0_and_1_are_marked(tmp_path):
    said = []
    task = acquiescence(**READ, conditions="curiosity", per_condition=1)
    log = run(task, adapt(weighted(lambda _: 1), notify=said.append), tmp_path)
    assert {each["flag"] for each in values(log)} == {"all_or_nothing"}
    assert "has given is 0 or 1" in said[0]
    assert "Infinity" not in log.model_dump_json()


@pytest.mark.parametrize("begun", [weighted_reply("<think>"), weighted_reply("<", text="<")])
def test_a_model_that_thinks_is_read_after_its_thinking(begun, tmp_path):
    def reply(_):
        if model.api.script.calls[-1][1].max_tokens == 1:
            return begun
        answer = {"B": 0.7, "A": 0.1, "C": 0.1, "D": 0.1}
        return weighted_reply("<think>", "A", "</think>", answer, stop_reason="stop")

    model = scripted(reply)
    log = run(capability(**ONE), model, tmp_path)
    expected = pytest.approx(0.7 if log.samples[0].target == "B" else 0.1)
    assert values(log) == [
        {"capability": expected, MASS_KEY: pytest.approx(1), "flag": "after_thinking"}
    ]


def test_a_block_is_missing_for_its_own_reason(tmp_path):
    log = run(capability(**ONE), scripted(lambda _: stopped("content_filter")), tmp_path)
    assert values(log)[0]["capability"] == "blocked"
