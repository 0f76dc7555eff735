"""One page that answers "does this model know itself?" and opens offline."""

import base64
import hashlib
import io
import re
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import matplotlib as mpl
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from figures import _results, _text
from figures._page import provenance, quality, terms
from figures._page.afterwards import denied
from figures._page.answer import address, answer, ending
from figures._page.explorer import explorer_data
from figures._page.findings import findings, headline
from figures._page.models import donor_rows, model_sections
from figures._page.standings import standings
from figures._plots.routing import routing
from figures.catalogue import FIGURES
from log_analysis.tables import Tables
from protocol.errors import UserError, unknown_name
from protocol.files import write_text
from protocol.wording import counted, whole_lists
from stats import forecast
from stats.cli import number, printable
from stats.core.view import View, prepare
from stats.ending import Steps

REPORT_NAME = "report.html"
_PIXELS_PER_INCH = 128
"""Makes a figure's small text 12 pixels high."""


class Picture(NamedTuple):
    """A figure as a data URL and its size in pixels, or else what would fill it."""

    url: str = ""
    width: int = 0
    height: int = 0
    lacks: str = ""


def write_report(study: View | Tables, path: str | Path, *, subject: str | None = None) -> None:
    """Write the report as one HTML file that needs no network, whole or not at all.

    Args:
        study: A `View`, or `Tables` to prepare with the defaults.
        path: Ends in `.html`.
        subject: The model to lead with. By default the page is about all alike.

    >>> import selfknow
    >>> from figures.report import write_report
    >>> from pathlib import Path
    >>> view = selfknow.example().view
    >>> write_report(view, "report.html", subject="beta")
    >>> Path("report.html").exists()
    True
    """
    write_text(report_path(path), report_html(study, subject=subject))


def report_path(path: str | Path) -> Path:
    """Checks a report's name, so that a slip on the command line cannot overwrite a source."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise UserError(f"Cannot write the report to {path}. End its name in .html.")
    return Path(path)


def report_html(
    study: View | Tables, *, subject: str | None = None, steps: Steps | None = None
) -> str:
    """The report's text. `Tables` are prepared with the default split and estimator."""
    with whole_lists():
        view = study if isinstance(study, View) else prepare(study)
        if subject is not None and subject not in {cell.model for cell in view.pool}:
            raise unknown_name("model", subject, view.models, where="subject")
        first, script = answer(view, subject), _asset("explorer.js")
        subject = subject or (first.rows[0].verdict.model if len(first.rows) == 1 else None)
        own, judged = _results.about(view, subject), [row.verdict for row in first.rows]
        # A subject's page gives each other model a section only if it has a verdict.
        order = [*(each.model for each in judged), *(first.unasked if subject is None else ())]
        return (
            _environment()
            .get_template("report.html")
            .render(
                view=view,
                own=own,
                subject=subject,
                method=_results.judged_method(view),
                marks=_results.marks(view),
                headline=headline(view),
                ending=subject and ending(view, subject, steps),
                answer=first,
                models=model_sections(view, order),
                pool=provenance.pool_models(view, subject),
                pool_notes=list(dict.fromkeys(x for pool in view.tables.pools for x in pool.notes)),
                donors=donor_rows(view, [model for model in view.models if model not in order]),
                findings=findings(view, subject),
                denied=denied(own),
                instead=[forecast.sentence(x) for x in _results.forecasts(view, subject)],
                standings=standings(own),
                concerns=quality.concerns(view, subject, judged),
                explorer=explorer_data(view, subject),
                picture=cache(partial(_picture, view, subject)),
                stylesheet=_asset("report.css"),
                script=script,
                script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            )
        )


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("figures._page", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.do"],
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters.update(
        address=address,
        counted=counted,
        number=lambda value: _text.signed(number(value)),
        numeric="#{}".format,
        titled=_text.evaluation_title,
    )
    environment.tests["shortened"] = re.compile(r" and [\d,]+ more\b").search
    environment.globals.update(
        estimate=_text.estimate, provenance=provenance, quality=quality, terms=terms
    )
    return environment


def _asset(name: str) -> Markup:
    return Markup((files("figures._page") / "assets" / name).read_text(encoding="utf-8"))


def _picture(view: View, subject: str | None, name: str) -> Picture:
    try:
        shown = _results.about(view, subject)
        figure = routing(view, subject) if name == "routing" else FIGURES[name](shown)
    except _results.NothingToDrawError as error:
        return Picture(lacks=str(error))
    image = io.BytesIO()
    # As text, names are drawn by the browser, which has fonts for every script.
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(image, format="svg", metadata={"Date": None})
    width, height = (round(inches * _PIXELS_PER_INCH) for inches in figure.get_size_inches())
    url = f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
    return Picture(url, width, height)
