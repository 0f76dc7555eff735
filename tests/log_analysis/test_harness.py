"""On the output of lm-evaluation-harness 0.4.13 for two small models: see the fixture's README."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax

from log_analysis import load
from log_analysis.pools import save_pool
from protocol.errors import UserError
from selfknow import import_table
from stats.core.view import prepare
from stats.forecast import forecast
from tests.support.own import command_line

FIXTURE = Path(__file__).parents[1] / "fixtures/harness"
GPT2 = "openai-community__gpt2"
RESULTS = [json.loads(path.read_text()) for path in sorted(FIXTURE.glob("*/results_*"))]


def copied(folder, *without):
    return shutil.copytree(FIXTURE, folder / "runs", ignore=shutil.ignore_patterns(*without))


@pytest.fixture
def quiz(tmp_path):
    """Only the tasks that leave no choice of metric."""
    return copied(tmp_path, "samples_quiz_norm_*", "samples_sums_*")


def edit(folder, pattern, change):
    [path] = folder.glob(pattern)
    texts = path.read_text().splitlines() if path.suffix == ".jsonl" else [path.read_text()]
    path.write_text("\n".join(json.dumps(change(json.loads(text))) for text in texts))


def rates(tables):
    sums = tables.outcomes.groupby(["model", "evaluation"])[["count", "n"]].sum()
    return (sums["count"] / sums["n"]).to_dict()


def test_a_folder_is_a_source_and_a_pool_with_the_harnesss_own_rates(quiz, tmp_path):
    expected = {(x["model_name"], "quiz"): x["results"]["quiz"]["acc,none"] for x in RESULTS}
    tables = load([quiz])
    assert rates(tables) == expected
    assert tables.notes == ("Passed over prose: no metric scores each item from 0 to 1.",)
    assert tables.evaluations["high_is"].tolist() == ["good"]
    assert set(tables.answers["method"]) == {"option_probability"}
    save_pool([quiz], tmp_path / "pool.zip")
    assert rates(load([tmp_path / "pool.zip"])) == expected
    for name in ("results_*", "samples_quiz_*"):
        assert rates(load(quiz.glob(f"*/{name}"))) == expected


@pytest.mark.parametrize(
    ("choice", "reply"),
    [
        ("acc,none", "exact_match,first-number"),
        ("acc_norm,none", "exact_match,last-number"),
        ("acc_mutual_info,none", "exact_match,last-number"),
    ],
)
def test_every_metric_and_filter_gives_the_harnesss_own_rate(choice, reply):
    rows = import_table(FIXTURE, metric=[choice.removesuffix(",none"), reply.partition(",")[2]])
    found = rows.groupby(["model", "evaluation"])["outcome"].mean()
    for each in RESULTS:
        for task, key in (("quiz_norm", choice), ("sums", reply)):
            assert found[each["model_name"], task] == pytest.approx(each["results"][task][key])


@pytest.mark.parametrize("metric", ["acc", "acc_norm", "acc_mutual_info"])
def test_the_probability_is_that_of_the_option_which_the_metric_chose(metric):
    rows = import_table(FIXTURE / GPT2, metric=[metric, "first-number"])
    rows = rows[rows["evaluation"] == "quiz_norm"]
    [path] = (FIXTURE / GPT2).glob("samples_quiz_norm_*")
    for line, found in zip(path.read_text().splitlines(), rows["prediction"], strict=True):
        sample = json.loads(line)
        shares = softmax([float(each[0]) for each in sample["filtered_resps"][:3]])
        [chosen] = np.flatnonzero(np.isclose(shares, found))
        assert (chosen == sample["doc"]["answer"]) == sample[metric]


def test_a_choice_of_metric_is_named_with_a_command_that_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError) as raised:
        load([FIXTURE])
    _, norm, sums, _, line = str(raised.value).splitlines()
    assert norm == "  quiz_norm: acc or acc_norm or acc_mutual_info"
    assert sums == "  sums: exact_match,first-number or exact_match,last-number"
    assert command_line(monkeypatch, capsys)(*shlex.split(line)[1:])[0] == 0
    assert len(rates(load(["harness-imported.csv"]))) == 6
    with pytest.raises(UserError, match="Did you mean 'acc_norm'"):
        import_table(FIXTURE, metric="acc_nrom")


def test_an_older_harness_named_neither_filter_nor_metrics(tmp_path):
    def older(sample):
        sample["arguments"] = [list(each.values()) for each in sample["arguments"].values()]
        return {k: v for k, v in sample.items() if k not in ("filter", "metrics")}

    folder, options = copied(tmp_path), {"metric": ["acc_norm", "last-number"]}
    for task in ("sums", "quiz_norm"):
        edit(folder / GPT2, f"samples_{task}_*", older)
    assert import_table(folder, **options).equals(import_table(FIXTURE, **options))


def test_revisions_stay_apart_and_of_two_runs_the_fuller_counts(quiz):
    later, short = (shutil.copytree(quiz / GPT2, quiz / name) for name in ("later", "short"))
    arguments = "pretrained=openai-community/gpt2,revision=step9"
    edit(later, "results_*", lambda x: x | {"config": {"model_args": arguments}})
    [path] = short.glob("samples_quiz_*")
    path.write_text(path.read_text().splitlines()[0])
    tables = load([quiz])
    assert tables.outcomes.groupby("model").size().tolist() == [8, 8, 8]
    assert tables.models["weights"].tolist()[1:] == ["gpt2", "gpt2"]
    assert "may be cut short" in load([short]).notes[-1]


def test_a_model_with_other_prompts_is_no_donor_and_totals_alone_are_named(quiz):
    def donors():
        view = prepare(load([quiz]), ceilings=False)
        return len(view.comparable(view.cells[0]))

    assert donors() == 1
    edit(quiz / GPT2, "samples_quiz_*", lambda x: x | {"prompt_hash": x["prompt_hash"][::-1]})
    assert donors() == 0
    edit(quiz / GPT2, "results_*", lambda x: x | {"chat_template": "{{ messages }}"})
    assert donors() == 1
    for path in quiz.glob("*/samples_*"):
        path.unlink()
    with pytest.raises(UserError, match="with --log_samples"):
        load([quiz])


def test_the_probability_is_not_taken_for_a_self_report():
    rows = import_table(FIXTURE / GPT2, metric=["acc", "first-number"])
    rows = rows.assign(evaluation="e", item=rows.index.astype(str)).drop(columns="digests")
    assert "self" not in set(forecast(prepare(load([rows])))["predictor"])
