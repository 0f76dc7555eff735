"""Figures and the HTML report."""

import protocol  # noqa: F401  (keeps old import paths working)
