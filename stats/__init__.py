"""Statistics of measured and predicted rates. `python -m stats` lists the commands."""

import protocol  # noqa: F401  (keeps old import paths working)
