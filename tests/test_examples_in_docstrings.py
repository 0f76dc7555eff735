import doctest
import importlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for package in ROOT.glob("*/__init__.py")
    for path in sorted(package.parent.rglob("*.py"))
    if ">>> " in path.read_text("utf-8") and package.parent.name != "tests"
]


@pytest.mark.parametrize("name", sorted(MODULES))
def test_the_examples_hold(name):
    failed, tried = doctest.testmod(importlib.import_module(name))
    assert tried and not failed
