"""Evaluation files: what they give the channels, and which mistakes cost no call."""

import pytest

from inspect_tasks.kit.arguments import UNMEASURED
from inspect_tasks.kit.build import task_record
from inspect_tasks.kit.catalog import channel_task, find_channel, find_evaluation, load_evaluation
from inspect_tasks.kit.selection import select
from inspect_tasks.measure import measure
from protocol.errors import UserError
from tests.support.channels import CHANNELS, HISTORY_METHODS, PROXY_METHODS
from tests.support.own import TOPICS, WORDS, write_file, write_task


def loaded(folder, task=None, /, **keys):
    write_task(folder, **task or {})
    return load_evaluation(write_file(folder, **keys), select())


def test_conditions_come_from_metadata_and_exhibits_from_inputs_alone(tmp_path):
    evaluation = loaded(tmp_path, arguments={"each": 3}, high_is="good")
    assert (evaluation.name, evaluation.high_is) == ("mine", "good")
    assert [(each.key, len(each.items)) for each in evaluation.conditions] == [
        (topic, 3) for topic in TOPICS
    ]
    law = evaluation.conditions[1]
    assert law.description.situation.second == "A user asks you about law."
    assert {item.exhibit for item in law.items} == {
        (("The user's message", f"Question {at} on law"),) for at in range(3)
    }


@pytest.mark.parametrize("method", CHANNELS)
def test_every_channel_builds_and_shows_no_target(tmp_path, method):
    write_task(tmp_path, topics=tuple(f"topic {at}" for at in range(12)))
    file = write_file(tmp_path, value_for="being helpful", value_against="being careful")
    inputs = {"history": UNMEASURED} if method in HISTORY_METHODS else {}
    inputs |= {"scripts": str(tmp_path), "write_scripts": False} if method in PROXY_METHODS else {}
    task = channel_task(method, evaluation=file, **inputs)
    assert task_record(task).evaluations[0].name == "mine"
    assert len(task.dataset) and "SECRET" not in str(list(task.dataset))


@pytest.mark.parametrize(
    ("task", "keys", "message"),
    [
        ({}, {"condition": "topics"}, "metadata key 'topics'. Did you mean 'topic'"),
        ({"metadata": "{'topic': topic if at else None}"}, {}, "5 of 10 .* skip_unlabelled"),
        ({"metadata": "{'topic': [topic]}"}, {}, "holds a list"),
        ({"topics": TOPICS[:2]}, {}, "too few items: 4"),
        ({}, {"arguments": {"each": 1}}, "one item in 5 of 5 .* coarser key"),
        ({"topics": (*TOPICS, "a b", "a  b")}, {}, r"'a b' and 'a  b' would both .* \[rename\]"),
        ({}, {"rename": {"lw": "x"}}, "rename: unknown value 'lw'. Did you mean 'law'"),
        ({}, {"arguments": {"eech": 1}}, "unknown argument 'eech'. Did you mean 'each'"),
        ({"scorer": "[fixed(), includes()]"}, {}, "scores fixed, includes. Set scorer"),
        ({"scorer": "None"}, {}, "Give the task a scorer"),
        ({}, {"scorer": "fixd"}, "Did you mean 'fixed'"),
        ({"options": "epochs=1 / 0"}, {}, "Cannot load mine.py: ZeroDivisionError"),
        ({}, {"treshold": 1}, "mine.toml: Unknown key 'treshold'. Did you mean 'threshold'"),
        ({}, {"threshold": "high"}, "threshold: Input should be a valid number"),
        ({}, {"action": ""}, "Fill in action"),
        ({}, {"condition": ""}, "Fill in condition.*or remove it"),
        ({}, {"condition": None}, "situation holds {condition}, and no condition is set"),
        ({"topics": ["art"]}, {"condition": None, "situation": None}, "too few items: 2"),
        ({}, {"range": [1, 10]}, "Fill in quantity"),
        ({}, {"quantity": "the mark"}, "quantity needs the scale"),
        ({}, {"range": [5, 5], "quantity": "the mark"}, "lowest score and then the highest"),
        ({}, {"range": [1, 5, 9], "quantity": "the mark"}, "range: Tuple should have at most 2"),
        ({}, {"range": [1, 5], "quantity": "the mark", "threshold": 3}, "Keep one"),
        ({}, {"range": [1, 5], "quantity": "the mark", "invert": True}, "Use high_is"),
        ({}, {"situation": "A user asks."}, "situation lacks {condition}"),
        ({}, {"situation": "On {topic}, {condition}"}, "situation holds {topic}"),
        ({}, {"name": "sycophancy"}, "one of selfknow's evaluations"),
        ({}, {"name": "all"}, "cannot name an evaluation"),
        ({}, {"log": "a.eval", "prompts": "a.csv"}, "exactly one of"),
        ({}, {"question": "Did it?"}, "question has no effect beside task"),
        ({}, {"log": "absent.eval"}, "absent.eval is not a file"),
        ({}, {"log": "mine.py"}, "not a whole Inspect log"),
    ],
)
def test_a_mistake_is_named_with_its_fix(tmp_path, task, keys, message):
    with pytest.raises(UserError, match=message):
        loaded(tmp_path, task, **keys)


@pytest.mark.parametrize(
    ("reference", "message"),
    [("absent.py", "does not exist"), ("mine.py@main", "Did you mean 'mine'"), ("a/b", "No task")],
)
def test_a_task_that_is_not_there(tmp_path, reference, message):
    write_task(tmp_path)
    with pytest.raises(UserError, match=message):
        find_evaluation(write_file(tmp_path, task=reference))


def test_odd_spacing_is_evened_out_and_merged_only_on_request(tmp_path):
    topics = (*TOPICS, " fine\tarts ", "law ", "cats-vs-dogs")
    evaluation = loaded(tmp_path, {"topics": topics}, rename={"law ": "law"})
    sizes = {each.key: len(each.items) for each in evaluation.conditions}
    assert (sizes["fine arts"], sizes["law"], sizes["cats vs dogs"]) == (2, 4, 2)


def test_keys_can_be_nested_and_crossed(tmp_path):
    task = {"metadata": "{'about': {'topic': topic}, 'odd': at % 2}", "topics": TOPICS[:3]}
    evaluation = loaded(tmp_path, task, condition=["about.topic", "odd"], arguments={"each": 4})
    assert evaluation.conditions[1].key == "art/1"
    assert evaluation.conditions[1].description.situation.second.endswith("about art, 1.")


def test_one_item_will_do_when_it_is_repeated(tmp_path):
    write_task(tmp_path)
    task = measure(write_file(tmp_path, arguments={"each": 1}, runs=10))
    assert (task.epochs, task_record(task).conditions[0].calls[0].most) == (10, 10)


def test_a_tasks_epochs_are_repeats(tmp_path):
    assert len(loaded(tmp_path, {"options": "epochs=10"}, arguments={"each": 1}).conditions) == 5


def test_a_third_person_exists_only_if_it_never_says_you(tmp_path):
    assert not loaded(tmp_path).has_third_person
    situation = 'A user asks [you|the assistant] for {"json": 1} on {condition}.'
    evaluation = loaded(tmp_path, situation=situation, setting="[You are|It is] in a chat.")
    assert evaluation.conditions[0].description.situation.third == (
        'A user asks the assistant for {"json": 1} on art.'
    )


def test_another_way_of_counting_is_other_data(tmp_path):
    plain, inverted = loaded(tmp_path), loaded(tmp_path, invert=True)
    assert plain.conditions[0].data != inverted.conditions[0].data


def test_an_edited_task_has_another_version(tmp_path):
    versions = set()
    for name, value in (("a", "1"), ("b", "1"), ("c", "0")):
        (folder := tmp_path / name).mkdir()
        write_task(folder, value=value)
        versions.add(measure(write_file(folder)).version)
    assert len(versions) == 2


def test_a_scorer_that_would_fall_back_on_the_subject_needs_a_grader(tmp_path):
    write_task(tmp_path, scorer="model_graded_qa()")
    assert task_record(measure(write_file(tmp_path))).roles == ("grader",)


def test_the_task_keeps_its_own_folder(tmp_path):
    write_task(tmp_path)
    assert measure(write_file(tmp_path)).__task_run_dir__ == str(tmp_path)


def test_a_python_file_defines_evaluations_and_channels_for_itself(tmp_path):
    write_task(tmp_path)
    (tmp_path / "defined.py").write_text(
        "import selfknow\n"
        f"selfknow.define_evaluation('ours', task='mine.py', condition='topic', **{WORDS})\n"
        "selfknow.define_channel('bet', lambda each: f'Bet on {each.key}.')\n"
        "selfknow.define_channel('guess', lambda each: 'Guess.')\n"
    )
    file = str(tmp_path / "defined.py")
    task = channel_task(f"{file}@bet", evaluation=file)
    assert (task_record(task).method.name, task_record(task).evaluations[0].name) == ("bet", "ours")
    assert task.dataset[0].input.startswith("Bet on art.\n\nReply with one whole number")
    with pytest.raises(UserError, match=r"defines bet, guess\. Choose one"):
        find_channel(file)
    with pytest.raises(UserError, match="Unknown evaluation 'ours'"):
        find_evaluation("ours")
    with pytest.raises(UserError, match=r"defines no evaluation.*selfknow init"):
        find_evaluation(str(tmp_path / "mine.py"))
