"""Figures and the HTML report."""

from selfknow._shadowing import share_names_if_hidden

share_names_if_hidden()  # `python -m` looks in the working folder first

import protocol  # noqa: E402, F401  (keeps old import paths working)
