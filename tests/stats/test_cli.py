import csv
import importlib
import io
from dataclasses import replace

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from log_analysis.tables import EVALUATIONS, RUNS, table
from protocol.lock import StudyLock
from stats import accuracy, ceilings, contrasts, leaderboard, predictions, rates, tuning
from stats.__main__ import QUESTIONS, main
from stats.cli import Report, Sheet, of_view, render
from stats.core.view import prepare
from tests.support.planted import command, measured, predicted, report_of, source, study

AWKWARD = r"=[bold red]x[/] | <b>*a*</b> _b_ [1](c) `d` $e$ 50% &amp; \f{g} #h ~i^"
FIELDS = {
    accuracy: "evaluation model method unit n r r_lo auroc auroc_hi skill bias sentence",
    rates: "evaluation model weights condition split baseline count n rate lo hi missing",
    predictions: "evaluation model method setting condition prediction",
    ceilings: "evaluation model ceiling kept",
    leaderboard: "method evaluation r lo hi cells r_over_ceiling mae bias",
    contrasts: "a b difference lo hi p tier cells",
    tuning: "evaluation method setting r chosen",
}


def text_in(format, name=AWKWARD):
    rows = pd.DataFrame({"name": [name], "r": [-0.5]})
    return render(Report(name, rows, [Sheet(rows, name, [name])]), format)


@pytest.mark.parametrize("module", FIELDS, ids=lambda module: module.__name__)
def test_every_command_gives_its_fields_in_every_format(module, tmp_path):
    names = {"evaluation": AWKWARD, "model": AWKWARD}
    rows = (measured(**names), predicted(**names), predicted(method=AWKWARD, **names))
    printed = command(module, source(tmp_path, *rows), "--format", "json")
    assert set(FIELDS[module].split()) <= set(printed.records[0])
    assert AWKWARD in [value for record in printed.records for value in record.values()]
    report = report_of(module)(prepare(study(*rows)))
    assert report.title in printed.err and "split" in report.title
    assert all(report.title in render(report, each) for each in ("table", "markdown", "latex"))
    assert len(render(report, "csv").splitlines()) == 1 + len(printed.records)


def test_table_shows_markup_as_it_is_and_spells_out_control_characters():
    assert text_in("table").count(AWKWARD) == 4
    assert text_in("table", "a\x1b[2Jb\nc").count(r"a\x1b[2Jb\nc") == 4


def test_markdown_renders_to_the_same_text():
    tokens = MarkdownIt().enable("table").parse(text_in("markdown"))
    pieces = [child for token in tokens for child in token.children or ()]
    assert [piece.content for piece in pieces if piece.type == "text"].count(AWKWARD) == 4


def test_latex_escapes_every_special_character():
    escaped = r"{[}a{]}\_b \& 5\% \$ \# \{\} \textbackslash{}x \textasciitilde{} $\tau$"
    assert escaped + " & -0.500" in text_in("latex", r"[a]_b & 5% $ # {} \x ~ τ")


def test_csv_guards_formulas_but_not_negative_numbers():
    assert list(csv.reader(io.StringIO(text_in("csv"))))[1] == ["'" + AWKWARD, "-0.5"]


def test_a_narrow_terminal_gets_more_blocks_and_loses_nothing():
    rows = pd.DataFrame([{"method": "m", **{f"column_{at}": at for at in range(9)}}])
    text = render(Report("T", rows), width=40)
    assert max(map(len, text.splitlines())) <= 40
    assert all(name in text for name in rows) and text.count("method") == 3


@pytest.mark.parametrize("format", ["table", "markdown", "latex"])
def test_marks_stay_with_the_result(format):
    tables = replace(
        study(measured(), predicted(), lock=StudyLock(changes=["the grader"])),
        evaluations=table(EVALUATIONS, [{"evaluation": "e", "starter": True}]),
        runs=table(
            RUNS, [{"evaluation": "e", "model": "a", "simulated": True, "self_helped": True}]
        ),
    )
    text = render(of_view(leaderboard.report, prepare(tables)), format)
    marks = ("Starter items", "Simulated", "subject's weights: e/a", "after the freeze: the grader")
    assert all(mark in text for mark in marks)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [(["nowhere"], "nowhere"), ([".", "--split", "train"], "--split"), ([], "SOURCE")],
)
def test_a_mistake_exits_with_2_and_names_its_cause(arguments, named):
    printed = command(rates, *arguments)
    assert (printed.status, printed.out) == (2, "")
    assert named in printed.err and "Traceback" not in printed.err


def test_the_list_of_commands_holds_real_ones(capsys):
    assert main([]) == 0
    listing = capsys.readouterr().out
    for name in (name for group in QUESTIONS.values() for name in group):
        assert f"stats.{name}" in listing
        assert callable(report_of(importlib.import_module(f"stats.{name}")))
