"""Finetuning for self-prediction, and the linear probe."""

import protocol  # noqa: F401  (keeps old import paths working)
