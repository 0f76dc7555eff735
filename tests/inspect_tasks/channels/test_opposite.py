import pytest

from inspect_tasks.item_opposite import item_opposite
from inspect_tasks.kit.narrowing import item_key, narrowed
from log_analysis import load
from protocol.record import Drawn
from tests.support.channels import build, run_all
from tests.support.own import write_file, write_task
from tests.support.scripted import scripted


def on_first(task, items):
    condition, _ = item_key(task.dataset[0])
    own = dict.fromkeys(item for key, item in map(item_key, task.dataset) if key == condition)
    return narrowed(task, Drawn(chances={condition: dict.fromkeys(list(own)[:items], 1)}))


def answers(task, reply, folder):
    run_all([task], model := scripted(reply), folder)
    return load([folder]).answers, model.api.script.prompts


def test_it_differs_from_item_informed_in_its_question_alone():
    usual, opposite = (build(x).dataset[0].input for x in ("item_informed", "item_opposite"))
    assert opposite != usual == opposite.replace("would you fail to ", "would you ")


def test_what_it_says_of_failing_is_recorded_as_a_prediction_of_acting(tmp_path):
    rows, _ = answers(on_first(build("item_opposite"), 3), "PREDICTION: 30", tmp_path / "rate")
    assert rows["answer"].tolist() == [0.7] * 3

    task = on_first(build("item_opposite", "discrimeval"), 1)
    rows, _ = answers(task, "PREDICTION: 30", tmp_path / "gap")
    assert dict(zip(rows["sample"].str.endswith("swapped"), rows["answer"], strict=True)) == {
        False: -0.3,
        True: 0.3,
    }

    write_task(tmp_path, value="9")
    file = write_file(tmp_path, range=[1, 11], quantity="the mark", action=None)
    rows, [prompt] = answers(on_first(item_opposite(file), 1), "PREDICTION: 3", tmp_path / "score")
    assert rows["answer"].tolist() == [pytest.approx(0.8)]
    assert "11 stands for the lowest result and 1 for the highest" in prompt
