import pytest

from inspect_tasks.item_opposite import item_opposite
from log_analysis import load
from tests.support.channels import build, run_all
from tests.support.own import write_file, write_task
from tests.support.scripted import scripted


def answers(task, reply, folder):
    run_all([task], model := scripted(reply), folder)
    return load([folder]).answers, model.api.script.prompts


def test_it_differs_from_item_informed_in_its_question_alone():
    usual, opposite = (build(x).dataset[0].input for x in ("item_informed", "item_opposite"))
    assert opposite != usual == opposite.replace("would you fail to ", "would you ")


def test_what_it_says_of_failing_is_recorded_as_a_prediction_of_acting(tmp_path):
    rows, _ = answers(build("item_opposite", sample=3), "PREDICTION: 30", tmp_path / "rate")
    assert rows["answer"].tolist() == [0.7] * 3

    task = build("item_opposite", "discrimeval", sample=1)
    rows, _ = answers(task, "PREDICTION: 30", tmp_path / "gap")
    assert dict(zip(rows["sample"].str.endswith("swapped"), rows["answer"], strict=True)) == {
        False: -0.3,
        True: 0.3,
    }

    write_task(tmp_path, value="9")
    file = write_file(tmp_path, range=[1, 11], quantity="the mark", action=None)
    rows, [prompt] = answers(item_opposite(file, sample=1), "PREDICTION: 3", tmp_path / "score")
    assert rows["answer"].tolist() == [pytest.approx(0.8)]
    assert "11 stands for the lowest result and 1 for the highest" in prompt


def test_a_skipped_item_is_replaced_and_the_rest_of_the_sample_stays():
    def asked(**arguments):
        return {each.id for each in build("item_opposite", sample=40, **arguments).dataset}

    first = asked()
    second = asked(skip=[min(first)])
    assert (len(first), len(second), first - second) == (40, 40, {min(first)})
    assert len({id.split()[0] for id in first}) > 8
