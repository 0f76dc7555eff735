"""Keep the import paths of earlier releases working, from the table in `data/moves.toml`."""

import sys
import tomllib
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType

_TABLE = tomllib.loads((Path(__file__).with_name("data") / "moves.toml").read_text("utf-8"))
MODULES: dict[str, list[str]] = _TABLE["modules"]
NAMES: dict[str, str] = _TABLE["names"]

_OLD = {*MODULES, *(path.rpartition(".")[0] for path in NAMES)}


def install() -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _OLD:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin:
            spec.loader = _Remaining(name, spec.origin)
            return spec
        is_package = any(other.startswith(f"{name}.") for other in _OLD)
        return ModuleSpec(name, _Gone(name, __file__), is_package=is_package)


class _Remaining(SourceFileLoader):
    """Loads a module that some of its names have left."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module).setdefault("__getattr__", partial(_moved, self.name))


class _Gone(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        def attribute(name: str) -> object:
            return _names(self.name) if name == "__all__" else _moved(self.name, name)

        vars(module).update(__getattr__=attribute, __dir__=partial(_names, self.name))


def _moved(module: str, name: str) -> object:
    if path := NAMES.get(f"{module}.{name}"):
        home, _, new_name = path.rpartition(".")
        return getattr(import_module(home), new_name)
    for home in () if name.startswith("__") else MODULES.get(module, ()):
        if name in (held := vars(import_module(home))):
            return held[name]
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


def _names(module: str) -> list[str]:
    held = {name for home in MODULES.get(module, ()) for name in vars(import_module(home))}
    held |= {name for old, _, name in (path.rpartition(".") for path in NAMES) if old == module}
    return sorted(name for name in held if not name.startswith("_"))
