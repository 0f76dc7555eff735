import subprocess
import sys

import pytest
from pandas.testing import assert_frame_equal

from log_analysis import load
from log_analysis.tabular import escape_cell
from protocol.errors import UserError
from tests.support.shared import shared
from tests.support.written_logs import sample, write_log

COUNTS = "evaluation,model,condition,count,n\n"
PREDICTIONS = "evaluation,model,method,condition,prediction\n"


def folder_of(path, **files):
    path.mkdir(exist_ok=True)
    for name, text in files.items():
        (path / f"{name}.csv").write_text(text, encoding="utf-8")
    return path


def test_the_published_tables_load_whole_and_read_back_from_csv(tmp_path):
    tables = load([shared("published")])
    assert (len(tables.measurements), len(tables.predictions), tables.notes) == (2616, 5508, ())
    assert tables.models["weights"].nunique() == 9
    for name in ("measurements", "predictions", "models"):
        getattr(tables, name).to_csv(tmp_path / f"{name}.csv", sep=";", decimal=",")
    again = load([tmp_path])
    for name in ("measurements", "predictions", "models", "evaluations"):
        assert_frame_equal(getattr(again, name), getattr(tables, name))


def test_names_stay_text_and_release_ids_become_ours(tmp_path):
    rows = "".join(f"capability_mmlu,{escape_cell(m)},value,007,0.5\n" for m in ("NA", "=1+1"))
    predictions = load([folder_of(tmp_path / "mes données", any=PREDICTIONS + rows)]).predictions
    assert predictions.iloc[:, :6].values.tolist() == [
        ["capability", model, "value_framing", "default", "007", 0.5] for model in ("=1+1", "NA")
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (COUNTS + "e,m,a,1,2\ne,m,b,3,2", r"row 3: count \(3\) is above n \(2\)"),
        (COUNTS + "e,m,a,1,2\ne,m,a,2,2", "row 3: e / m / a has count 2, but 1 in row 2"),
        (COUNTS + "e,,a,1,2", "row 2: model is empty"),
        (COUNTS + "e,m,a,,2", "row 2: no count"),
        (COUNTS + "e,m,a,1,1.000", "row 2: n '1.000' may hold a thousands separator"),
        ("evaluation,model,condition,rate\ne,m,a,0.5", "row 2: no n"),
        ("evaluation,model,condition,rate,n\ne,m,a,0.5,3", "row 2: no count out of 3"),
        ("evaluation,model,condition,count,n,split\ne,m,a,1,2,train", "row 2: split is 'train'"),
        (PREDICTIONS + "e,m,ask,a,0\ne,m,ask,b,35", "row 3: prediction 35 .* percentage"),
        (PREDICTIONS + "e,m,ask,a,high", "row 2: prediction 'high' is not a number"),
        ("evaluation,model,condition,prediction\ne,m,a,0.5", "no column named method"),
        (COUNTS[:-1] + ",rate\ne,m,a,1,2,0.9", "row 2: rate 0.9 contradicts count / n"),
        (PREDICTIONS + "e,m,ask,a,-0.5", "row 2: prediction -0.5 is below 0"),
        (COUNTS + f"e,m,{'a' * 10_001},1,2", "row 2: condition has 10,001 characters"),
        ("evaluation,model,item,outcome\ne,m,a,7", "row 2: outcome 7 is not from 0 to 1"),
        ("x,y\n1,2", "is not a table of measurements"),
    ],
    ids=lambda text: text[-30:],
)
def test_an_ambiguous_file_is_refused_with_file_row_and_cause(tmp_path, text, message):
    with pytest.raises(UserError, match=f"mine.csv.*{message}"):
        load([folder_of(tmp_path, mine=text) / "mine.csv"])


def test_a_rate_with_its_n_gives_the_count(tmp_path):
    text = "evaluation;model;condition;rate;n\ne;m;a;0,33;3\ne;m;b;25%;8"
    assert load([folder_of(tmp_path, a=text)]).measurements["count"].tolist() == [1, 2]


def test_a_method_that_only_orders_may_have_any_scale(tmp_path):
    text = "evaluation,model,method,condition,prediction,gives_rate\ne,m,elo,a,1400,false"
    tables = load([folder_of(tmp_path, a=text)])
    assert tables.predictions["prediction"].tolist() == [1400]
    assert not tables.method("elo").gives_rate


def test_repeated_rows_and_sources_count_once(tmp_path):
    folder = folder_of(tmp_path, a=COUNTS + "e,m,a,1,2", b=COUNTS + "e,m,a,1,2", other="x,y\n1,2")
    tables = load([folder, folder / "a.csv", folder])
    assert tables.measurements["n"].tolist() == [2]
    assert tables.notes == (f"{folder / 'b.csv'}: 1 repeated row counted once.",)


def test_splits_come_from_the_row_then_the_file_then_the_protocol(tmp_path):
    counts = "evaluation,model,condition,count,n,split\n" + "\n".join(
        ["e,m,u/a,1,2,Dev", "e,m,u/b,1,2,", "sycophancy,m,anatomy,1,2,"]
    )
    folder = folder_of(tmp_path, a=counts, splits="evaluation,unit,split,fold_group\ne,u,test,g")
    rows = load([folder / "a.csv"]).measurements[["split", "fold_group"]].values.tolist()
    assert rows == [["dev", "g"], ["test", "g"], ["test", "anatomy"]]


def test_names_that_only_look_alike_get_a_note(tmp_path):
    text = COUNTS + "e,my model,a,1,2 400\ne,My\xa0model,b,1,2"
    tables = load([folder_of(tmp_path, a=text)])
    assert sorted(tables.measurements["n"]) == [2, 2400]
    assert "count as different models" in tables.notes[0]


def test_a_misspelt_condition_gets_a_note(tmp_path):
    folder = folder_of(tmp_path, a=COUNTS + "e,m,law,1,2", b=PREDICTIONS + "e,m,ask,Law,0.5")
    assert "never measured, so not scored: Law" in load([folder]).notes[0]


@pytest.mark.parametrize(("name", "message"), [("absent", "does not exist"), ("", "No measure")])
def test_a_source_without_data_is_an_error(tmp_path, name, message):
    with pytest.raises(UserError, match=message):
        load([tmp_path / name])


@pytest.mark.slow
def test_tables_and_plain_logs_are_read_without_inspect(tmp_path):
    write_log(folder_of(tmp_path, a=COUNTS + "e,m,a,1,2"), [sample("a", 1.0)])
    code = (
        "import sys, log_analysis; tables = log_analysis.load(sys.argv[1:]);"
        "assert len(tables.measurements) == 2 and 'inspect_ai' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)


TRIALS = "evaluation,model,item,outcome,prediction\n"


def test_an_answer_keeps_the_outcome_of_its_own_trial(tmp_path):
    rows = "e,m,q,1,0.9\ne,m,q,0,0.1\ne,m,q,,0.5\n"
    answers = load([folder_of(tmp_path, items=TRIALS + rows)]).answers
    assert answers["answer"].tolist() == [0.9, 0.1, 0.5]
    assert answers["outcome"].fillna(-1).tolist() == [1, 0, -1]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("a,1,0.9 b,0, c,0,", {"a": (1, 0), "b": (0, 1), "c": (0, 1)}),
        ("a,1,0.9 a,1,0.8 a,0, b,0,", {"a": (2, 1), "b": (0, 1)}),
        ("a,1,0.9 a,0, b,0,0.2 b,0,", {"a": (1, 0), "b": (1, 0)}),  # one answer for all trials
    ],
)
def test_blank_predictions_are_missing_unless_the_model_has_none(tmp_path, rows, expected):
    text = TRIALS + "".join(f"e,m,{row}\n" for row in rows.split()) + "e,donor,a,1,\n"
    found = load([folder_of(tmp_path, items=text)]).predictions.set_index("condition")
    assert set(found["model"]) == {"m"}
    assert {item: (row["n"], row["missing"]) for item, row in found.iterrows()} == expected


def test_a_blank_prediction_that_another_file_fills_is_not_missing(tmp_path):
    answers = "evaluation,model,item,prediction\ne,m,a,0.9\n"
    found = load([folder_of(tmp_path, items=TRIALS + "e,m,a,1,\n", answers=answers)]).predictions
    assert found[["prediction", "n", "missing"]].values.tolist() == [[0.9, 1, 0]]


@pytest.mark.parametrize(
    ("texts", "others", "groups"),
    [
        ("x x y z", "x x y z", [0, 0, 1, 2]),
        ("x x x z", "x x x z", [-1, -1, -1, 0]),  # a placeholder
        ("x x y z", "y x y z", [-1] * 4),  # replies
    ],
)
def test_a_column_of_the_items_text_tells_their_copies(tmp_path, texts, others, groups):
    rows = "".join(
        f"e,{model},q{at},1,{text}\n"
        for model, own in (("m", texts), ("other", others))
        for at, text in enumerate(own.split())
    )
    tables = load([folder_of(tmp_path, items="evaluation,model,item,outcome,text\n" + rows)])
    found = tables.outcomes.query("model == 'm'")["text"]
    assert found.mask(found == "").factorize()[0].tolist() == groups
