"""Turn logs, tidy tables or the authors' release into the tables that `stats` reads."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Tables", "base_name", "load"]

if TYPE_CHECKING:
    from log_analysis._merge.data_sets import base_name
    from log_analysis.loading import load
    from log_analysis.tables import Tables
else:
    _MODULES = {"Tables": "tables", "base_name": "_merge.data_sets", "load": "loading"}

    def __getattr__(name):
        """Import on first use: tasks read their items with `tabular`, and need no pandas."""
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
