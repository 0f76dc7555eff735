"""Did the claims written before the test split hold?"""

from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from protocol.errors import UserError
from protocol.methods import METHODS
from protocol.user_files import MOST_TOML_BYTES, read_text
from stats.claims import check_claims
from stats.claims.file import Claim, parse_claims
from stats.cli import Report, Sheet, interval, number, run, title
from stats.core import advice
from stats.core.view import View
from stats.core.wording import listed


def _chosen(view: View, file: Path | None) -> tuple[list[Claim], list[str]]:
    """The frozen claims or else the file's, with what a reader must know of where they are from."""
    lock = view.tables.lock
    given = read_text(file, most_bytes=MOST_TOML_BYTES) if file else None
    if lock and lock.claims is not None:
        marks = [f"These are the claims as frozen at {lock.frozen_at}."]
        if given is not None and given != lock.claims:
            marks.append(f"{file} differs from them, and was not used.")
        return parse_claims(lock.claims, "The claims in the study's lock"), marks
    if given is None:
        raise UserError(
            'The sources hold no frozen claims. Give --claims FILE, or set claims = "FILE" in the '
            "study before selfknow freeze."
        )
    mark = "Not frozen: nothing here shows that these claims were written before the results."
    return parse_claims(given, str(file)), [mark]


def _notes(view: View, claims: list[Claim], records: pd.DataFrame) -> list[str]:
    there = check_claims(view.other, claims)["outcome"]
    changes = [
        f"{name} ({ours} to {theirs})"
        for name, ours, theirs in zip(records["id"], records["outcome"], there, strict=True)
        if ours != theirs
    ]
    notes = advice.disagreement(view, "changes", changes, every=True)
    named = dict.fromkeys(label for c in claims for label in (c.method, c.less) if label)
    if lacking := [label for label in named if label not in view.methods]:
        notes.append(f"The sources have no predictions by {listed(lacking)}.")
        if runnable := [x for x in lacking if x in METHODS and not METHODS[x].derived]:
            notes[-1] += (
                f" Run, for example: {advice.asking(view, runnable[0], view.evaluations[0])}"
            )
    return notes


def report(
    view: View,
    claims: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A TOML file of claims. A study's frozen ones come first."
        ),
    ] = None,
) -> Report:
    """Check pre-registered claims: each has held, been weakened or failed, or is untested."""
    chosen, marks = _chosen(view, claims)
    advice.require_measurements(view)
    if view.split != "test":
        marks.append("A rehearsal: claims are about the test split alone (--split test).")
    records = check_claims(view, chosen)
    shown = records[["id", "outcome"]].assign(
        value=records["value"].map(number),
        **{"95% interval": list(map(interval, records["lo"], records["hi"]))},
        cells=records["cells"],
        claim=records["claim"],
    )
    explained = records[records["reason"] != ""].groupby("reason", sort=False)["id"]
    legend = [f"{', '.join(ids)}: {reason}." for reason, ids in explained]
    sheet = Sheet(shown, legend=[*legend, *advice.resampled_in_words(records["resampled"])])
    return Report(title("Claims", view), records, [sheet], _notes(view, chosen, records), marks)


if __name__ == "__main__":
    run(report)
