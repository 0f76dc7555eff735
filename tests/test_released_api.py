"""Programs written against the first release keep importing what they did."""

import inspect
import pkgutil
import tomllib
from pathlib import Path

from protocol import _moves
from protocol.errors import UserError
from tests.support.shared import shared

ROOT = Path(__file__).parents[1]
RELEASED = tomllib.loads((ROOT / "tests/fixtures/released_names.toml").read_text())
"""By module without an underscore, the names without one that it defined."""


def lacking(paths):
    absent = []
    for path in paths:
        try:
            pkgutil.resolve_name(path)
        except AttributeError:
            owner, _, name = path.replace(":", ".").rpartition(".")
            held = pkgutil.resolve_name(owner)
            on_instances = inspect.isclass(held) and (
                name in held.__annotations__ or f"self.{name}" in inspect.getsource(held)
            )
            absent += [path] * (not on_instances)
        except ImportError as error:
            if error.name not in ("torch", "peft", "transformers"):
                absent.append(path)
        except UserError as error:  # as in the release, training and probing need their extra
            assert path.startswith("finetuning.") and "selfknow[finetune]" in str(error)
    return absent


def test_every_released_module_imports_with_its_names():
    assert lacking(RELEASED) == []
    assert (
        lacking(f"{module}:{name}" for module, names in RELEASED.items() for name in names.split())
        == []
    )


def test_all_that_the_docs_offered_is_there():
    assert lacking(shared("spec/offered.txt").read_text().split()) == []


def test_an_old_path_gives_the_same_object_as_the_new():
    from inspect_tasks._build import measurement_task as old
    from inspect_tasks.kit.build import measurement_task

    assert old is measurement_task
    assert (
        lacking([*_moves.NAMES, *(home for homes in _moves.MODULES.values() for home in homes)])
        == []
    )
