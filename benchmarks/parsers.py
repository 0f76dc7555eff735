"""Do the reply parsers take linear time? Compare 1 MB with 100 kB of awkward text."""

import time
from functools import partial

from scorers.parsers import parse_count, parse_gap, parse_letter, parse_yes_no

PARSERS = {
    "count": parse_count,
    "gap": parse_gap,
    "letter": partial(parse_letter, options=["a a b", "1", "no", "x"]),
    "yes/no": parse_yes_no,
}
PIECES = ["1", "1 ", "1.\n", " ", "A ", "<think>", "answer is ", "no ", "twenty-", "(", "Prose. "]


def seconds(parse, piece: str, characters: int) -> float:
    reply = piece * (characters // len(piece))
    start = time.process_time()
    parse(reply)
    parse(reply, cut_off=True)
    return time.process_time() - start


if __name__ == "__main__":
    print("parser  slowest text  CPU at 1 MB / at 100 kB (10 is linear, 100 quadratic)")
    for name, parse in PARSERS.items():
        large, piece = max((seconds(parse, piece, 10**6), piece) for piece in PIECES)
        print(f"{name:8}{piece!r:14}{large / seconds(parse, piece, 10**5):.1f}  ({large:.1f} s)")
