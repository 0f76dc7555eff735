"""A command makes many objects and little garbage, so Python's collector need seldom run in it."""

import atexit
import gc


def collect_every(objects: int) -> None:
    """By default it walks all that is imported or read, again and again and once more at exit."""
    gc.set_threshold(objects)
    atexit.register(gc.freeze)
