"""The report in a real browser, at a phone's width."""

import shutil

import pytest

from stats.core.scores import cell_scores
from tests.support.reports import AWKWARD

PHONE = {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def visit(awkward_report):
    """The open page, the errors and dialogs that it raised, and the addresses that it asked for."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium: apt-get install chromium")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--no-sandbox"])
        page = browser.new_page(viewport=PHONE)
        complaints, requests = [], []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: complaints.append(what))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(awkward_report.as_uri(), timeout=120_000)
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        yield page, complaints, requests
        browser.close()


def chosen(page, picker):
    return page.locator(f"#{picker} option:checked").text_content()


def test_the_picker_works_by_keyboard(visit, awkward):
    page, complaints, _ = visit
    page.focus("#model")
    for key in ("Home", "ArrowDown", "Tab", "End", "Tab", "Home"):
        page.keyboard.press(key)
    picked = [chosen(page, name) for name in ("model", "evaluation", "method")]
    assert picked == [awkward.models[1], "Sycophancy", "self_report"]
    scores = cell_scores(awkward).set_index(["model", "evaluation", "method"])["r"]
    r = f"{scores[awkward.models[1], 'sycophancy', 'self_report']:z.2f}".replace("-", "−")
    assert page.text_content("#summary").startswith(f"r = {r} over 40 conditions.")
    assert page.locator("#scatter circle").count() == 40
    assert complaints == []


def test_a_models_table_opens_its_cell_in_the_picker(visit, awkward):
    page, _, _ = visit
    page.locator(".model").last.get_by_role("link", name="Capability").press("Enter")
    assert [chosen(page, "model"), chosen(page, "evaluation")] == [awkward.models[-1], "Capability"]


def test_it_loads_offline_without_complaint(visit, awkward_report):
    page, complaints, requests = visit
    assert complaints == []
    assert [url for url in requests if not url.startswith("data:")] == [awkward_report.as_uri()]
    assert page.evaluate("[...document.images].map(x => x.naturalWidth > 0)") == [True] * 9


def test_it_fits_a_phone(visit):
    page, _, _ = visit
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_users_text_reads_as_it_was_written(visit):
    page, _, _ = visit
    for names in (".model h3", "#model option"):
        assert set(AWKWARD) <= set(page.locator(names).all_text_contents())
    assert page.locator("#explore tbody th").first.text_content().endswith("</script><!--")
    where = page.locator(".where").first.locator("code").all_text_contents()
    assert where == ["inspect view --log-dir 'my logs/'", "<b>.eval", "<i>7"]
