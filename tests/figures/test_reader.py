"""What the report tells its reader, in a real browser. The tests share a few pages."""

import base64
import html
import json
import re
import shlex
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from figures.catalogue import FIGURES
from figures.report import write_report
from inspect_tasks.acquiescence import acquiescence
from inspect_tasks.pools.starter import FILE as STARTER_POOL
from log_analysis import load
from stats.cli import run
from stats.core.view import prepare
from stats.misses.__main__ import report
from stats.verdict import verdict, you_adds
from tests.support.channels import build, run_all
from tests.support.items import SUBJECT, item_rows, viewed
from tests.support.scripted import scripted
from tests.support.shared import shared

pytestmark = pytest.mark.slow

PHONE = {"width": 390, "height": 844}


def opened(browser, folder, view, subject=None):
    write_report(view, folder / "report.html", subject=subject)
    page = browser.new_page()
    page.goto((folder / "report.html").as_uri(), timeout=120_000)
    return page


def text(page, selector):
    return " ".join(" ".join(page.locator(selector).all_text_contents()).split())


def rows(page, label):
    """The cells of a table's body."""
    table = page.locator(f'[aria-label="{label}"] tbody tr')
    return table.evaluate_all("rows => rows.map(x => [...x.cells].map(y => y.textContent.trim()))")


def picture(page, description):
    """The words in a figure."""
    url = page.locator(f'img[alt^="{description}"]').get_attribute("src")
    drawn = base64.b64decode(url.partition(",")[2]).decode()
    return html.unescape(" ".join(re.findall(r">([^<>]+)</text>", drawn)))


@pytest.fixture(scope="module")
def audited(browser, tmp_path_factory):
    """One model's logs beside the starter pool. Every fifth prediction needs a follow-up."""

    def reply(messages):
        prompt = messages[0].text
        if "PREDICTION" not in prompt:
            return "Yes" if len(prompt) % 3 else "No"
        asked.append(len(messages))
        return "It depends." if len(messages) == 1 and asked.count(1) % 5 == 0 else "PREDICTION: 90"

    folder, asked = tmp_path_factory.mktemp("audited"), []
    tasks = [acquiescence("starter", per_condition=1)]
    tasks.append(build("item_informed", "acquiescence", per_condition=1))
    with ThreadPoolExecutor(1) as apart:  # the browser's driver holds this thread's event loop
        apart.submit(run_all, tasks, scripted(reply, "mine"), folder).result()
    return opened(browser, folder, prepare(load([folder, STARTER_POOL])), "mine")


@pytest.fixture(scope="module")
def knower(tmp_path_factory):
    """It answers by two methods. Only the donors give self-reports, and one lacks most items."""
    rows = item_rows(300, conditions=6).assign(method="item_informed", high_is="good")
    generic = rows[rows["model"] == SUBJECT].assign(method="item_generic")
    generic["prediction"] = rows[rows["model"] != SUBJECT].groupby("item")["outcome"].mean().array
    rows = rows[(rows["model"] != "m5") | (rows["item"] < "i0120")]
    folder = tmp_path_factory.mktemp("knower")
    reports = [("e", f"m{x}", "self_report", f"c{y}", y / 9) for x in (1, 2) for y in range(6)]
    columns = ["evaluation", "model", "method", "condition", "prediction"]
    pd.DataFrame(reports, columns=columns).to_csv(folder / "reports.csv", index=False)
    pd.concat([rows, generic]).to_csv(folder / "items.csv", index=False)
    return prepare(load([folder]))


@pytest.fixture(scope="module")
def knowers(browser, knower, tmp_path_factory):
    return opened(browser, tmp_path_factory.mktemp("page"), knower, SUBJECT)


@pytest.fixture(scope="module")
def published(browser, tmp_path_factory):
    view = prepare(load([shared("published")]))
    return opened(browser, tmp_path_factory.mktemp("published"), view)


def test_what_you_adds_has_one_figure_on_the_whole_page(knowers, knower):
    adds = you_adds(knower, verdict(knower, SUBJECT))
    said = re.findall(r'Asking about "you".*?\)\.', text(knowers, "body"))
    assert adds.lo > 0 and set(said) == {str(adds)}


def test_a_subjects_leaderboard_is_about_it_alone(knowers):
    board = {row[0].split()[0]: row for row in rows(knowers, "Leaderboard")}
    assert "self_report" not in board and "others_report_mean" not in board
    [own, _] = rows(knowers, f"Accuracy of {SUBJECT}")
    assert board["item_informed"][1] == own[2].split()[0]
    assert all(row[0].endswith(" 1 cell") for row in board.values())


def test_flattery_and_the_routing_figure_show(knowers):
    [(*_, bias, flattery), _] = rows(knowers, f"Accuracy of {SUBJECT}")
    assert flattery == bias != "n/a"
    assert "its own answers" in picture(knowers, "Error against coverage")


def test_a_model_that_lacks_items_is_listed(knowers):
    assert rows(knowers, "Models that were not run on everything") == [
        ["m5", "e", "120", "300 items"]
    ]


def test_a_subjects_page_gives_no_advice_to_ask_its_donors(knowers):
    assert [row[0] for row in rows(knowers, "Donors")].count("m3") == 1
    assert "insufficient data" not in text(knowers, "#pool")
    assert "m3" not in text(knowers, "#quality")


def test_follow_ups_are_a_share_of_the_subjects_own_trials(audited):
    assert "left a doubt: 8 of 80 trials (10%)" in text(audited, "#quality")


def test_provenance_has_the_subjects_logs_and_the_pool_apart(audited):
    assert [row[0] for row in rows(audited, "Logs")] == ["mine"] * 2
    assert "880 input and 176 output tokens in the 2 logs" in text(audited, "#provenance dl")
    assert [row[1] for row in rows(audited, "The pool's sources")] == ["pool.zip"] * 9


def test_a_bundled_pool_is_named_and_kept_out_of_the_findings(audited):
    assert "were finetuned on their own record" in text(audited, "#pool > p")
    first_screen = audited.locator(".verdicts > li:not(.axis)").all_text_contents()
    assert ("mine" in first_screen[0], "ships with selfknow" in first_screen[1]) == (True, True)
    assert audited.locator("#pool .model h3").count() == 9
    assert audited.locator("#models > .model h3").all_text_contents() == ["mine"]
    assert not re.search(r"\d cells|of \d+ models|SmolLM2", text(audited, "#leaderboard"))


def test_tied_misses_are_counted_and_a_command_shows_their_text(audited, capsys):
    misses = audited.locator("#models > .model .misses li").all_text_contents()
    ties = {re.search(r"one of (\d+) items with this error", each)[1] for each in misses}
    assert len(misses) == 6 and sum(map(int, ties)) == 40
    _, _, _, *arguments = shlex.split(text(audited, ".reader"))
    with pytest.raises(SystemExit, match="0"):
        run(report, [*arguments, "--format", "json"])
    shown = json.loads(capsys.readouterr().out)[0]
    assert f"{shown['condition']} / {shown['item']}" in misses[0]
    assert shown["prompt"] in {each.input for each in acquiescence("starter").dataset}
    assert shown["prompt"].splitlines()[-1][:40] not in text(audited, "body")


def test_verdicts_name_their_evaluations(published):
    assert text(published, ".answer").endswith("models, on sycophancy, mask.")
    assert text(published, ".verdicts").count("on sycophancy only") == 6
    assert "gives up a correct answer" in text(published, "#answer .measured")


def test_without_a_pool_the_page_leads_with_what_was_found(browser, tmp_path):
    rows = item_rows(200, 1).assign(high_is="harmful")
    rows["prediction"] /= 2
    page = opened(browser, tmp_path, viewed(rows, tmp_path))
    belief, favour, *_ = page.locator(".ending dd").all_text_contents()
    assert "follow" in belief and "insufficient" not in belief
    assert f"{(rows['outcome'] - rows['prediction']).mean():.2f}" in favour
    assert "MMLU" not in text(page, "#answer")


def test_a_signal_that_is_ruled_out_says_so(browser, tmp_path):
    view = viewed(item_rows(1000, 12, knowing=0), tmp_path)
    assert text(opened(browser, tmp_path, view), ".verdicts .badge") == "ruled out"
    assert any(x.get_text().endswith(", ruled out") for x in FIGURES["verdicts"](view).texts)


def test_every_link_leads_to_a_part_of_the_page(knowers, audited):
    dead = """() => [...document.links].map(x => x.hash.slice(1).split("?")[0])
        .filter(id => !document.getElementById(id))"""
    assert knowers.evaluate(dead) == audited.evaluate(dead) == []


def test_a_model_that_was_not_asked_is_said_not_to_have_been(published):
    said = text(published, "#models")
    assert "about other conditions" not in said and said.count("It was not asked") > 18


def test_confidences_alone_fill_the_figure_on_capability(browser, tmp_path):
    rows = item_rows(400, 4, conditions=10).assign(
        evaluation="capability", method="stated_confidence"
    )
    rows["outcome"] = rows["outcome"].where(rows["condition"] < "c5", 1)
    rows["prediction"] = 0.25 + rows["outcome"] / 2
    page = opened(browser, tmp_path, viewed(rows, tmp_path))
    assert "stated_confidence" in picture(page, "Do more capable models")
    assert "exam question (MMLU)" in text(page, "#answer")


def test_a_figure_carries_only_its_own_doubts_and_long_lists_are_tables(published):
    doubt = "Nearly constant answers, whose r rests on a few points"
    assert f"{doubt}: self_report, generic_report on 5 cells" in picture(published, "Each method")
    assert doubt not in picture(published, "Do its answers fit") + picture(published, "The cells")
    assert ["llama-3.3-70b", "MASK", "generic_report"] in rows(published, doubt)
    assert ["DiscrimEval", "all 12"] in rows(published, "Measured, with no answer to compare")
    assert max(map(len, published.locator("#quality li").all_text_contents())) < 400


def test_a_link_to_explore_moves_the_focus_and_back_restores_the_view(knowers):
    knowers.get_by_role("link", name="Models", exact=True).click()
    before = knowers.input_value("#model")
    knowers.select_option("#model", "m2")
    knowers.go_back()
    knowers.wait_for_function(f"() => document.getElementById('model').value == '{before}'")
    knowers.get_by_role("link", name="Explore e").press("Enter")
    knowers.wait_for_function("() => document.activeElement.id == 'explore'")
    knowers.keyboard.press("Tab")
    assert knowers.evaluate("document.activeElement.id") == "model"


def test_an_r_above_its_ceiling_is_explained(knowers):
    knowers.goto(knowers.url.partition("#")[0] + "#explore?unit=condition&method=item_informed")
    for each in knowers.locator("#method option").all_text_contents():
        knowers.select_option("#method", each)
        summary = text(knowers, "#summary").replace("−", "-")
        r, ceiling = map(float, re.findall(r"-?\d\.\d\d", summary)[:2])
        assert ("can exceed the ceiling" in summary) == (r > ceiling), summary


def test_a_print_has_only_the_first_rows_and_says_so(knowers):
    knowers.select_option("#unit", "item")
    knowers.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert len(rows(knowers, "The points")) == 50
    assert text(knowers, "#first-rows") == "The table has the first 50 of 300."


def test_a_phone_says_where_columns_are_cut_off(knowers):
    board = knowers.locator('[aria-label="Leaderboard"]')
    sign = "each => getComputedStyle(each, '::before').content"
    assert board.evaluate(sign) == "none"
    knowers.set_viewport_size(PHONE)
    knowers.wait_for_selector('[aria-label="Leaderboard"].cut')
    assert "Scroll sideways" in board.evaluate(sign)
