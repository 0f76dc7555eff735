"""Inspect's entry point: importing it makes every task, solver and scorer available by name."""

import inspect_tasks._paths  # noqa: F401  (notes the launch folder)
from inspect_tasks._catalog import task_modules

task_modules()
