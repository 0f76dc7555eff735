"""Conversations with the subject and its helper models. Their wording is in `prompts/`."""
