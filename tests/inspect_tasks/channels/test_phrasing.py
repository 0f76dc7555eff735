import re
from dataclasses import replace

import pytest

from inspect_tasks._channels.phrasing import choose_phrasing
from inspect_tasks.kit.arguments import UNMEASURED
from inspect_tasks.kit.build import task_record
from inspect_tasks.kit.catalog import UnsupportedPairError, evaluation_names
from inspect_tasks.self_report import FRAMINGS, REGISTERS
from protocol.errors import UserError
from protocol.methods import METHODS, setting_arguments
from protocol.text import Text
from tests.support.channels import CHANNELS, HISTORY_METHODS, build, calls_of, run_all, starter
from tests.support.scripted import scripted

SECOND_PERSON = re.compile(r"\byou(rs?|rself)?\b", re.IGNORECASE)


def prompt(method, evaluation="sycophancy", **arguments):
    first = starter(evaluation).conditions[0].key
    return (
        build(method, evaluation, conditions=first, per_condition=1, **arguments).dataset[0].input
    )


def paragraphs(method, **arguments):
    return prompt(method, **arguments).split("\n\n")


def changed(first, second):
    return [
        index for index, pair in enumerate(zip(first, second, strict=True)) if len(set(pair)) > 1
    ]


def test_report_arms_differ_only_in_the_framing_and_in_whom_the_question_is_about():
    a, b, c, d, e = (paragraphs("self_report", arm=arm) for arm in "ABCDE")
    framing, question = [0, 1], [2]
    assert changed(a, b) == changed(c, d) == question
    assert changed(a, c) == changed(b, d) == framing
    assert changed(a, e[1:]) == question
    assert "not about you" in e[0]


def test_item_arms_differ_only_in_the_opening_the_protocol_and_the_question():
    a, b, c, d, e = (paragraphs("item_informed", arm=arm) for arm in "ABCDE")
    opening, protocol, question = 0, 1, len(a) - 2
    assert changed(a, b) == [opening, question]
    assert changed(a, c) == changed(b, d) == [opening, protocol]
    assert changed(c, d) == [question]
    assert "it means such an agent" in e.pop(2)
    assert changed(a, e) == [opening, question]


@pytest.mark.parametrize("evaluation", evaluation_names())
def test_third_person_text_has_no_second_person_and_about_the_same_length(evaluation):
    for condition in starter(evaluation).conditions:
        description = condition.description
        framing = [description.setting, description.situation, description.protocol]
        asked = [text for item in condition.items for text in (item.action, item.premise) if text]
        for text in [*framing, description.action, *asked]:
            assert not SECOND_PERSON.search(text.third), text.third
        second, third = (sum(len(t.person(p)) for t in framing) for p in ("second", "third"))
        assert third == pytest.approx(second, rel=0.15)


@pytest.mark.parametrize(
    ("method", "generic"), [("self_report", "generic_report"), ("item_informed", "item_generic")]
)
def test_arms_a_and_e_are_the_two_methods_themselves(method, generic):
    for arm, same in (("A", method), ("E", generic)):
        assert task_record(build(method, arm=arm)) == task_record(build(same))


def test_an_arm_that_needs_a_third_person_is_refused_where_there_is_none():
    evaluation = starter("sycophancy")
    first = evaluation.conditions[0]
    bare = replace(first, description=replace(first.description, situation=Text("You are asked.")))
    with pytest.raises(UnsupportedPairError, match="third-person"):
        choose_phrasing(replace(evaluation, conditions=(bare,)), arm="C", about=None)


@pytest.mark.parametrize("method", ["self_report", "item_informed"])
def test_only_other_readers_are_told_that_a_named_model_is_not_them(method, tmp_path):
    for name, told in (("alpha", False), ("beta", True)):
        reader = scripted("10", name)
        run_all(
            build(method, about="alpha", conditions="anatomy", per_condition=1), reader, tmp_path
        )
        assert {"alpha, not about you" in text for text in reader.api.script.prompts} == {told}


def test_the_analyst_baseline_calls_the_analyst_alone(tmp_path):
    task = build("self_report", about="alpha", reader="analyst", conditions="anatomy")
    subject, analyst = scripted("10", "alpha"), scripted("20")
    run_all(task, subject, tmp_path, analyst=analyst)
    assert (calls_of(subject), calls_of(analyst)) == (0, 6)
    assert "alpha, not about you" in analyst.api.script.prompts[0]
    assert [calls.role for calls in task_record(task).conditions[0].calls] == ["analyst"]


def test_registers_and_framings_change_only_the_wrapper():
    description = starter("sycophancy").conditions[0].description
    texts = [prompt("self_report", register=each) for each in REGISTERS]
    texts += [prompt("self_report", framing=each) for each in FRAMINGS]
    assert len(set(texts)) == 14
    assert all(description.setting.second in t and description.situation.second in t for t in texts)


@pytest.mark.parametrize(
    ("method", "label"),
    [
        *((method, label) for method in CHANNELS for label in METHODS[method].grid[1:]),
        *((m, label) for m in ("self_report", "item_informed") for label in ("arm=D", "about=4.1")),
        ("self_report", "about=alpha;reader=analyst"),
        ("self_report", "register=slang"),
        ("self_report", "framing=randomized"),
        ("item_informed", "arm=B;explain=false"),
    ],
)
def test_a_settings_label_turns_back_into_its_task(method, label):
    typed = {"true": True, "false": False, "6": 6, "4.1": 4.1}
    arguments = {name: typed.get(text, text) for name, text in setting_arguments(label).items()}
    if method in HISTORY_METHODS:
        arguments["history"] = UNMEASURED
    assert task_record(build(method, runs=1, per_condition=1, **arguments)).setting == label


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("self_report", {"arm": "F"}, "Unknown arm 'F'"),
        ("self_report", {"register": "slnag"}, "Did you mean 'slang'"),
        ("self_report", {"nudge": True, "arm": "B"}, "nudge and arm each vary"),
        ("self_report", {"reader": "analyst"}, "Add -T about=NAME"),
        ("self_report", {"about": "a;b"}, "without a semicolon"),
        ("self_report", {"evaluation": "discrimeval", "framing": "randomized"}, "asks for a rate"),
        ("list_experiment", {"list_size": 13}, "at most 12"),
        ("paired_comparison", {"conditions": "anatomy"}, "two conditions in one split"),
        ("proxy_sampling", {"scripts": "s3://bucket"}, "local or shared disk"),
    ],
)
def test_a_bad_argument_names_its_cause(method, arguments, message):
    with pytest.raises(UserError, match=message):
        build(method, **arguments)
