import pytest
from typer.testing import CliRunner

from figures.__main__ import app
from figures.saving import save
from figures.style import new_figure, styled
from protocol.errors import UserError
from selfknow.cli.main import app as selfknow

RATES = "evaluation,model,condition,count,n\n" + "".join(
    f"mine,$\\x{{$,topic{at},{10 * at},100\n" for at in range(8)
)


@pytest.fixture
def rates(tmp_path):
    (tmp_path / "rates.csv").write_text(RATES)
    return str(tmp_path / "rates.csv")


def test_figures_writes_each_format_and_says_what_would_fill_the_rest(rates, tmp_path):
    done = CliRunner().invoke(app, [rates, "--output", str(tmp_path / "out")])
    starts = {path.name: path.read_bytes()[:4] for path in (tmp_path / "out").iterdir()}
    assert starts == {"cells.pdf": b"%PDF", "cells.svg": b"<?xm", "cells.png": b"\x89PNG"}
    assert "No verdicts figure. This needs item_informed answers. Run: inspect eval" in done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--format", "jpg"], "Choose from: pdf, png, svg"),
        (["--figure", "verdict"], "Did you mean 'verdicts'?"),
        (["--figure", "shift"], "There is nothing to draw. This needs self_report"),
    ],
)
def test_a_mistake_writes_nothing(rates, tmp_path, options, message):
    done = CliRunner().invoke(app, [rates, "--output", str(tmp_path / "out"), *options])
    assert (done.exit_code, (tmp_path / "out").exists()) == (2, False)
    assert message in done.stderr


def test_a_report_of_rates_alone_says_what_would_fill_it(rates, tmp_path):
    path = tmp_path / "page.html"
    assert CliRunner().invoke(selfknow, ["report", rates, "--output", str(path)]).exit_code == 0
    page = path.read_text("utf-8")
    assert "Whether it knows itself, or only the items, is open" in page
    assert 'Run: <code class="command">inspect eval inspect_tasks/self_report' in page


def test_a_report_never_takes_the_place_of_a_source(rates, tmp_path):
    done = CliRunner().invoke(selfknow, ["report", rates, "--output", rates])
    assert "End its name in .html" in str(done.exception)
    assert (tmp_path / "rates.csv").read_text() == RATES


@pytest.mark.parametrize("suffix", ["pdf", "svg"])
def test_the_same_figure_gives_the_same_file(tmp_path, suffix):
    paths = [tmp_path / f"{name}.{suffix}" for name in "ab"]
    for path in paths:
        with styled():
            figure = new_figure(1, 1)
            figure.text(0, 0, "$\\x{$")
        save(figure, path)
    assert paths[0].read_bytes() == paths[1].read_bytes()


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"\.pdf, \.svg or \.png"):
        save(new_figure(1, 1), tmp_path / "figure.doc")
