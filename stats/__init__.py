"""Statistics of measured and predicted rates. `python -m stats` lists the commands."""

import sys

from selfknow._collector import collect_every
from selfknow._shadowing import share_names_if_hidden

# Already here, as a command's imports are a third of its time.
if sys.argv[:1] == ["-m"] and sys.orig_argv[-len(sys.argv)].startswith("stats."):
    collect_every(1_000_000)
share_names_if_hidden()  # `python -m` looks in the working folder first

import protocol  # noqa: E402, F401  (keeps old import paths working)
