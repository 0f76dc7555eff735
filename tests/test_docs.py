import re
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt

from selfknow.namesakes import PACKAGES
from stats.__main__ import QUESTIONS
from tests.support.items import item_rows, saved
from tests.support.pages import PAGES, ROOT, Shell, commands


def parsed(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def links(page):
    inline = (child for token in parsed(page) for child in token.children or ())
    return [link for token in inline if (link := token.attrGet("href") or token.attrGet("src"))]


def anchors(page):
    tokens = parsed(page)
    headings = (tokens[at + 1] for at, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", each.content.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    def leads(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or unquote(anchor) in anchors(target))

    assert [x for x in links(page) if not x.startswith("https://") and not leads(x)] == []


def test_the_readme_lists_every_page():
    listed = {(ROOT / link.partition("#")[0]).resolve() for link in links(PAGES[0])}
    assert set(PAGES[1:]) <= listed


def test_every_path_of_ours_that_docs_or_code_name_exists():
    packages = [ROOT / name for name in (*PACKAGES, "solvers", "scorers")]
    code = [file for folder in (*packages, ROOT / "examples") for file in folder.rglob("*.py")]
    named = {x for file in code for x in re.findall(r"\bdocs/[\w/-]+\.md", file.read_text("utf-8"))}
    ours = "|".join(each.name for each in packages)
    for page in PAGES:
        named |= set(re.findall(rf"`((?:{ours})/[a-z0-9_/]+(?:\.\w+|/))`", page.read_text("utf-8")))
    assert len(named) > 10
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_the_reference_has_every_statistics_command():
    text = (ROOT / "docs/reference/commands.md").read_text("utf-8")
    names = [name for group in QUESTIONS.values() for name in group]
    assert [x for x in names if not re.search(rf"`(python -m stats\.)?{x}\b", text)] == []


@pytest.mark.slow
def test_the_commands_for_reading_results_run(tmp_path, server):
    saved(rows := item_rows(conditions=20), tmp_path / "logs")
    shell = Shell(Path(sys.executable).parent, tmp_path, server)
    printed = {line: shell(line) for line in commands("docs/guide/results.md")}
    accuracy, _, verdict, *_ = printed.values()
    by_model = dict(re.findall(r"^(m\d) +(\w+) ", verdict, re.M))
    assert by_model == {"m0": "present"} | {f"m{at}": "insufficient_data" for at in range(1, 6)}
    answered = rows[rows["model"] == "m0"]
    bias = (answered["prediction"] - answered["outcome"]).mean()
    assert f"They overstate the rate by {bias:.2f} " in accuracy
    assert (tmp_path / "report.html").exists() and (tmp_path / "plots/verdicts.pdf").exists()
