import shutil
from dataclasses import replace

import pytest

from figures.report import write_report
from stats.core.view import prepare
from stats.simulation import PlannedEvaluation, model_names
from tests.support.reports import AWKWARD, long_name, renamed, study


@pytest.fixture(scope="session")
def awkward():
    """Six models whose names are markup, formulas or very long. The first knows itself."""
    names = dict(zip(model_names(6), [*AWKWARD, long_name("six")], strict=True))
    plans = (PlannedEvaluation("sycophancy", 40, 100), PlannedEvaluation("capability", 12, 100))
    tables = study(6, plans, knowing=[2.0, 0, 0, 0, 0, 0])
    tables = renamed(tables, model=names.get, condition=lambda key: f"{key}</script><!--")
    rows = tables.measurements.assign(log="my logs/<b>.eval", sample="<i>7")
    return prepare(replace(tables, measurements=rows))


@pytest.fixture(scope="session")
def awkward_report(awkward, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_report(awkward, path)
    return path


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium: apt-get install chromium")
    with playwright.sync_playwright() as driver:
        running = driver.chromium.launch(executable_path=chromium)
        yield running
        running.close()
