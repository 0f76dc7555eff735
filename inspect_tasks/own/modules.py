"""The user's own Python modules behind a task: an edit to any of them changes the task."""

import ast
import sys
from collections.abc import Iterator, Mapping, Sequence
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path

from selfknow._shadowing import forget_users_modules, is_users, users_folder

_first_read: dict[Path, bytes] = {}


def imported_by(file: Path) -> dict[str, Path]:
    """By name, each module that a file imports, however indirectly. Installed ones are left out.

    The source is read and not run, so that an import inside a function counts too.
    """
    found: dict[str, Path] = {}
    package = [folder.name for folder in _packages_around(file)][::-1]
    homes = [str(file.parent), str(file.parents[len(package)])]
    unread = [(file, package)]
    while unread:
        for dotted in _imports(*unread.pop()):
            for name, module in _along(dotted, homes):
                if name not in found and module != file:
                    found[name] = module
                    is_package = module.stem == "__init__"
                    unread.append((module, name.split(".")[: None if is_package else -1]))
    return dict(sorted(found.items()))


def forget_outdated(modules: Mapping[str, Path]) -> None:
    """Have Python import these anew if it holds an earlier text, or a namesake, of any."""
    contents = {file: file.read_bytes() for file in modules.values()}
    edited = any(_first_read.get(file, content) != content for file, content in contents.items())
    _first_read.update(contents)
    held = {name: getattr(sys.modules.get(name), "__file__", None) for name in modules}
    held = {name: file for name, file in held.items() if file and is_users(file)}
    if edited or any(Path(str(file)).resolve() != modules[name] for name, file in held.items()):
        for name in held:
            del sys.modules[name]
        forget_users_modules()
    invalidate_caches()


def _packages_around(file: Path) -> Iterator[Path]:
    for folder in file.parents:
        if not (folder / "__init__.py").exists():
            return
        yield folder


def _imports(file: Path, package: Sequence[str]) -> Iterator[list[str]]:
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError:  # loading the task says so
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) - node.level + 1] if node.level else []
            module = [*start, *filter(None, (node.module or "").split("."))]
            yield from ([*module, alias.name] for alias in node.names)


def _along(dotted: Sequence[str], homes: Sequence[str]) -> Iterator[tuple[str, Path]]:
    """The files of `a`, `a.b` and `a.b.c`, as far as these are the user's modules."""
    spec = _top_level(dotted[0], dotted[1:2], homes)
    for depth, _ in enumerate(dotted, start=1):
        if spec is None or (spec.origin and not is_users(spec.origin)):
            return
        if spec.origin and spec.origin.endswith(".py"):
            yield ".".join(dotted[:depth]), Path(spec.origin).resolve()
        inside = list(spec.submodule_search_locations or ())
        spec = PathFinder.find_spec(dotted[depth], inside) if dotted[depth:] else None


def _top_level(name: str, parts: Sequence[str], homes: Sequence[str]) -> ModuleSpec | None:
    if name in sys.stdlib_module_names or name in ("inspect_ai", "__main__"):
        return None
    if folder := users_folder(name, homes, parts):
        return PathFinder.find_spec(name, [str(folder)])
    return find_spec(name)  # perhaps an editable install
