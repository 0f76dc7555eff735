"""The further names under which Inspect looks for our tasks, scorers and metrics."""

from importlib import import_module

from inspect_tasks.kit.catalog import task_modules
from protocol.calling.inspect_internals import add_name, registered_in


def register_names() -> None:
    """Import every task, and make it and its scorers known however selfknow was installed."""
    for name in task_modules():
        task = getattr(import_module(f"inspect_tasks.{name}"), name)
        # The second lets a command that names the file work outside a clone too.
        add_name(task, f"inspect_tasks/{name}", f"inspect_tasks/{name}.py")
    for part in registered_in("selfknow.scorers.", "inspect_tasks.", types=("scorer", "metric")):
        # A log names a scorer without its package, and a stored one its metrics as `scorers/NAME`.
        add_name(part, part.__name__, f"scorers/{part.__name__}")
