"""Conversations with the subject and its helper models. Their wording is in `prompts/`."""

import protocol  # noqa: F401  (keeps old import paths working)
