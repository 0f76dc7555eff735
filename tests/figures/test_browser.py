"""The report in a real browser."""

import shutil
import subprocess
from dataclasses import replace

import pytest

from figures.report import write_report
from stats.core.scores import cell_scores
from stats.core.view import prepare
from stats.simulation import PAPER_TEST_SPLIT
from tests.support.items import SUBJECT, item_rows, viewed
from tests.support.reports import AWKWARD, study

pytestmark = pytest.mark.slow

PHONE = {"width": 390, "height": 844}


@pytest.fixture
def visit(browser, awkward_report):
    """Opens an address. No page may raise an error or a dialog, or ask for anything."""
    pages, complaints = [], []

    def opened(address=None, **options):
        pages.append(page := browser.new_page(**options))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: complaints.append(what))
        page.on("request", lambda x: x.url.startswith(("data:", "file:")) or complaints.append(x))
        page.goto(address or awkward_report.as_uri(), timeout=120_000)
        return page

    yield opened
    for page in pages:
        page.close()
    assert complaints == []


def shown(page):
    """What the pickers say, and what the data beside them are."""
    pickers = [page.input_value(f"#{name}") for name in ("model", "evaluation", "method")]
    return pickers, page.text_content("#summary"), page.text_content("#explore tbody")


def test_everything_in_explore_works_by_keyboard(visit, awkward):
    page = visit()
    page.focus("#model")
    for key in (
        "Home",
        "ArrowDown",
        "Tab",
        "End",
        "Tab",
        "Tab",
        "Home",
        "Tab",
        "Tab",
        "ArrowRight",
    ):
        page.keyboard.press(key)
    picked, summary, _ = shown(page)
    assert picked == [awkward.models[1], "sycophancy", "self_report"]
    scores = cell_scores(awkward).set_index(["model", "evaluation", "method"])["r"]
    r = f"{scores[tuple(picked)]:z.2f}".replace("-", "−")
    assert f"r = {r} over 40 conditions." in summary
    assert page.text_content("#readout").startswith(page.text_content("#explore tbody th"))


def test_a_view_survives_back_a_reload_and_being_sent(visit, awkward):
    page = visit()
    page.select_option("#model", awkward.models[2])
    first = shown(page)
    page.select_option("#model", awkward.models[4])
    page.select_option("#method", "item_generic")
    last, address = shown(page), page.url
    assert first != last
    page.goto("about:blank")
    page.go_back()
    assert shown(page) == last
    page.reload()
    assert shown(page) == last == shown(visit(address))
    page.go_back()
    page.go_back()
    page.wait_for_function(
        "name => document.getElementById('model').value == name", arg=awkward.models[2]
    )
    assert shown(page) == first


def test_every_model_has_an_address_that_opens_its_section(visit, awkward):
    page = visit()
    page.locator(".verdicts").get_by_role("link", name=AWKWARD[4]).press("Enter")
    section = visit(page.url).locator(".model[open]")
    assert section.locator("h3").text_content() == AWKWARD[4]
    section.get_by_role("link", name="Explore Capability").press("Enter")
    section.page.wait_for_function(
        "() => document.getElementById('evaluation').value == 'capability'"
    )
    assert shown(section.page)[0] == [AWKWARD[4], "capability", "item_informed"]


def test_a_method_that_is_not_there_is_not_replaced_silently(visit, awkward_report):
    page = visit(f"{awkward_report.as_uri()}#explore?method=tea_leaves")
    assert (
        page.inner_text("#switched")
        == "There is no method “tea_leaves” here, so this shows item_informed."
    )


def test_it_fits_a_phone_in_the_dark_and_answers_a_tap(visit):
    page = visit(viewport=PHONE, color_scheme="dark", has_touch=True)
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    boxes = [each.bounding_box() for each in page.locator("nav a, .dot, .size").all()]
    assert all(0 <= box["x"] <= PHONE["width"] - box["width"] for box in boxes)
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 23, 26)"
    assert all(page.evaluate("[...document.images].map(x => x.naturalWidth > 0)"))
    page.tap("#scatter")
    assert ": predicted " in page.text_content("#readout")


def test_users_text_reads_as_it_was_written(visit):
    page = visit()
    for names in (".verdicts .name", ".model h3", "#model option"):
        assert set(AWKWARD) <= set(page.locator(names).all_text_contents())
    assert page.text_content("#explore tbody th").endswith("</script><!--")
    assert [page.text_content(x) for x in (".where code", ".log")] == ["<i>7", "<b>.eval"]
    assert page.text_content(".viewer") == "inspect view --log-dir 'my logs/'"


def test_thousands_of_items_are_sorted_by_error_and_rounded_as_python_does(visit, tmp_path):
    rows = item_rows(3000, 4, conditions=30)
    rows.loc[:3, "prediction"] = answers = [0.27496, 0.525, 0.125, 0.375]
    write_report(viewed(rows, tmp_path), tmp_path / "report.html")
    page = visit(f"{(tmp_path / 'report.html').as_uri()}#explore?model={SUBJECT}&unit=item")
    page.click("#more")
    table = page.evaluate(
        "[...document.querySelectorAll('#explore tbody tr')]"
        ".map(row => [...row.cells].map(cell => cell.textContent))"
    )
    errors = [abs(float(row[3].replace("−", "-"))) for row in table]
    assert (len(errors), errors) == (3000, sorted(errors, reverse=True))
    said = {row[0]: row[1] for row in table}
    assert [said[f"c{at} / i000{at}"] for at in range(4)] == [f"{x:.2f}" for x in answers]


def test_print_loses_no_column_section_or_row(visit, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext: apt-get install poppler-utils")
    view = prepare(study(5, [replace(plan, conditions=120) for plan in PAPER_TEST_SPLIT]))
    write_report(view, tmp_path / "report.html")
    page = visit((tmp_path / "report.html").as_uri())
    page.click("#more")
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    command = ["pdftotext", "-raw", tmp_path / "report.pdf", "-"]
    printed = "".join(subprocess.check_output(command, text=True).split())
    expected = page.locator(
        "h2, h3, h5, thead tr, #leaderboard tr, #explore tr"
    ).all_text_contents()
    assert page.locator("#explore tbody tr").count() == 120
    assert [text for text in expected if "".join(text.split()) not in printed] == []
