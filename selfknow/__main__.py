"""The entry point of the `selfknow` command."""

import atexit
import gc
import sys

from selfknow.namesakes import PACKAGES, clash


def main() -> None:
    """Make sure of our packages' names before the import below, and then run."""
    # A command makes many objects and little garbage, which the collector would walk many times.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if advice := clash(PACKAGES, sys.path):
        print(f"Error: {advice}", file=sys.stderr)
        sys.exit(2)
    from selfknow.cli.main import main as run_command

    run_command()


if __name__ == "__main__":
    main()
