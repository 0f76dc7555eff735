"""The entry point of the `selfknow` command."""

import sys

from selfknow._shadowing import shadows


def main() -> None:
    """Say if a package of ours is hidden, which could break the import below, and then run."""
    for warning in shadows():
        print(f"Warning: {warning}", file=sys.stderr)
    from selfknow.cli.main import main as run_command

    run_command()


if __name__ == "__main__":
    main()
