"""selfknow from Python: run an audit or a study, and get its results as DataFrames and figures.

>>> import selfknow
>>> results = selfknow.example()  # or selfknow.load("logs/")
>>> results.verdicts()["verdict"].value_counts().to_dict()
{'not_detected': 4, 'present': 2}

Each name is imported when it is first used, so reading results does not load Inspect.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from selfknow.namesakes import USED_BY_TASKS, require_ours

__all__ = [
    "Audit",
    "Results",
    "Study",
    "UserError",
    "audit",
    "define_channel",
    "define_evaluation",
    "example",
    "import_table",
    "load",
    "plan",
    "plan_audit",
    "run",
]

if TYPE_CHECKING:
    from inspect_tasks.own.channels import define_channel
    from inspect_tasks.own.files import define_evaluation
    from protocol.errors import UserError
    from selfknow._importing import import_table
    from selfknow._results import Results, example, load
    from selfknow._running import Audit, audit, plan, plan_audit, run
    from study.config import Study
else:
    _MODULES = {
        **dict.fromkeys(["Results", "example", "load"], "selfknow._results"),
        **dict.fromkeys(["Audit", "audit", "plan", "plan_audit", "run"], "selfknow._running"),
        "Study": "study.config",
        "import_table": "selfknow._importing",
        "UserError": "protocol.errors",
        "define_channel": "inspect_tasks.own.channels",
        "define_evaluation": "inspect_tasks.own.files",
    }
    _ALSO_USED = {
        "selfknow._results": ["stats"],
        "selfknow._running": ["stats", "study"],
        "study.config": ["study"],
    }

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        require_ours(*USED_BY_TASKS, *_ALSO_USED.get(_MODULES[name], ()))
        return getattr(import_module(_MODULES[name]), name)

    def __dir__():
        return __all__
