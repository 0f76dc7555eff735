import doctest
import importlib

import pytest

from selfknow.namesakes import PACKAGES, ROOT

MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for package in (*PACKAGES, "selfknow/solvers", "selfknow/scorers")
    for path in (ROOT / package).rglob("*.py")
    if ">>> " in path.read_text("utf-8")
}


@pytest.mark.parametrize("name", sorted(MODULES))
def test_the_examples_hold(name):
    failed, tried = doctest.testmod(importlib.import_module(name))
    assert tried and not failed
