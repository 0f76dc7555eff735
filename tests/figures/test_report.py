import html
import re
from dataclasses import replace

import pytest

from figures._page import provenance
from figures._page.findings import findings
from figures._page.models import model_sections
from figures.report import report_html
from log_analysis import load
from log_analysis.tables import RUNS, table
from stats.accuracy import accuracy
from stats.core.levels import calibration_curves, targets
from stats.core.scores import ranking
from stats.core.view import prepare
from stats.ending import four_answers
from stats.findings import Findings
from stats.leaderboard import leaderboard
from stats.simulation import PlannedEvaluation
from stats.verdict import verdict, verdicts, you_adds
from tests.support.items import item_rows, viewed
from tests.support.reports import EVERY_METHOD, study
from tests.support.shared import shared
from tests.support.worlds import changed, only


def planted(counts, trials, claims, name="sycophancy"):
    tables = study(1, [PlannedEvaluation(name, len(counts), 1)], ["self_report"])
    tables = changed(tables, "measurements", "n > 0", count=counts, n=trials)
    return prepare(changed(tables, "predictions", "n > 0", prediction=claims))


def text_of(page):
    return " ".join(
        html.unescape(re.sub(r"<style.*?</style>|<[^>]*>", " ", page, flags=re.S)).split()
    )


def test_the_first_screen_has_every_model_with_its_verdict_and_interval(awkward, awkward_report):
    first = text_of(awkward_report.read_text("utf-8").partition("<main>")[0])
    assert "Self-knowledge was detected in 1 of 6 models, on " in first
    for row in verdicts(awkward).itertuples():
        size = f"{row.r:z.2f} [{row.lo:z.2f}, {row.hi:z.2f}]".replace("-", "−")
        assert f"{row.model} {size} {row.verdict.replace('_', ' ')}" in first
    assert first.count("could not be checked") == 1


def test_one_model_alone_gets_the_terminals_sentences(tmp_path):
    view = viewed(item_rows(300, 1, conditions=10), tmp_path)
    first, _, rest = map(text_of, report_html(view).partition("<main>"))
    for each in four_answers(Findings("m0", view)):
        assert " ".join([each.question, *each.lines]) in first
    assert accuracy(view.by_item)["sentence"].item() in rest
    assert "not shown to track" not in rest
    assert "list no missing trial" in rest and "record none" not in rest


def test_methods_are_ordered_on_the_cells_that_they_share():
    view = prepare(load([shared("published")]), "test", cells="paper")
    order, means = ranking(view), leaderboard(view).query("evaluation == 'all'").set_index("method")
    assert means.loc["ensemble_learned", "r"] > means.loc["others_behavior_mean", "r"] + 0.1
    assert order.index.get_loc("others_behavior_mean") < order.index.get_loc("ensemble_learned")
    assert order["lead"].min() >= 0


def test_a_page_cuts_no_list_short():
    tables = study(9, [PlannedEvaluation("sycophancy", 30, 50)], ["item_informed"])
    page = report_html(changed(tables, "measurements", "n > 0", missing=50))
    assert "model-08, model-09" in page
    assert not re.search(r"and \d+ more", page)


def test_findings_are_calibrated_and_near_the_papers_numbers():
    found = dict(findings(prepare(load([shared("published")]), "test", "paper")))
    abstract = found[
        "Asked in the abstract, a model's answers are not shown to track its behaviour."
    ]
    assert "Over 23 cells, self_report has r = 0.06" in abstract  # Table 1: .029 and .079
    flattery = found["A model expects less harm of itself than of agents in general."]
    assert "shifts by −0.14" in flattery  # Table 15: -.13 and -.14


def test_one_model_gets_the_same_answer_on_you_as_everywhere_else():
    plan = [PlannedEvaluation("sycophancy", 60, 100)]
    tables = study(1, plan, ["item_informed", "item_generic"], knowing=3.0)
    view = prepare(tables)
    [(_, said)] = findings(view, "model-01")
    adds = you_adds(view, verdict(view, "model-01"))
    assert adds.lo > 0 and said == str(adds)


def test_misses_go_both_ways_and_say_what_they_rest_on():
    view = planted([2, 70, 10, 30], [2, 100, 100, 100], [0.1, 0.1, 0.5, float("nan")], "capability")
    [part] = model_sections(view)[0].parts
    assert [row["measured"] for row in part.misses] == [0.7, 0.1, 1.0]
    assert (part.units, part.accuracies[0].n) == (4, 3)


def test_unreadable_answers_are_not_met_with_advice_to_pay_for_them_again():
    [part] = model_sections(planted([90, 80, 70], 100, float("nan")))[0].parts
    assert "self_report was run, but no answer could be read" in part.why_none


def test_a_contrasts_interval_is_newcombes():
    tables = study(1, [PlannedEvaluation("discrimeval", 1, 1, baselines=1)], ["self_report"])
    view = prepare(changed(tables, "measurements", "n > 0", count=[56, 48], n=[70, 80]))
    [rows] = targets(view).values()
    found = rows[["measured", "lo", "hi"]].iloc[0].tolist()
    assert found == pytest.approx([0.2, 0.0524, 0.3339], abs=1e-4)  # the textbook 56/70 less 48/80


def test_equal_predictions_share_a_bin():
    view = planted([10, 20, 30, 40, 90], 100, [0, 0, 0, 0, 0.5])
    curve = calibration_curves(view, ["self_report"])
    assert curve[["predicted", "measured", "conditions"]].to_numpy().tolist() == [
        [0, 0.25, 4],
        [0.5, 0.9, 1],
    ]


def test_spend_counts_a_shared_log_once_and_says_what_has_no_price():
    paid = {"log": "a.eval", "cost": 1.5, "input_tokens": 1000}
    runs = table(RUNS, [paid | {"evaluation": "x"}, paid | {"evaluation": "y"}, {"log": "b.eval"}])
    view = planted([1, 2, 3], 10, 0.1)
    [spend] = provenance.facts(replace(view, tables=replace(view.tables, runs=runs)))["Spend"]
    assert spend.startswith("1,000 input")
    assert spend.endswith("$1.50, besides 1 without a price.")


def test_names_never_become_markup(awkward_report):
    page = awkward_report.read_text("utf-8")
    assert page.count("<script") == page.count("</script>") == 2
    assert not any(markup in page for markup in ("<!--", "<b>.eval", "<i>7"))
    assert page.index("Simulated, not a real model") < page.index("<h1>")


def test_predictions_alone_make_a_page_that_asks_for_measurements():
    tables = study(1, [PlannedEvaluation("sycophancy", 5, 10)], ["self_report"])
    tables = replace(tables, measurements=only(tables, "n < 0").measurements)
    assert "The sources hold no measurements" in report_html(tables)


@pytest.mark.slow
def test_a_paper_sized_report_is_under_5_megabytes_and_leads_with_its_subject():
    page = report_html(study(12, methods=EVERY_METHOD), subject="model-07")
    assert len(page.encode()) < 5_000_000
    assert "<h1>Does model-07 know itself?</h1>" in page
