"""Inspect tasks: one file per evaluation and per prediction channel."""
