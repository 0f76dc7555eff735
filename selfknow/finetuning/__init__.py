"""Finetuning for self-prediction, and the linear probe."""
