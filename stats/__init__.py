"""Statistics of measured and predicted rates. `python -m stats` lists the commands."""

import sys

from selfknow._collector import collect_every

# Already here, as a command's imports are a third of its time.
if sys.argv[:1] == ["-m"] and sys.orig_argv[-len(sys.argv)].startswith("stats."):
    collect_every(1_000_000)
