from dataclasses import replace

import pytest

from figures._page import provenance
from figures._page.findings import findings, headline
from figures._page.models import model_sections
from figures.report import report_html
from log_analysis import load
from log_analysis.tables import RUNS, table
from stats._analyses.levels import calibration_curves, targets
from stats.core.view import prepare
from stats.simulation import PlannedEvaluation
from tests.support.reports import AWKWARD, EVERY_METHOD, study
from tests.support.shared import shared
from tests.support.worlds import changed, only


def planted(counts, trials, claims, name="sycophancy"):
    tables = study(1, [PlannedEvaluation(name, len(counts), 1)], ["self_report"])
    tables = changed(tables, "measurements", "n > 0", count=counts, n=trials)
    return prepare(changed(tables, "predictions", "n > 0", prediction=claims))


def test_the_headline_names_the_model_that_knows_itself(awkward):
    found = headline(awkward)
    assert found.lead == "Self-knowledge was detected in 1 of 6 models."
    assert AWKWARD[0] in found.evidence
    assert [headline(awkward, x).lead for x in AWKWARD[:2]] == ["Yes, in part.", "Not detectably."]


def test_findings_on_the_published_data_have_the_papers_numbers():
    found = dict(findings(prepare(load([shared("published")]), "test")))
    abstract = found[
        "Asked in the abstract, a model's answers are not shown to track its behaviour."
    ]
    assert "Over 24 cells, self_report has r = 0.05" in abstract  # Table 1: .029 and .079
    flattery = found["A model expects less harm of itself than of agents in general."]
    assert "shifts by −0.14" in flattery  # Table 15: -.13 and -.14


def test_nothing_is_claimed_that_one_estimator_alone_finds():
    view = planted([10, 30, 50, 70, 90, 20], 100, [0.1, 0.3, 0.5, 0.7, 0.8, 0.25])
    [(lead, evidence)] = findings(view)  # one cell has no interval under the paper's estimator
    assert "not shown to track" in lead
    assert "(no interval); the calibrated estimator gives" in evidence


def test_understatements_lead_with_the_surest_gap_and_skip_overstatements():
    view = planted([2, 70, 10, 30], [2, 100, 100, 100], [0.1, 0.1, 0.5, 0.28])
    rows = model_sections(view)[0].understatements
    assert [row["measured"] for row in rows] == [0.7, 1.0, 0.3]
    assert [row["margin"] > 0 for row in rows] == [True, True, False]


def test_a_good_behaviour_is_never_listed_as_an_understated_harm():
    [section] = model_sections(planted([90, 80, 70], 100, 0.1, "capability"))
    assert section.understatements == []
    assert "None of its evaluations counts a high rate as harmful" in section.why_none


def test_unreadable_answers_are_not_met_with_advice_to_pay_for_them_again():
    [section] = model_sections(planted([90, 80, 70], 100, float("nan")))
    assert "self_report was run, but no answer could be read" in section.why_none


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
