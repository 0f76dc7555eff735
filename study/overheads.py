"""Cut what Inspect spends on each task, which adds up over the thousands of tasks in a study.

The replaced names are private to Inspect. If one moves, it is passed over, and only speed is lost.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib import import_module
from importlib.metadata import packages_distributions
from typing import Any

_GC_THRESHOLD = 50_000

_packages_distributions = cache(packages_distributions)

_REPLACEMENTS: dict[tuple[str, str], Callable[[Any], Any]] = {
    # For each task's header it reads the metadata of every installed package, and runs git.
    ("inspect_ai._util.package", "packages_distributions"): lambda _: _packages_distributions,
    ("inspect_ai._eval.task.log", "git_context"): cache,
    # With no display it still lays out a panel of results for each task.
    ("inspect_ai._display.rich.display", "tasks_results"): lambda _: lambda tasks: "",
}


@contextmanager
def fewer_overheads() -> Iterator[None]:
    with ExitStack() as restore:
        # By default the collector keeps walking every sample in memory, and calls wait for it.
        restore.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(_GC_THRESHOLD)
        for (module_name, name), replacement in _REPLACEMENTS.items():
            with suppress(ImportError, AttributeError):
                module = import_module(module_name)
                original = getattr(module, name)
                restore.callback(setattr, module, name, original)
                setattr(module, name, replacement(original))
        yield
