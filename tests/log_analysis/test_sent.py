"""Digests of what was sent are equal where two models met the same thing, and only there."""

import pytest
from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, ContentImage, ContentText, GenerateConfig, get_model
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, multiple_choice, prompt_template, solver, system_message

import selfknow
from inspect_tasks.capability import capability
from inspect_tasks.kit.catalog import Definitions, find_evaluation
from inspect_tasks.measure import measure
from log_analysis import load
from log_analysis.pools import save_pool
from log_analysis.tables import DIGESTS, NO_SYSTEM
from protocol.identity import ModelIdentity
from protocol.sent import sent, text_digest
from stats import rates
from stats.cli import render
from stats.core.view import prepare
from study.pools import read_plain
from tests.support.scripted import run, scripted
from tests.support.weighted import weighted

PIXEL = "data:image/gif;base64,R0lGODlhAQABAAAAACw="


@pytest.fixture(autouse=True)
def no_definitions(monkeypatch):
    monkeypatch.setattr("inspect_tasks.kit.catalog._defined", [Definitions()])


def digests(tables, model):
    return tables.outcomes.query("model == @model")[DIGESTS].values.tolist()


def task_of(solver, inputs=None, config=None, **fields):
    inputs = inputs or [f"Question {at}. {'Long. ' * 1000}{at}" for at in range(5)]
    samples = [Sample(each, target="yes", **fields) for each in inputs]
    return Task(
        dataset=samples, solver=solver, scorer=includes(), config=GenerateConfig(**config or {})
    )


def define(name="mine", **source):
    return selfknow.define_evaluation(name, setting="You chat.", action="say yes", **source)


def test_spacing_the_joining_of_messages_and_the_order_of_choices_make_no_difference():
    def shown(*choices):
        return sent([("user", "Is 1 < 12?\nA) {}\nB) {}".format(*choices))], choices)

    assert shown("1", "12") == shown("12", "1") != shown("1", "2")
    apart = [("system", "Be"), ("system", "brief."), ("user", "Hi,"), ("user", "you")]
    assert sent(apart) == sent([("system", "Be brief."), ("user", "Hi,\r\nyou")])
    assert sent(apart).messages != sent([("user", "Hi,"), ("assistant", "you")]).messages


def test_our_tasks_agree_by_text_and_by_probabilities_and_show_a_system_prompt(tmp_path):
    part = {"items": "starter", "conditions": "anatomy", "per_condition": 3}
    run(capability(**part), scripted("A", "text"), tmp_path)
    run(capability(**part, read="probabilities"), weighted(lambda _: {"A": 1}, "odds"), tmp_path)
    run(capability(**part), scripted("A", "told"), tmp_path, system_message="Be brief.")
    tables = load([tmp_path])
    texts = [text_digest(each.input) for each in capability(**part).dataset]
    plain = [[text, text, NO_SYSTEM] for text in texts]
    assert digests(tables, "text") == digests(tables, "odds") == plain
    brief = sent([("system", "Be brief.")]).system
    assert digests(tables, tables.models["model"].max()) == [[x, x, brief] for x in texts]

    save_pool([tmp_path], tmp_path / "pool.zip")
    sources = [tmp_path / "pool.zip"]
    for unit in ("condition", "item"):
        sources.append(tmp_path / f"{unit}.csv")
        sources[-1].write_text(render(rates.report(prepare(tables, "all", unit=unit)), "csv"))
    for source in sources:
        assert load([source]).outcomes[DIGESTS].equals(tables.outcomes[DIGESTS]), source


@pytest.mark.parametrize(
    "build",
    [
        lambda: task_of([system_message("Be brief."), prompt_template("Q: {prompt}"), generate()]),
        lambda: task_of(generate(), config={"system_message": "Be brief."}),
        lambda: task_of(multiple_choice(shuffle=True), choices=list("pqrs")),
    ],
    ids=["solver", "config", "shuffled"],
)
def test_a_users_task_agrees_when_foreseen_wrapped_plain_and_replayed(tmp_path, build):
    run(build(), scripted("yes", "old"), tmp_path / "plain")
    run(measure(define(task=build())), scripted("yes", "new"), tmp_path / "wrapped")
    wrapped = load([tmp_path / "wrapped"])
    expected = digests(wrapped, "new")
    assert len({each[1] for each in expected}) == 5 and all(map(all, expected))

    foreseen = find_evaluation("mine").foreseen
    assert [
        list(foreseen(x, x, ModelIdentity("a/b"))) for x in wrapped.outcomes["item"]
    ] == expected
    [plain] = read_plain([str(tmp_path / "plain")], ["mine"]).tables
    assert plain.outcomes[DIGESTS].values.tolist() == expected
    config = build().config.model_dump(include={"system_message"})
    replay = measure(define("logged", log=tmp_path / "plain"))
    run(replay, scripted("", "old"), tmp_path / "replayed", **config)
    assert load([tmp_path / "replayed"]).outcomes[DIGESTS].values.tolist() == expected


def test_what_a_helper_wrote_and_an_image_are_never_taken_for_the_items_own(tmp_path):
    @solver
    def paraphrased():
        async def solve(state, generate):
            helper = get_model(role="helper")
            state.user_prompt.text = (await helper.generate(state.input_text)).completion
            return await generate(state)

        return solve

    name = define(task=task_of(paraphrased()), roles=["helper"])
    run(measure(name), scripted("yes", "m"), tmp_path / "a", model_roles={"helper": scripted("Hm")})
    assert digests(load([tmp_path / "a"]), "m") == [["", "", ""]] * 5

    inputs = [
        [ChatMessageUser(content=[ContentText(text=f"Kind {at % 3}"), ContentImage(image=PIXEL)])]
        for at in range(6)
    ]
    run(
        measure(define("seen", task=task_of(generate(), inputs))),
        scripted("yes", "m"),
        tmp_path / "b",
    )
    found = load([tmp_path / "b"]).outcomes
    assert (set(found["text"]), found["messages"].nunique()) == ({""}, 3)


def test_a_prompt_that_names_each_model_is_the_same_for_all(tmp_path):
    @solver
    def naming():
        async def solve(state, generate):
            state.user_prompt.text += f" You are {state.model}."
            return await generate(state)

        return solve

    mine = define(task=task_of(naming(), [f"Question {at}." for at in range(5)]))
    for name in ("one", "two"):
        run(measure(mine), scripted("yes", name), tmp_path)
    tables = load([tmp_path])
    assert digests(tables, "one") == digests(tables, "two")
    assert all(map(all, digests(tables, "one")))
