"""Turn logs, tidy tables or the authors' release into the tables that `stats` reads."""

from log_analysis._data_sets import base_name
from log_analysis._loading import load
from log_analysis.tables import Tables

__all__ = ["Tables", "base_name", "load"]
