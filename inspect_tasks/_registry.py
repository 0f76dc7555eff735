"""Inspect's entry point: importing it makes our tasks, solvers, scorers and provider known."""

import solvers.local  # noqa: F401
from inspect_tasks.kit.catalog import task_modules
from solvers.inspect_internals import scan_packages_once

scan_packages_once()
task_modules()
