"""Inspect's entry point: importing it makes every task, solver and scorer available by name."""

from inspect_tasks.kit.catalog import task_modules
from solvers.inspect_internals import scan_packages_once

scan_packages_once()
task_modules()
