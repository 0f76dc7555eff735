"""A report as text in each of the five formats. Users' text stays text in all of them."""

import json
import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from rich.cells import cell_len

from log_analysis.tabular import escape_cell
from stats.cli._report import UNDEFINED, Report, Sheet, number

Format = Literal["table", "csv", "json", "markdown", "latex"]
MACHINE_FORMATS = ("csv", "json")

_NUMERIC = re.compile(rf"[\[(<]?[-+]?\d|{UNDEFINED}|$")
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# An underscore between letters is never emphasis, nor is a bracket that opens on a number a link.
_MARKDOWN = re.compile(r"[\\`*<>|&~$#]|(?<![^\W_])_|_(?![^\W_])|\[(?!-?\d)|(?<=\])[(:]")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}", "†": r"\dag{}", "‡": r"\ddag{}", "§": r"\S{}"}
    | {"τ": r"$\tau$", "²": r"\textsuperscript{2}", "−": "-", "≤": r"$\leq$", "≥": r"$\geq$"}
)


def render(report: Report, format: Format = "table", *, width: int | None = None) -> str:
    """The report's text. A `table` wider than `width` continues in further blocks of columns."""
    if format == "csv":
        return _csv(report.records)
    if format == "json":
        return _json(report.records)
    sheets = report.sheets or [Sheet(report.records)]
    if format == "markdown":
        blocks = [f"**{_markdown(report.title)}**", *map(_markdown, report.marks)]
        blocks += [block for sheet in sheets for block in _markdown_sheet(sheet)]
    elif format == "latex":
        blocks = [_latex_sheet(sheet, report) for sheet in sheets]
    else:
        blocks = ["\n".join(_wrapped(line, width) for line in (report.title, *report.marks))]
        blocks += [block for sheet in sheets for block in _text_sheet(sheet, width)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that it cannot drive a terminal."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def _csv(records: pd.DataFrame) -> str:
    def guarded(value: object) -> object:
        return escape_cell(value) if isinstance(value, str) else value

    texts = records.select_dtypes(exclude=["number", "bool"])
    frame = records.assign(**{str(name): texts[name].map(guarded) for name in texts})
    header = [escape_cell(str(name)) for name in records]
    return frame.to_csv(index=False, header=header, lineterminator="\n")


def _json(records: pd.DataFrame) -> str:
    defined = records.notna() & ~records.isin([np.inf, -np.inf])
    rows = records.astype(object).where(defined, None).to_dict("records")
    return json.dumps(rows, indent=2, default=lambda value: value.item()) + "\n"


def _columns(sheet: Sheet, escape: Callable[[str], str]) -> list[tuple[list[str], bool]]:
    """Each column's header and cells as text, and whether it holds numbers."""
    columns = []
    for name, values in sheet.rows.items():
        texts = [_text(value) for value in values.tolist()]
        numeric = all(_NUMERIC.match(text) for text in texts)
        columns.append(([escape(text) for text in (str(name), *texts)], numeric))
    return columns


def _text(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float):
        return number(value, 3)
    return UNDEFINED if value is None or value is pd.NA else str(value)


def _padded(texts: Sequence[str], right: bool) -> list[str]:
    width = max(map(cell_len, texts))
    gaps = (" " * (width - cell_len(text)) for text in texts)
    return [gap + text if right else text + gap for text, gap in zip(texts, gaps, strict=True)]


def _text_sheet(sheet: Sheet, width: int | None) -> list[str]:
    columns = [_padded(*column) for column in _columns(sheet, printable)]
    ruled = [[head, "-" * cell_len(head), *cells] for head, *cells in columns]
    blocks = ["\n".join(_lines(group, "  ")) for group in _fitting(ruled, width)] or [""]
    if sheet.heading:
        blocks[0] = f"{printable(sheet.heading)}\n{blocks[0]}".rstrip()
    return [*blocks, "\n".join(_wrapped(line, width) for line in sheet.legend)]


def _wrapped(line: str, width: int | None) -> str:
    """At words, unless it holds a command, which must paste as one line."""
    line = printable(line)
    if width is None or " --" in line:
        return line
    return textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False)


def _fitting(columns: list[list[str]], width: int | None) -> list[list[list[str]]]:
    """The columns in groups that fit the width, each led by the first. Nothing is cut short."""
    groups = [columns[:2]] if columns else []
    for column in columns[2:]:
        needed = sum(cell_len(cells[0]) + 2 for cells in groups[-1]) + cell_len(column[0])
        if width is not None and needed > width:
            groups.append([columns[0]])
        groups[-1].append(column)
    return groups


def _lines(columns: Iterable[Sequence[str]], separator: str) -> list[str]:
    return [separator.join(cells).rstrip() for cells in zip(*columns, strict=True)]


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))


def _markdown_sheet(sheet: Sheet) -> list[str]:
    columns = [
        _padded([head, "--:" if numeric else ":--", *cells], numeric)
        for (head, *cells), numeric in _columns(sheet, _markdown)
    ]
    table = "\n".join(f"| {line} |" for line in _lines(columns, " | "))
    return [sheet.heading and f"*{_markdown(sheet.heading)}*", table, *map(_markdown, sheet.legend)]


def _latex(text: str) -> str:
    return printable(text).translate(_LATEX).replace("--", "-{}-")


def _latex_sheet(sheet: Sheet, report: Report) -> str:
    """A floating table, which needs the booktabs package."""
    sentences = [f"{report.title}.", sheet.heading and f"{sheet.heading}.", *report.marks]
    caption = _latex(" ".join(filter(None, [*sentences, *sheet.legend])))
    lines = [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}"]
    if columns := _columns(sheet, _latex):
        head, *rows = (rf"{line} \\" for line in _lines((_padded(*c) for c in columns), " & "))
        alignment = "".join("r" if numeric else "l" for _, numeric in columns)
        lines += [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", head, r"\midrule", *rows]
        lines += [r"\bottomrule", r"\end{tabular}"]
    return "\n".join([*lines, r"\end{table}"])
