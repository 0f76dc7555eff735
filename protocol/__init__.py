"""The vocabulary that running and analysing share. Only `calling` imports Inspect."""

from protocol import _moves

_moves.install()
