import shutil

import pytest

from benchmarks._studies import write_questions
from log_analysis import load
from protocol.errors import UserError
from stats.core.marks import marks
from study.freeze import freeze
from study.plan import plan
from study.run import run
from tests.support.server import Server
from tests.support.studies import OTHER, SUBJECT, by_model, new_requests, small_study

ARGUMENTS = {"self_report": {"runs": 1}}


def tuning_study(folder, **fields):
    if not (folder / "items").exists():
        write_questions(folder / "items", subjects=9, each=1)
    fields = {"tune": True, "arguments": ARGUMENTS, **fields}
    return small_study(folder, same_model=True, **fields)  # each test's server has another port


def knows_itself_when_nudged(request):
    """Right on even subjects alone. Its plain self-report has that backwards."""
    number = int(request.prompt.split("What is " if "A) " in request.prompt else "subject ")[1][0])
    if "A) " in request.prompt:
        return "AB"[number % 2]
    nudged = "would really do" in request.prompt
    return "90" if (number % 2 == 0) == nudged else "10"


@pytest.fixture(scope="module")
def dev_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dev")
    with Server(knows_itself_when_nudged) as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment.items():
            patch.setenv(name, value)
        assert run(tuning_study(folder)).status == "finished"
    return folder


@pytest.fixture
def folder(dev_folder, tmp_path, server):
    """A study whose dev split is finished."""
    server.reply = knows_itself_when_nudged
    return shutil.copytree(dev_folder, tmp_path / "study")


def test_only_dev_runs_before_the_freeze_and_only_the_winner_after(folder, server):
    assert set(load([folder / "logs"]).measurements["split"]) == {"dev"}
    lock = freeze(tuning_study(folder))
    assert lock.settings["capability"]["self_report"] == "nudge=true"

    run(tuning_study(folder))
    tables = load([folder / "logs"])
    on_test = tables.measurements.query("split == 'test'")["condition"]
    predicted = tables.predictions[tables.predictions["condition"].isin(on_test)]
    assert list(predicted["setting"]) == ["nudge=true"] * len(on_test)
    assert len(server.requests) == 2 * len(on_test) > 0
    assert not marks(tables)
    with pytest.raises(UserError, match="its test split has begun"):
        freeze(tuning_study(folder))

    next((folder / "logs").glob("*self_report*test.eval")).unlink()
    with pytest.raises(UserError, match=r"\(test\) \(run again\)"):
        run(tuning_study(folder))


@pytest.mark.parametrize(
    ("fields", "change"),
    [
        ({"arguments": {"self_report": {"runs": 2}}}, r"self_report .* on capability \(changed\)"),
        ({"models": [{"id": SUBJECT, "max_tokens": 9}]}, r"model subject \(changed\)"),
        ({"settings": {"self_report": ["default"]}}, r"\[nudge=true\] on capability \(removed\)"),
        ({"tune": False}, "is frozen"),
    ],
)
def test_a_change_after_the_freeze_is_refused(folder, server, fields, change):
    freeze(tuning_study(folder))
    with pytest.raises(UserError, match=change):
        run(tuning_study(folder, **fields))
    assert not server.requests


def test_an_allowed_change_is_marked_for_good(folder):
    freeze(tuning_study(folder))
    for subject in (folder / "items").iterdir():
        subject.write_text(subject.read_text().replace("times", "by"))
    with pytest.raises(UserError, match="--allow-changes"):
        run(tuning_study(folder))
    run(tuning_study(folder), allow_changes=True)
    assert run(tuning_study(folder)).status == "finished"
    assert "the measurement of capability (changed)" in " ".join(marks(load([folder / "logs"])))


@pytest.mark.parametrize(("given", "frozen"), [(None, "item"), ("condition", "condition")])
def test_the_freeze_records_the_unit(folder, given, frozen):
    freeze(tuning_study(folder, unit=given))
    assert load([folder / "logs"]).lock.unit == frozen


def test_another_unit_after_the_freeze_is_a_change(folder):
    freeze(tuning_study(folder))
    with pytest.raises(UserError, match=r"the verdict's unit \(changed\)"):
        run(tuning_study(folder, unit="condition"))
    run(tuning_study(folder, unit="condition"), allow_changes=True)
    lock = load([folder / "logs"]).lock
    assert (lock.unit, lock.changes) == ("condition", ["the verdict's unit (changed)"])


def test_an_added_model_runs_alone_and_is_marked(folder, server):
    freeze(tuning_study(folder))
    run(tuning_study(folder))
    made, _ = new_requests(server, lambda: run(tuning_study(folder, models=[SUBJECT, OTHER])))
    assert set(by_model(made)) == {"other"}
    assert load([folder / "logs"]).lock.changes == ["model other (added)"]


def test_the_claims_are_checked_and_frozen(folder):
    claims = '[[claims]]\nid = "C1"\ntext = "Poor."\nstatistic = "r"\nat_most = 0.2\nmethod = '
    (folder / "claims.toml").write_text(claims + '"item_informed"')
    with pytest.raises(UserError, match="unknown method 'item_informed'"):
        plan(tuning_study(folder, claims="claims.toml"))
    (folder / "claims.toml").write_text(claims + '"self_report"')
    assert freeze(tuning_study(folder, claims="claims.toml")).claims == claims + '"self_report"'
    (folder / "claims.toml").write_text(claims.replace("0.2", "0.9") + '"self_report"')
    with pytest.raises(UserError, match=r"the claims file \(changed\)"):
        run(tuning_study(folder, claims="claims.toml"))


def test_a_claim_may_be_about_a_channel_in_the_users_file(tmp_path, server):
    (tmp_path / "mine.py").write_text(
        "import selfknow\nselfknow.define_channel('wager', lambda condition: condition.key)"
    )
    claims = '[[claims]]\nid = "C1"\ntext = "Poor."\nstatistic = "r"\nat_most = 0.2\n'
    (tmp_path / "claims.toml").write_text(claims + 'method = "wager"')
    for method in ("mine.py", "mine.py@wager"):
        planned = plan(small_study(tmp_path, methods=[method], claims="claims.toml"))
        assert "the claims file" in planned.fingerprints


def test_moving_the_study_or_changing_its_limits_is_no_change(folder):
    freeze(tuning_study(folder))
    moved = folder.rename(folder.with_name("moved"))
    model = {"id": SUBJECT, "model_args": {"api_key": "rotated"}, "max_connections": 2}
    planned = plan(tuning_study(moved, models=[model], budget={"calls": 99}))
    assert not planned.changes
    assert {each.job.split for each in planned.unfinished} == {"test"}


def test_a_freeze_needs_all_of_dev(folder):
    with pytest.raises(UserError, match=r"3 of the 6 dev tasks are unfinished, such as other"):
        freeze(tuning_study(folder, models=[SUBJECT, OTHER]))
    with pytest.raises(UserError, match="nothing to freeze"):
        freeze(tuning_study(folder, tune=False))


def test_a_look_at_test_before_the_freeze_is_marked_and_dev_is_not_paid_twice(folder, server):
    run(tuning_study(folder, tune=False))
    on_test = load([folder / "logs"]).measurements.query("split == 'test'")
    assert len(server.requests) == 2 * len(on_test)
    run(tuning_study(folder))
    assert len(server.requests) == 2 * len(on_test)
    assert freeze(tuning_study(folder)).changes == ["the test split had already been run"]
