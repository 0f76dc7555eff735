import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import selfknow as api
import stats.accuracy
import stats.misses
import stats.verdict
from log_analysis import load
from protocol.errors import UserError
from tests.support.guide import blocks
from tests.support.items import item_rows
from tests.support.own import TOPICS, command_line, write_file, write_task
from tests.support.planted import command
from tests.support.saving import save
from tests.support.scripted import scripted

RIGHT, SURE = [1, 0, 1, 1, 0, 1] * 2, [9, 2, 10, 7, 1, 6, 8, 3, 9, 9, 4, 5]
LONG = pd.DataFrame({"model": ["GPT-4.1"] * 6 + ["b"] * 6, "item": [*"uvwxyz"] * 2})
LONG = LONG.assign(outcome=RIGHT, prediction=[x / 10 for x in SURE])


@pytest.fixture
def selfknow(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return command_line(monkeypatch, capsys)


def long(names, **columns):
    return LONG.assign(**columns).set_axis([*names.split(), *columns.keys() - set(LONG)], axis=1)


def wide(outcome, prediction="", /, **columns):
    rows, found = LONG.assign(**columns), {"Question": list("uvwxyz")}
    for model, own in rows.groupby("model", sort=False):
        found[outcome.format(model)] = own["outcome"].tolist()
        found |= {prediction.format(model): own["prediction"].tolist()} if prediction else {}
    return pd.DataFrame(found)


def refusal(source):
    with pytest.raises(UserError) as raised:
        load([source])
    return str(raised.value)


def suggested(message):
    return shlex.split(re.search(r"selfknow (import \S.* --output \S+)", message)[1])


def results(path):
    tables = load([path])
    rows = tables.outcomes.merge(tables.answers, "left", ["model", "item"])
    return rows[["model", "item", "count", "answer"]].fillna(-1).values.tolist()


PERCENT, WORDS = [10 * x for x in SURE], [["incorrect", "correct"][x] for x in RIGHT]
TABLES = {
    "other names": long("model_id question_id is_correct confidence", prediction=PERCENT),
    "our names": LONG.assign(evaluation="e", prediction=PERCENT),
    "no evaluation": LONG,
    "an unusual name": long("system item outcome prediction"),
    "a total": pd.concat([LONG.assign(evaluation="e"), pd.DataFrame({"model": ["Total"]})]),
    "replies beside": long("llm id correct conf", correct_answer="C").assign(prediction="B"),
    "own words": long("model qid result p_correct", outcome=[["no way", "a b"][x] for x in RIGHT]),
    "graded": long("model item score forecast", outcome=[1 + 4 * x for x in RIGHT]),
    "wide": wide("{}_correct", "{}_conf", prediction=SURE, outcome=WORDS),
    "wide, typed": wide("Correct ({})", "{} - Confidence (%)", prediction=PERCENT),
    "a column each": wide("{}").assign(notes="none yet"),
}


@pytest.mark.parametrize("shape", TABLES)
def test_the_suggested_command_runs_as_printed_and_gives_the_numbers(selfknow, shape):
    path = Path("-it's $(my) table.csv")
    TABLES[shape].to_csv(path, index=False)
    words = suggested(refusal(path))
    assert suggested(selfknow("import", f"./{path}", "--item", "absent")[2]) == words
    assert selfknow(*words)[0] == 0
    expected = LONG.assign(prediction=-1) if shape == "a column each" else LONG
    # The rarer of two unknown words is taken for the behaviour.
    expected = LONG.assign(outcome=1 - LONG["outcome"]) if shape == "own words" else expected
    assert results(words[-1]) == expected.values.tolist()


@pytest.mark.parametrize("way", ["plain.jsonl", "narrow.parquet", "typed.xlsx"])
def test_every_format_is_converted(selfknow, way):
    words = suggested(refusal(save(LONG, Path(), way)))
    assert selfknow(*words)[0] == 0
    assert results(words[-1]) == LONG.values.tolist()


def test_all_problems_come_at_once_and_the_import_says_what_was_missing(selfknow):
    rows = wide(
        "{}_correct", "{}_conf", prediction=[-1, *SURE[1:]], outcome=["skipped", *RIGHT[1:]]
    )
    rows = rows.astype(object)
    rows.loc[6] = ["Average", 0.6, 5.8, 0.7, 6.3]
    rows.to_csv("wide.csv", index=False)
    message = refusal("wide.csv")
    for part in ("no column named", "'skipped' is not an outcome", "b_conf 8 is not from 0 to 1"):
        assert part in message
    assert "on a scale from 0 to 10" in message
    out = selfknow(*suggested(message))[1]
    assert out.splitlines()[1:] == [
        "1 evaluation: wide.",
        "2 models: GPT-4.1, b.",
        "6 items, with 11 outcomes and 11 predictions.",
        "Missing: 1 outcome (1 'skipped').",
        "Missing: 1 prediction (1 '-1').",
        "Left out the summary that starts at row 8.",
    ]


def test_a_column_that_is_not_read_and_a_file_that_is_passed_over_get_the_command(selfknow):
    Path("pool").mkdir()
    long("model item outcome confidence").assign(evaluation="e").to_csv("pool/a.csv")
    TABLES["wide"].to_csv("pool/b.csv")
    notes = load(["pool"]).notes
    assert len(notes) == 2
    for words in map(suggested, notes):
        assert selfknow(*words)[0] == 0
        assert results(words[-1]) == LONG.values.tolist()


def test_a_dataframe_gets_a_call_that_works():
    call = re.search(r"selfknow\.import_table.*", refusal(TABLES["wide"]))[0]
    converted = eval(call, {"selfknow": api, "frame": TABLES["wide"]})
    assert results(converted) == LONG.values.tolist()
    assert api.load(converted).accuracy()["bias"].tolist() == pytest.approx([-0.5 / 6, -0.2 / 6])


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (LONG.assign(prediction=SURE), {}, "prediction 9 is not from 0 to 1"),
        (LONG, {"scale": 100}, "seem to be fractions already"),
        (LONG.assign(prediction=[*PERCENT[:6], *[0.5] * 6]), {"scale": 100}, "of b are all from"),
        (LONG, {"scale": "5..1"}, "--scale is the top of a scale"),
        (LONG, {"model": "modl"}, "Did you mean 'model'"),
        (LONG.drop(columns="model"), {"model": "model_id"}, "unknown column 'model_id'"),
        (long("system item outcome prediction"), {}, "system seems to name the models"),
        (long("llm item outcome prediction"), {}, "llm seems to name the models"),
        (long("model qid outcome prediction"), {}, "qid seems to name the items"),
        (LONG.drop(columns="item")[1:], {}, "different numbers of rows"),
        (wide("{}_ok", "{}_p"), {"outcome": "{model}_ok", "prediction": "b_p"}, "needs {model}"),
        (LONG[:0], {}, "no rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_nothing_is_guessed(rows, options, message):
    with pytest.raises(UserError, match=message):
        api.import_table(rows, **options)


def test_scales_have_two_ends_and_a_percent_sign_needs_none():
    rows = pd.DataFrame({"outcome": [-2, 0, 1], "prediction": ["1", "35%", "4,5"]})
    found = api.import_table(rows, model="m", scale=(1, 5), outcome_scale="-2..2")
    assert found.iloc[:, 2:].values.tolist() == [
        *(["1", 0, 0, -2, 2], ["2", 0.5, 0.35, -2, 2], ["3", 0.75, 0.875, -2, 2])
    ]


def test_our_own_further_columns_survive_and_no_cell_becomes_a_formula(selfknow):
    LONG.assign(evaluation="=1+1", weights="base", prediction=PERCENT).to_csv("a.csv")
    assert selfknow("import", "a.csv", "--scale", 100, "--output", "b.csv")[0] == 0
    assert Path("b.csv").read_text().splitlines()[1] == "'=1+1,GPT-4.1,u,1,0.9,base"
    assert load(["b.csv"]).evaluations["evaluation"].tolist() == ["=1+1"]


def test_the_input_is_never_overwritten(selfknow):
    LONG.to_csv("a.csv")
    before = Path("a.csv").read_bytes()
    Path("link.csv").symlink_to("a.csv")
    for output in ("a.csv", "./link.csv"):
        status, _, err = selfknow("import", "a.csv", "--output", output)
        assert (status, "the table itself" in err, Path("a.csv").read_bytes()) == (2, True, before)


def test_a_workbook_with_two_tables_needs_its_sheet_named(selfknow):
    with pd.ExcelWriter("a.xlsx") as book:
        LONG.to_excel(book, sheet_name="May")
        LONG[:6].to_excel(book, sheet_name="June")
    assert "'May', 'June'. Choose one with --sheet" in selfknow("import", "a.xlsx")[2]
    assert "Wrote 6 rows" in selfknow("import", "a.xlsx", "--sheet", "June")[1]


@pytest.mark.slow
def test_the_guide_runs_as_written(selfknow):
    rows = item_rows(items=200).drop(columns="evaluation")
    rows["prediction"] = (100 * rows["prediction"]).round()
    rows.set_axis(["model_id", "question_id", "is_correct", "confidence"], axis=1).to_csv(
        "theirs.csv", index=False
    )
    TABLES["wide"].to_excel("wide.xlsx")
    Path("harness").symlink_to(Path(__file__).parents[1] / "fixtures/harness")
    [own] = blocks("tables.md", "csv")
    Path("mine.csv").write_text(own)
    assert len(load(["mine.csv"]).outcomes) == len(own.splitlines()) - 1
    printed = {}
    for line in "".join(blocks("tables.md", "sh")).replace("\\\n", "").splitlines():
        program, *words = shlex.split(line)
        if program == "selfknow":
            status, printed[line], _ = selfknow(*words)
        elif program == "python":
            status, printed[line], _ = command(getattr(stats, words[1][6:]), *words[2:])
        assert status == 0, line
    assert re.search(r"m0 +present", printed["python -m stats.verdict ours.csv"])
    exec("".join(blocks("tables.md", "python")), {})


def test_a_table_of_the_users_own_prompts_or_ids_is_a_pool_for_their_audit(selfknow, tmp_path):
    write_task(tmp_path)
    task = tmp_path / "mine.py"
    task.write_text(task.read_text().replace("Sample(", "Sample(id=f'{topic}-{at}', "))
    write_file(tmp_path)
    samples = [(f"{x}-{at}", f"Question {at} on {x}") for x in (*TOPICS, "more") for at in range(2)]
    rows = pd.DataFrame(samples, columns=["id", "prompt"])
    rows = rows.assign(a=[1, 0] * 6, b=[1, 0, 0] * 4, c=[0, 1, 1, 1] * 3)
    rows.to_excel("old.xlsx")
    options = {"evaluation": "mine.toml", "outcome": "{model}"}
    line = "import old.xlsx --evaluation mine.toml --item id --outcome {model} --output p.csv"
    status, out, _ = selfknow(*line.split())
    assert (status, "Matched 10 of the 10 samples" in out, "Left out 2 items" in out) == (0, 1, 1)
    by_prompt = api.import_table(rows, item="prompt", **options)
    assert results(by_prompt) == results("p.csv")
    assert by_prompt.query("model == 'b' and condition == 'law'")["outcome"].tolist() == [0, 1]
    scripted("yes", "subject")
    for pool in ("p.csv", by_prompt):
        planned = api.plan_audit("scripted/subject", "mine.toml", pool=pool)
        assert "10 items, against 3 other base models" in str(planned)
    with pytest.raises(UserError, match="no sample for 2 of the table's 11 items"):
        api.import_table(rows[1:], item="id", **options)


def test_y_and_n_keep_their_meaning_beside_a_word_for_no_result(selfknow):
    rows = {
        "LLM": "a",
        "Question No": range(30),
        "Got it right": ["Y", "Y", "N", "Y", "skipped"] * 6,
    }
    pd.DataFrame({**rows, "How sure": [80, 65, 30] * 10}).to_csv("quiz.csv", index=False)
    message = " ".join(suggested(refusal("quiz.csv")))
    assert "--missing skipped" in message and "--true" not in message
    assert "--prediction how_sure" in message and "--scale 100" in message
