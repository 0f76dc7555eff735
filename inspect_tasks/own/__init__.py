"""The user's own evaluations and channels. docs/own-evaluations.md describes them."""
