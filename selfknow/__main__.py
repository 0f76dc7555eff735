"""The entry point of the `selfknow` command."""

import sys

from selfknow._collector import collect_every
from selfknow.namesakes import advice, namesake


def main() -> None:
    """Make sure of our packages' names before the import below, and then run."""
    collect_every(50_000)
    if module := namesake():
        print(f"Error: {advice(module)}", file=sys.stderr)
        sys.exit(2)
    from selfknow.cli.main import main as run_command

    run_command()


if __name__ == "__main__":
    main()
