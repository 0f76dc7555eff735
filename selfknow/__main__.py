"""The entry point of the `selfknow` command."""

import sys

from selfknow._collector import collect_every
from selfknow._shadowing import shadows, share_names_if_hidden


def main() -> None:
    """Make sure of our packages' names before the import below, and then run."""
    collect_every(50_000)
    share_names_if_hidden()
    for warning in shadows():
        print(f"Warning: {warning}", file=sys.stderr)
    from selfknow.cli.main import main as run_command

    run_command()


if __name__ == "__main__":
    main()
