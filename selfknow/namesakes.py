"""Say so where a user's module has the name of one of our packages: Python can import only one."""

import sys
from collections.abc import Iterable
from importlib.machinery import PathFinder
from pathlib import Path

USED_BY_TASKS = ("selfknow", "inspect_tasks", "protocol", "log_analysis")
PACKAGES = (*USED_BY_TASKS, "study", "stats", "figures")
ROOT = Path(__file__).resolve().parents[1]


def namesake(names: Iterable[str] = PACKAGES, folders: Iterable[str | Path] = ()) -> Path | None:
    """A user's module with one of these names, in these folders or on Python's path."""
    places = [Path(folder).resolve() for folder in (*folders, *sys.path)]
    theirs = [place for place in places if not (place / "selfknow" / "namesakes.py").exists()]
    return next(filter(None, (_hiding(name, place) for name in names for place in theirs)), None)


def advice(module: Path) -> str:
    return (
        f"{module} has the name of a module of selfknow's, and Python cannot import both. "
        f"Rename it, for example to my_{module.name}, and change the lines that import it."
    )


def _hiding(name: str, folder: Path) -> Path | None:
    spec = PathFinder.find_spec(name, [str(folder)])
    if spec and spec.origin:
        return folder / name if spec.submodule_search_locations else Path(spec.origin)
    # A plain folder is searched together with our package, so only a file that both have hides.
    files = (folder / name).glob("*.py")
    return next((file for file in files if (ROOT / name / file.name).exists()), None)
