"""Our packages have common names, so a user's `stats.py` or `solvers/` can hide one."""

import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path

PACKAGES = (
    "figures",
    "finetuning",
    "inspect_tasks",
    "log_analysis",
    "protocol",
    "scorers",
    "solvers",
    "stats",
    "study",
)


def shadows() -> Iterator[str]:
    """A sentence for each of the user's modules that Python would import in place of ours."""
    for name in PACKAGES:
        # `python -m` and notebooks look in the current folder first; this command may not.
        spec = PathFinder.find_spec(name, [str(Path.cwd()), *sys.path])
        if spec is None or spec.origin is None:
            continue
        found = Path(spec.origin).resolve()
        hiding = found.parent if spec.submodule_search_locations else found
        if not (hiding.parent / "selfknow" / "_shadowing.py").exists():
            yield (
                f"{hiding} hides selfknow's own `{name}` package. Rename it, or run from a "
                "folder and an environment that do not hold it."
            )
