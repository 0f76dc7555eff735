"""The entry point of the `selfknow` command."""

import gc
import sys

from selfknow._shadowing import shadows, share_names_if_hidden

_GC_THRESHOLD = 50_000


def main() -> None:
    """Make sure of our packages' names before the import below, and then run."""
    share_names_if_hidden()
    for warning in shadows():
        print(f"Warning: {warning}", file=sys.stderr)
    from selfknow.cli.main import main as run_command

    # The collector would otherwise walk all that is imported, again and again and once at exit.
    gc.set_threshold(_GC_THRESHOLD)
    try:
        run_command()
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
