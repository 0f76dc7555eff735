"""Say so where a user's module has the name of one of our packages: Python can import only one.

Most of our packages have no `__init__.py`, so a user's module of that name comes first wherever it
is on the path, and a program that does not use ours never meets it.
"""

import sys
from collections.abc import Iterable
from importlib.machinery import PathFinder
from pathlib import Path

USED_BY_TASKS = ("selfknow", "inspect_tasks", "protocol", "log_analysis")
PACKAGES = (*USED_BY_TASKS, "stats", "study", "figures")
ROOT = Path(__file__).resolve().parents[1]


def clash(names: Iterable[str], folders: Iterable[str | Path]) -> str | None:
    """What to tell a user who has a module with one of these names in one of these folders."""
    places = [Path(folder).resolve() for folder in folders]
    theirs = [place for place in places if not (place / "selfknow" / "namesakes.py").exists()]
    for module in filter(None, (_hiding(name, place) for name in names for place in theirs)):
        return (
            f"{module} has the name of a module of selfknow's, and Python cannot import both. "
            f"Rename it, for example to my_{module.name}, and change the lines that import it."
        )
    return None


def require_ours(*names: str) -> None:
    """Before these packages are imported. Not a `UserError`, as `protocol` may be the user's."""
    if advice := clash(names, sys.path):
        raise ImportError(advice)


def _hiding(name: str, folder: Path) -> Path | None:
    spec = PathFinder.find_spec(name, [str(folder)])
    if spec and spec.origin:
        return folder / name if spec.submodule_search_locations else Path(spec.origin)
    # A plain folder is searched together with our package, so only a module that both have hides.
    ours = {each.stem for each in (ROOT / name).iterdir()}
    return next((file for file in (folder / name).glob("*.py") if file.stem in ours), None)
