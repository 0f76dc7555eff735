"""Inspect's entry point: importing it makes every task, solver and scorer available by name."""

from functools import cache
from importlib.metadata import packages_distributions

from inspect_ai._util import package

import inspect_tasks._paths  # noqa: F401  (notes the launch folder)
from inspect_tasks._catalog import task_modules

# For each task whose package is not named like its distribution, as ours is not, Inspect reads the
# metadata of every installed package, which can take a second. Once in a process is enough.
vars(package)["packages_distributions"] = cache(packages_distributions)

task_modules()
