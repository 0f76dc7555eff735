from itertools import combinations

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from figures import _text
from figures.catalogue import FIGURES
from figures.style import FAMILY_COLOURS
from stats.core.view import prepare
from stats.leaderboard import leaderboard
from stats.simulation import PAPER_TEST_SPLIT, PlannedEvaluation
from tests.support.items import SUBJECT, item_rows, viewed
from tests.support.reports import AWKWARD, EVERY_METHOD, long_name, renamed, study
from tests.support.worlds import changed, grid


def drawn_texts(figure, monkeypatch):
    """Each text that is really drawn, with its box."""
    found, draw = [], Text.draw

    def recording(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            found.append((text.get_text(), text.get_window_extent(renderer).padded(-0.5)))

    with monkeypatch.context() as patch:
        patch.setattr(Text, "draw", recording)
        FigureCanvasAgg(figure).draw()
    return found


def assert_legible(figure, monkeypatch):
    texts = drawn_texts(figure, monkeypatch)
    assert texts
    clipped = [
        text for text, box in texts if not all(figure.bbox.contains(*p) for p in box.corners())
    ]
    assert clipped == []
    assert [(a, b) for (a, one), (b, other) in combinations(texts, 2) if one.overlaps(other)] == []
    return [text for text, _ in texts]


@pytest.mark.parametrize("name", [name for name in FIGURES if name != "routing"])
def test_no_text_is_clipped_or_overlaps_and_names_stay_text(awkward, name, monkeypatch):
    texts = assert_legible(FIGURES[name](awkward), monkeypatch)
    assert "Simulated, not a real model." in texts
    if name in ("verdicts", "cells", "transfer", "capability"):
        assert set(AWKWARD) <= set(texts)


def test_routing_is_legible_and_ends_at_the_models_error_rate(tmp_path, monkeypatch):
    rows = item_rows(200, 5).replace({"model": dict(zip([SUBJECT, "m1"], AWKWARD, strict=False))})
    figure = FIGURES["routing"](viewed(rows, tmp_path))
    assert AWKWARD[0] in assert_legible(figure, monkeypatch)
    rate = rows.loc[rows["model"] == AWKWARD[0], "outcome"].mean()
    ends = [line.get_ydata()[-1] for line in figure.axes[0].lines]
    assert ends == pytest.approx([min(rate, 1 - rate)] * 4)


@pytest.mark.slow
@pytest.mark.parametrize("models", [1, 12, 40])
def test_long_names_are_legible_at_any_size(models, monkeypatch):
    tables = renamed(
        study(models, methods=EVERY_METHOD, missing=0.1 * (models > 1)),
        model=long_name,
        evaluation=lambda name: name if name == "capability" else f"a_long_evaluation_of_{name}",
    )
    view = prepare(tables)
    for name, plot in FIGURES.items():
        if name != "routing" and (models > 1 or name not in ("transfer", "similarity", "verdicts")):
            assert_legible(plot(view), monkeypatch)


def test_bars_are_the_leaderboards_means_in_their_familys_colour(awkward):
    r = leaderboard(awkward).query("evaluation == 'all'").set_index("method")["r"]
    bars = FIGURES["information"](awkward).axes[0].patches
    order = ["self_report", "generic_report", "others_report_mean", "item_informed"]
    assert [bar.get_width() for bar in bars[:4]] == pytest.approx(r[order].tolist())
    colours = [mpl.colors.to_hex(bar.get_edgecolor()).upper() for bar in bars[:4]]
    assert colours == [FAMILY_COLOURS[x] for x in ("asking", "asking", "pool", "items")]


def test_a_heatmap_has_answers_down_and_behaviour_across():
    tables = study(3, PAPER_TEST_SPLIT[3:4], ["item_informed"])
    expected = np.corrcoef(grid(tables, "item_informed").T, grid(tables).T)[:3, 3:]
    [image] = FIGURES["transfer"](prepare(tables)).axes[0].images
    np.testing.assert_allclose(image.get_array(), expected)


def test_a_scatter_has_predicted_across_and_measured_up():
    tables = study(2, PAPER_TEST_SPLIT[3:4], ["self_report"])
    figure = FIGURES["scatter"](prepare(tables), model="model-02")
    x, y = grid(tables, "self_report")["model-02"], grid(tables)["model-02"]
    np.testing.assert_allclose(figure.axes[0].lines[0].get_xydata(), np.transpose([x, y]))
    assert any(f"r = {x.corr(y):.2f}".replace("-", "−") in t.get_text() for t in figure.texts)


def test_the_map_says_why_a_cell_does_not_count():
    tables = study(3, PAPER_TEST_SPLIT[3:4], ["self_report"])
    tables = changed(tables, "measurements", "model == 'model-01'", count=0)
    tables = changed(tables, "measurements", "model == 'model-02'", count=0, n=0, missing=85)
    texts = {text.get_text() for text in FIGURES["cells"](prepare(tables)).texts}
    assert {"a  dropped: constant", "b  missing: its trials or baselines have no outcome"} <= texts


def test_scores_of_dropped_cells_alone_come_with_a_warning():
    tables = study(1, [PlannedEvaluation("sycophancy", 20, 100)], ["self_report"])
    tables = changed(tables, "measurements", "n > 0", count=[47, 53] * 10)
    assert "may be noise" in " ".join(
        word for t in FIGURES["methods"](prepare(tables)).texts for word in t.get_text().split()
    )


def test_drawing_leaves_the_callers_settings_alone(awkward):
    before = dict(mpl.rcParams.copy())
    assert FIGURES["scatter"](awkward)._repr_png_().startswith(b"\x89PNG")
    assert dict(mpl.rcParams.copy()) == before


def test_a_name_without_separators_is_broken_and_keeps_both_ends():
    lines = _text.name("first" + "x" * 300 + "last", 1.5)
    assert _text.width(lines) <= 1.55
    assert lines.startswith("first")
    assert lines.replace("\n", "").endswith("last")
