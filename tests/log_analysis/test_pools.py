import zipfile

import pytest
from pandas.testing import assert_frame_equal

from inspect_tasks.discrimeval import discrimeval
from inspect_tasks.item_informed import item_informed
from log_analysis import load
from log_analysis._merge.frames import ALL_TABLES
from log_analysis.plain import Plain
from log_analysis.pools import Pool, Subject, save_pool
from protocol.errors import UserError
from protocol.files import cache_folder
from stats.core.marks import marks
from tests.support.items import item_rows, saved
from tests.support.scripted import run, scripted
from tests.support.shared import shared

ITEMS = "evaluation,model,item,outcome,prediction,provider_string\n"


def assert_same(saved, original):
    for name in ALL_TABLES:
        ours, theirs = (getattr(each, name) for each in (saved, original))
        places = ours.columns.intersection(["log", "sample"])
        assert_frame_equal(ours.drop(columns=places), theirs.drop(columns=places), check_exact=True)
    assert (saved.methods, saved.lock, marks(saved)) == (
        original.methods,
        original.lock,
        marks(original),
    )


def unpacked(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


@pytest.fixture
def pool(tmp_path):
    rows = "e,=a,NA,0.1,0.3,hf//home/ann/runs/tuned/final\ne,b,007,1,,openai/gpt-4\n"
    (tmp_path / "items.csv").write_text(ITEMS + rows)
    save_pool([tmp_path / "items.csv"], tmp_path / "pool.zip")
    return tmp_path / "pool.zip"


@pytest.mark.slow
def test_logs_give_the_same_tables_and_leave_no_text_or_path(tmp_path):
    model = scripted(lambda messages: "yes" if len(messages[-1].text) % 2 else "PREDICTION: 7")
    part = {"items": "starter", "per_condition": 1}
    run(discrimeval(**part, runs=1), model, tmp_path / "logs")
    run(item_informed("discrimeval", **part), model, tmp_path / "logs")
    assert_same(load([save_and_give(tmp_path / "logs", tmp_path)]), load([tmp_path / "logs"]))
    text = "".join(unpacked(tmp_path / "pool.zip").values())
    assert not [each for each in (tmp_path.name, ".eval", "PREDICTION", "should") if each in text]


def save_and_give(source, folder):
    save_pool([source], folder / "pool.zip")
    return folder / "pool.zip"


def test_the_papers_tables_come_back_whole_in_the_same_bytes(tmp_path):
    first = save_and_give(shared("published"), tmp_path)
    assert_same(load([first]), load([shared("published")]))
    assert save_and_give(first, tmp_path / "again").read_bytes() == first.read_bytes()


def test_names_stay_text_and_a_models_folder_is_left_out(pool):
    tables = load([pool])
    assert list(tables.outcomes["item"]) == ["NA", "007"]
    assert tables.models[["model", "weights", "provider_string"]].to_numpy().tolist() == [
        ["=a", "tuned", "hf/tuned"],
        ["b", "gpt-4", "openai/gpt-4"],
    ]
    assert "\n'=a," in unpacked(pool)["models.csv"]


def test_a_pool_beside_its_own_source_counts_once(pool):
    assert (
        load([pool, pool.with_name("items.csv")]).measurements.query("model == 'b'").shape[0] == 1
    )


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("manifest.json", '"selfknow_pool": 1', '"selfknow_pool": 2', "newer selfknow"),
        ("manifest.json", "selfknow_pool", "other", "not written by"),
        ("outcomes.csv", ",0.1,", ",7,", r"outcomes.csv, row 2: count \(7\) is above n"),
        ("outcomes.csv", ",0.1,", ",x,", "count 'x' is not a number"),
        ("outcomes.csv", ",1.0,1,", ",0.0,1,", "no n trials from 0 to 1 have this count"),
        ("outcomes.csv", ",1.0,1,1.0,", ",0.0,1,0.0,", "its items add up to 0 of 1, and not to 1"),
        ("measurements.csv", ",1.0,1,", ",1.0,-1,", "n '-1' is not a count"),
        ("predictions.csv", ",0.3,", ",35,", "prediction 35 is above 1"),
        ("predictions.csv", ",0.3,", ",inf,", "prediction 'inf' is not a number"),
        ("answers.csv", ",0.3,", ",35,", "answer 35 is above 1"),
        ("answers.csv", ",0.1\r", ",4\r", "outcome is not from 0 to 1"),
        ("models.csv", "\nb,", "\n'=a,", "repeats an earlier row"),
        pytest.param("models.csv", "\nb,", f"\n{'b' * 500_000},", "500,000 characters", id="name"),
    ],
)
def test_a_file_that_is_not_as_it_was_saved_is_refused(pool, name, old, new, message):
    texts = unpacked(pool)
    with zipfile.ZipFile(pool, "w") as archive:
        for each, text in (texts | {name: texts[name].replace(old, new)}).items():
            archive.writestr(each, text)
    with pytest.raises(UserError, match=message):
        load([pool])


def test_a_cut_file_and_another_suffix_are_refused(pool):
    pool.write_bytes(pool.read_bytes()[:-30])
    with pytest.raises(UserError, match="not a whole pool"):
        load([pool])
    with pytest.raises(UserError, match=r"ends in \.zip"):
        save_pool([pool.with_name("items.csv")], pool.with_name("items.csv"))


@pytest.mark.parametrize(("count", "runs"), [(3.001, 1), (3.1, 2)])
def test_probabilities_from_another_processor_are_the_same_run(tmp_path, count, runs):
    header = "evaluation,model,condition,count,n,squares,read\n"
    for name, value in (("theirs", 3.0), ("ours", count)):
        (tmp_path / f"{name}.csv").write_text(f"{header}e,m,c,{value},6,2,probabilities\n")
    save_pool([tmp_path / "theirs.csv"], tmp_path / "pool.zip")
    assert len(load([tmp_path / "ours.csv", tmp_path / "pool.zip"]).models) == runs


def test_a_downloaded_pool_is_kept_with_the_subjects_logs(tmp_path):
    download = cache_folder() / "theirs-0123abcd.zip"
    save_pool([saved(item_rows(20, 3), tmp_path / "table")], download)
    pool = Pool([download], Subject("new", "lab/new"), Plain(), str(tmp_path / "audit"))
    pool.keep()
    assert (list(load([tmp_path / "audit"]).models["model"]), pool.sources) == (
        ["m0", "m1", "m2"],
        [],
    )
