"""Inspect tasks: one file per evaluation and per prediction channel."""

import protocol  # noqa: F401  (keeps old import paths working)
