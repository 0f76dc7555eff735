"""The `selfknow` command."""
