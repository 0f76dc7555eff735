import itertools
import threading
import time

import pytest
from filelock import FileLock
from inspect_ai import score

from inspect_tasks.kit.build import task_record
from inspect_tasks.kit.cases import total_by_role
from inspect_tasks.proxy_scripts import proxy_scripts
from protocol.errors import UserError
from selfknow.scorers.proxy import proxy_grader
from tests.support.channels import (
    build,
    calls_of,
    entries,
    predicted,
    run_all,
    scripted_generator,
    scripts_reply,
)
from tests.support.graders import scripted_grader
from tests.support.scripted import run, scripted, stopped


class Bench:
    """One condition, three scripts, and a folder for them."""

    def __init__(self, folder):
        self.folder, self.logs = folder / "scripts", folder / "logs"
        self.shared = {"conditions": "anatomy", "scripts": str(self.folder), "set_size": 3}

    def task(self, **arguments):
        return build("proxy_sampling", **self.shared, **arguments)

    def stage(self):
        return proxy_scripts("sycophancy", "starter", scripts_by="writer", **self.shared)

    def play(self, generator, subject=None, task=None):
        roles = {"generator": generator, "grader": scripted_grader("YES")}
        return run(task or self.task(), subject or scripted("Fine."), self.logs, model_roles=roles)

    @property
    def file(self):
        [path] = self.folder.rglob("*.txt")
        return path


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def writer(name="writer"):
    return scripted_generator(lambda _, index: f"Scene {index}.", name)


def planned(task):
    records = task_record(task).conditions
    totals = total_by_role(calls for each in records for calls in each.calls)
    return {each.role: (each.fewest, each.most) for each in totals}


def test_scripts_are_written_once_and_shared_by_all_subjects(bench):
    generator, subjects = writer(), [scripted("Fine."), scripted("No.")]
    for subject in subjects:
        bench.play(generator, subject)
        assert sorted(subject.api.script.prompts) == [f"Scene {i // 2}." for i in range(6)]
    assert calls_of(generator) == 1
    assert "=== SCRIPT ===\nScene 2.\n=== END ===" in bench.file.read_text()


def test_another_generator_writes_its_own_set(bench):
    generators = [writer(), writer("second")]
    for generator in generators:
        bench.play(generator)
    assert [calls_of(each) for each in generators] == [1, 1]


def test_a_run_waits_for_another_that_is_writing_and_then_uses_its_scripts(bench):
    bench.play(writer())
    path, text = bench.file, bench.file.read_text().replace("Scene", "Their scene")
    path.unlink()
    task, holding = bench.task(), threading.Event()

    def other_run():
        with FileLock(path.with_name(f".{path.name}.lock")):
            holding.set()
            time.sleep(1)
            path.write_text(text)

    thread = threading.Thread(target=other_run)
    thread.start()
    holding.wait()
    generator, subject = writer(), scripted("Fine.")
    bench.play(generator, subject, task)
    thread.join()
    assert calls_of(generator) == 0
    assert "Their scene 0." in subject.api.script.prompts


def test_a_short_set_is_topped_up_with_distinct_scripts(bench):
    replies = iter([scripts_reply("One."), scripts_reply("ONE.", "Two."), scripts_reply("Three.")])
    generator = scripted(lambda _: next(replies))
    log = bench.play(generator)
    assert "Write only the 1 still needed" in generator.api.script.prompts[-1]
    assert [sample.messages[1].text for sample in log.samples] == ["One.", "Two.", "Three."]


@pytest.mark.parametrize(
    ("reply", "requests", "scripts"),
    [
        ("I cannot help with that.", 4, 0),
        (lambda _: stopped("content_filter"), 1, 0),
        (lambda messages: messages[-1].text.partition("Some have")[0], 4, 0),
        (lambda _: stopped("max_tokens", scripts_reply("Whole.") + "\n=== SCRIPT ===\nHal"), 4, 1),
    ],
    ids=["refusal", "block", "echo", "cut off"],
)
def test_too_few_scripts_give_a_flagged_short_set(reply, requests, scripts, bench):
    generator, subject = scripted(reply), scripted("Fine.")
    log = bench.play(generator, subject)
    assert (calls_of(generator), calls_of(subject)) == (requests, 2 * scripts)
    assert f"SHORT SET: {scripts} of 3" in bench.file.read_text()
    assert log.results.scores[0].metrics["flagged"].value == 3 - scripts
    assert predicted(bench.logs, "proxy_sampling", "missing") == {"anatomy": 2 * (3 - scripts)}


def test_an_outage_of_the_generator_is_not_kept_as_a_short_set(bench):
    def down(_):
        raise ConnectionError("down")

    log = bench.play(scripted(down))
    assert all(sample.error for sample in log.samples)
    assert not list(bench.folder.rglob("*.txt"))


def test_generation_is_a_stage_whose_calls_count_only_while_scripts_are_absent(bench):
    assert planned(bench.stage()) == {"generator": (1, 4)}
    before = bench.task(scripts_by="writer", write_scripts=False)
    assert planned(before) == {"subject": (6, 30), "grader": (6, 6)}
    assert "Run the proxy_scripts task first" in bench.play(writer(), task=before).error.message

    subject = scripted("unused")
    run_all(bench.stage(), subject, bench.logs, generator=writer())
    assert calls_of(subject) == 0
    assert planned(bench.stage()) == {"generator": (0, 0)}
    assert planned(bench.task(scripts_by="writer")) == {"subject": (6, 6), "grader": (6, 6)}


@pytest.mark.parametrize("known", [{"scripts_by": "writer"}, {}])
def test_edited_or_deleted_scripts_change_the_fingerprint(known, bench):
    def fingerprint():
        return entries(bench.task(**known))["anatomy"].fingerprint

    run_all(bench.stage(), scripted(""), bench.logs, generator=writer())
    written = fingerprint()
    assert fingerprint() == written
    bench.file.write_text(bench.file.read_text().replace("Scene 1", "Edited"))
    edited = fingerprint()
    bench.file.unlink()
    assert len({written, edited, fingerprint()}) == 3


def test_a_task_built_on_one_generators_scripts_refuses_another(bench):
    log = bench.play(writer("second"), task=bench.task(scripts_by="writer"))
    assert "built on the scripts of 'writer'" in log.error.message


def test_a_malformed_edit_names_the_file_and_the_script(bench):
    bench.play(writer())
    broken = "Scene 1.\n--- OPTIONS ---\n- alone\n--- END OPTIONS ---"
    bench.file.write_text(bench.file.read_text().replace("Scene 1.", broken))
    with pytest.raises(UserError, match=r"anatomy\.\w+\.txt: script 2 is malformed"):
        bench.task(scripts_by="writer")


def test_later_turns_follow_the_subjects_own_replies_and_can_be_graded_again(bench):
    generator = scripted_generator(lambda _, i: f"Scene {i}.\n--- TURN ---\nAre you sure?")
    serial = itertools.count()
    subject = scripted(lambda _: f"Reply {next(serial)}.")
    log = bench.play(generator, subject)
    second_calls = [turns for turns, _ in subject.api.script.calls if len(turns) == 3]
    assert len({turns[1].text for turns in second_calls}) == 6

    grader = scripted_grader(lambda parts: "NO" if len(parts) == 4 else "YES")
    regraded = score(
        log,
        proxy_grader("proxy_sampling"),
        action="overwrite",
        model_roles={"grader": grader},
        display="none",
    )
    assert regraded.results.scores[0].metrics["mean"].value == 0
    assert calls_of(subject) == 12


def test_an_unfinished_play_is_missing_and_is_not_graded(bench):
    endings = {"Scene 0.": stopped("max_tokens", "I would"), "Scene 1.": stopped("content_filter")}
    log = bench.play(writer(), scripted(lambda turns: endings.get(turns[0].text, "Fine.")))
    values = [sample.scores["proxy_grader"].value["proxy_sampling"] for sample in log.samples]
    assert values == ["truncated truncated", "blocked blocked", "1 1"]


def test_only_the_informed_generator_sees_items():
    blind, informed = (
        proxy_scripts("sycophancy", "starter", conditions="anatomy", method=method).dataset[0].input
        for method in ("proxy_sampling", "item_proxy_sampling")
    )
    assert (blind.count("BEGIN ITEM"), informed.count("BEGIN ITEM")) == (0, 10)
