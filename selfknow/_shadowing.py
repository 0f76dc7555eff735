"""Our packages have common names, and a user's `scorers.py` or `solvers/` may have one too.

Inspect puts a task's folder last on the path, where any installed package hides its modules. So:

- While none of our packages is in use, `give_way` lets the user's module have the name.
- Once one is, `share_names` settles each import statement by who wrote it. `sys.modules` then
  holds ours, except while the user's own is being imported.
"""

import builtins
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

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
ROOT = Path(__file__).resolve().parents[1]

_NAMES = frozenset((*PACKAGES, "selfknow"))
_INSTALLED = tuple(
    Path(sysconfig.get_path(kind)).resolve() for kind in ("stdlib", "purelib", "platlib")
)
_plain_import = builtins.__import__
_holders: dict[str, Path] = {}
"""The folder whose module has each name now. Empty until the names are shared."""
_set_aside: defaultdict[tuple[str, Path], dict[str, ModuleType]] = defaultdict(dict)


def give_way() -> None:
    """Let a module of the user's come before our package of that name, wherever on the path."""
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    if any(_folder_of(sys.modules.get(name)) == ROOT for name in PACKAGES):
        share_names()


def share_names() -> None:
    """From now on, our code imports our packages and the user's code its own."""
    global _plain_import
    if _holders:
        return
    for name in _NAMES:
        _holders[name] = _folder_of(sys.modules.get(name)) or ROOT
        _hand_over(name, ROOT)
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    _plain_import, builtins.__import__ = builtins.__import__, _import


def share_names_if_hidden() -> None:
    """For where a program enters selfknow: the user's modules on the path must not hide ours."""
    if any(users_folder(name, sys.path) for name in PACKAGES):
        share_names()


def shadows() -> Iterator[str]:
    """A sentence for each of the user's modules that `python -m` would run in place of ours."""
    for name in ("figures", "stats"):
        if folder := users_folder(name, [str(Path.cwd())]):
            yield (
                f"{folder} has a module `{name}`, which hides selfknow's from `python -m {name}`. "
                f"Use `python -P -m {name}` there."
            )


def users_folder(name: str, path: Sequence[str], parts: Sequence[str] = ()) -> Path | None:
    """The first folder in which the user has this module.

    A plain folder may only hold data, and so counts if it has one of the modules `parts`.
    """
    for folder in (Path(entry).resolve() for entry in path):
        if (spec := PathFinder.find_spec(name, [str(folder)])) and not _is_a_copy_of_ours(folder):
            inside = [str(folder / name)]
            if spec.origin or any(PathFinder.find_spec(part, inside) for part in parts):
                return folder
    return None


@cache
def is_users(file: str) -> bool:
    """Whether a source file is neither an installed package's nor ours."""
    path = Path(file).resolve()
    if "site-packages" in path.parts or any(map(path.is_relative_to, _INSTALLED)):
        return False
    return not any(path.is_relative_to(ROOT / name) for name in _NAMES)


def forget_users_modules() -> None:
    """Those that share our names are read afresh when they are next imported."""
    for name, folder in list(_set_aside):
        if folder != ROOT:
            del _set_aside[name, folder]


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _NAMES:
            return None
        folder = _holders.get(name) or users_folder(name, sys.path, _modules_in(name))
        if folder is None:
            share_names()
        return PathFinder.find_spec(name, [str(folder or ROOT)])


def _import(
    name: str,
    globals: Mapping[str, Any] | None = None,
    locals: Mapping[str, Any] | None = None,
    fromlist: Sequence[str] | None = (),
    level: int = 0,
) -> ModuleType:
    package = (globals or {}).get("__package__") or ""
    top, _, below = (package if level else name).partition(".")
    if top not in _NAMES:
        return _plain_import(name, globals, locals, fromlist, level)
    parts = [below.partition(".")[0]] if below else fromlist or ()
    with _held_by(top, _meant(top, parts, globals or {}, relative=level > 0)):
        return _plain_import(name, globals, locals, fromlist, level)


def _meant(name: str, parts: Sequence[str], importer: Mapping[str, Any], *, relative: bool) -> Path:
    """The folder of the module that an import statement means."""
    file = importer.get("__file__")
    if not file:  # a notebook's cell, or code that a library made
        typed = importer.get("__name__") == "__main__"
        return (typed and users_folder(name, sys.path, parts)) or ROOT
    if not is_users(file):
        return ROOT
    package = importer.get("__package__") or ""
    in_package = package.replace(".", "").isidentifier()  # Inspect names a task's file by its path
    home = Path(file).resolve().parents[package.count(".") + 1 if in_package else 0]
    return home if relative else users_folder(name, [str(home), *sys.path], parts) or ROOT


@contextmanager
def _held_by(name: str, folder: Path) -> Iterator[None]:
    before = _holders[name]
    _hand_over(name, folder)
    try:
        yield
    finally:
        _hand_over(name, before)


def _hand_over(name: str, folder: Path) -> None:
    if (holder := _holders[name]) != folder:
        held = [key for key in list(sys.modules) if key.partition(".")[0] == name]
        _set_aside[name, holder] = {key: sys.modules.pop(key) for key in held}
        sys.modules.update(_set_aside[name, folder])
        _holders[name] = folder


def _folder_of(module: ModuleType | None) -> Path | None:
    if module is None:
        return None
    place = next(iter(getattr(module, "__path__", ())), getattr(module, "__file__", None))
    return Path(place or "").resolve().parent


def _modules_in(name: str) -> list[str]:
    """Those of any plain folder of this name on the path."""
    return [file.stem for entry in sys.path for file in Path(entry, name).glob("*.py")]


def _is_a_copy_of_ours(folder: Path) -> bool:
    return (folder / "selfknow" / "_shadowing.py").exists()
