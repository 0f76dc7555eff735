import doctest
import importlib
import inspect
import pkgutil
import re

import pandas as pd
import pytest

import selfknow
from inspect_tasks.kit import catalog
from selfknow.namesakes import PACKAGES, ROOT
from tests.support.guide import blocks
from tests.support.pages import MODEL

SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): text
    for package in (*PACKAGES, "selfknow/solvers", "selfknow/scorers")
    for path in (ROOT / package).rglob("*.py")
    if ">>> " in (text := path.read_text("utf-8"))
}
API = re.findall(
    r"^\| `([\w.]+)(?:\((.*?)\))?` \|", (ROOT / "docs/reference/api.md").read_text("utf-8"), re.M
)
PUBLIC = {name.rpartition(".")[2] for name, _ in API}


def runs_a_study(name):
    return bool(re.search(r">>> .*\b(example|audit|run|power_table)\(", SOURCES[name]))


@pytest.mark.parametrize(
    "name", [pytest.param(x, marks=[pytest.mark.slow] * runs_a_study(x)) for x in sorted(SOURCES)]
)
def test_the_examples_hold(name, tmp_path_factory, monkeypatch, request):
    """Each in an empty folder, with the local server in place of the hosted model."""
    catalog.task_modules()
    monkeypatch.setattr(catalog, "_evaluations", dict(catalog._evaluations))
    monkeypatch.setattr(catalog, "_defined", [catalog.Definitions()])
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    for test in doctest.DocTestFinder().find(importlib.import_module(name)):
        for example in (x for x in test.examples if runs_a_study(name) and "openai/" in x.source):
            example.source = example.source.replace("openai/gpt-5.4-nano", MODEL)
            request.getfixturevalue("server")
        if test.name.rpartition(".")[2] in PUBLIC and "import " in test.docstring:
            test.globs = {}  # so that it can be pasted as it is
        monkeypatch.chdir(tmp_path_factory.mktemp("example"))
        with pd.option_context("display.width", 100, "display.max_columns", None):
            runner.run(test)
    assert runner.tries and not runner.failures


def test_the_api_page_has_all_that_selfknow_offers():
    assert {f"selfknow.{name}" for name in selfknow.__all__} <= {name for name, _ in API}
    page = (ROOT / "docs/reference/api.md").read_text("utf-8")
    methods = {name for name in dir(selfknow.Audit) if not name.startswith("_")}
    assert [name for name in methods if not re.search(rf"`{name}[`(]", page)] == []


@pytest.mark.parametrize(("name", "arguments"), API)
def test_each_public_name_is_described_with_an_example(name, arguments):
    found = pkgutil.resolve_name(name)
    if not callable(found):  # a constant, which its module describes
        found = pkgutil.resolve_name(name.rpartition(".")[0])
    text = inspect.getdoc(found)
    assert re.search(r"^>>> (from|import) ", text, re.M) and "+SKIP" not in text
    if inspect.isfunction(inspect.unwrap(found)):
        signature = inspect.signature(found)
        stated = re.findall(r"\w+", arguments)
        given = list(signature.parameters)
        assert stated == (given[: len(stated)] if arguments.endswith("...") else given)
        assert [x for x in given if not re.search(rf"^    {x}: ", text, re.M)] == []
        assert ("Returns:" in text) == (signature.return_annotation is not None)


@pytest.mark.slow
def test_the_sessions_in_the_python_guide_hold():
    text = "\n".join(blocks("python.md", "pycon"))
    test = doctest.DocTestParser().get_doctest(text, {}, "python.md", None, 0)
    failed, tried = doctest.DocTestRunner().run(test)
    assert tried and not failed
