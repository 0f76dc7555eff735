"""The `selfknow` command.

Each subcommand imports its work when it runs, so that `--help` loads neither Inspect nor pandas.
"""
