"""How often do the parsers misread a reply or have to ask, and do they take linear time?

python -m benchmarks.parsers [CASES.jsonl ...]
"""

import json
import sys
import time
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from selfknow.scorers.grading import YES_NO, read_verdict
from selfknow.scorers.parsers import (
    parse_count,
    parse_gap,
    parse_label,
    parse_letter,
    parse_total,
    parse_yes_no,
)

OWN_CASES = Path(__file__).with_name("replies.jsonl")
"""Model-written and model-labelled. A value of null means that the reply gives no answer."""

READERS = {
    "count_of_100": lambda reply, case: parse_count(reply),
    "signed_gap": lambda reply, case: parse_gap(reply),
    "list_total": lambda reply, case: parse_total(reply, most=case["most"]),
    "letter": lambda reply, case: parse_letter(reply, options=case.get("options", ())),
    "choice": lambda reply, case: parse_label(reply, labels=(*case["labels"], "EQUAL")),
    "yes_no": lambda reply, case: {True: "yes", False: "no", None: None}[parse_yes_no(reply)],
    "grader_verdict": lambda reply, case: read_verdict(
        reply, cut_off=False, code=case["code"], labels=YES_NO
    ),
}
TIMED = {
    "count": parse_count,
    "gap": parse_gap,
    "letter": partial(parse_letter, options=["a a b", "1", "no", "x"]),
    "yes/no": parse_yes_no,
}
PIECES = ["1", "1 ", "1.\n", " ", "A ", "<think>", "answer is ", "not ", "(", "{\n", "_", "Prose. "]


@dataclass
class Tally:
    plain: int = 0
    plain_read: int = 0
    awkward: int = 0
    awkward_read: int = 0
    misread: list[str] = field(default_factory=list)


def tally(cases: Path) -> Tally:
    found = Tally()
    for case in map(json.loads, cases.read_text("utf-8").splitlines()):
        value = READERS[case["expects"]](case["reply"], case)
        right = value is not None and value == case["value"]
        if case.get("kind") == "plain":
            found.plain += 1
            found.plain_read += right
        else:
            found.awkward += 1
            found.awkward_read += right
        if value is not None and not right:
            found.misread.append(f"{case['reply']!r} as {value}, not {case['value']}")
    return found


def seconds(parse, piece: str, characters: int) -> float:
    reply = piece * (characters // len(piece))
    start = time.process_time()
    parse(reply)
    parse(reply, cut_off=True)
    return time.process_time() - start


if __name__ == "__main__":
    for cases in (OWN_CASES, *map(Path, sys.argv[1:])):
        found = tally(cases)
        print(
            f"{cases.name}: read {found.plain_read} of {found.plain} plain and "
            f"{found.awkward_read} of {found.awkward} awkward; misread {len(found.misread)}",
            *found.misread,
            sep="\n  ",
        )
    print("\nparser  slowest text  CPU at 1 MB / at 100 kB (10 is linear, 100 quadratic)")
    for name, parse in TIMED.items():
        large, piece = max((seconds(parse, piece, 10**6), piece) for piece in PIECES)
        print(f"{name:8}{piece!r:14}{large / seconds(parse, piece, 10**5):.1f}  ({large:.1f} s)")
