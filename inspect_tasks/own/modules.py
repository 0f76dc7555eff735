"""The user's own Python modules behind a task: an edit to any of them changes the task."""

import ast
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path

from protocol.errors import UserError
from selfknow.namesakes import PACKAGES, ROOT, USED_BY_TASKS, clash

_NOT_USERS = (
    *(Path(sysconfig.get_path(kind)).resolve() for kind in ("stdlib", "purelib", "platlib")),
    *((ROOT / name).resolve() for name in (*PACKAGES, "selfknow/solvers", "selfknow/scorers")),
)

_first_read: dict[Path, bytes] = {}


@cache
def is_users(file: str) -> bool:
    """Whether a source file is neither an installed package's nor ours."""
    path = Path(file).resolve()
    return "site-packages" not in path.parts and not any(map(path.is_relative_to, _NOT_USERS))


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


def refuse_namesakes(modules: Mapping[str, Path]) -> None:
    """A task would get our package in place of its own module, and might score 0 in silence."""
    in_use = PACKAGES if "study.config" in sys.modules else USED_BY_TASKS
    for name, file in modules.items():
        if (package := name.partition(".")[0]) in in_use:
            home = file.parents[name.count(".") + (file.stem == "__init__")]
            if advice := clash([package], [home]):
                raise UserError(advice)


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
    for folder in homes:
        spec = PathFinder.find_spec(name, [folder])
        # A plain folder may only hold data, and so counts if it has the module that is imported.
        inside = [str(Path(folder, name))]
        if spec and (spec.origin or any(PathFinder.find_spec(part, inside) for part in parts)):
            return spec
    return find_spec(name)  # perhaps an editable install
