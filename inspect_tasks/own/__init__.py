"""The user's own evaluations and channels. docs/guide/own-evaluations.md describes them."""
