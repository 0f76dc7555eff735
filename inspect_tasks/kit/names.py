"""The further names under which Inspect looks for our tasks, scorers and metrics."""

from importlib import import_module

from inspect_tasks.kit.catalog import task_modules
from protocol.calling.inspect_internals import add_name, registered


def register_names() -> None:
    """Import every task, and make it and its scorers known however selfknow was installed."""
    for name in task_modules():
        task = getattr(import_module(f"inspect_tasks.{name}"), name)
        # The second lets a command that names the file work outside a clone too.
        add_name(task, f"inspect_tasks/{name}", f"inspect_tasks/{name}.py")
    for full_name, part in registered("scorer", "metric").items():
        package, _, name = full_name.partition("/")
        if package in ("selfknow", "inspect_tasks"):
            # Logs name these without their package or, if stored earlier, as `scorers/NAME`.
            add_name(part, name, f"scorers/{name}")
