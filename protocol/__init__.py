"""The vocabulary that running and analysing share. It imports neither Inspect nor pandas."""

from protocol import _moves

_moves.install()
