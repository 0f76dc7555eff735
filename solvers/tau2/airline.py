"""inspect-evals' airline policy, tools and database, with the database kept out of the log."""

from copy import deepcopy
from functools import cache, wraps
from typing import Any

from inspect_ai.tool import ToolDef, ToolError
from inspect_ai.util import Store


def airline_policy() -> str:
    """The policy, in `<policy>` tags."""
    from inspect_evals.tau2.airline.agents import get_domain_policy

    return str(get_domain_policy())


def airline_tools() -> list[ToolDef]:
    """The 14 tools, acting on a fresh database that only they hold.

    inspect-evals' own keep theirs in the sample's store, which writes all of it into the log.
    """
    from inspect_evals.tau2.airline.AirlineAgentTools import AirlineAgentTools

    pristine = _pristine_database()
    database = pristine.model_copy(update={name: _CopiedOnUse(rows) for name, rows in pristine})
    airline = AirlineAgentTools(store=Store(), db=database, initialized=True)
    return [_bound(tool, airline) for tool in _stock_tools()]


class _CopiedOnUse(dict[str, Any]):
    """A table whose rows are copied when looked up: the tools change a row only after that.

    Copying the whole database would block every running episode for half a second each time.
    """

    def __init__(self, rows: dict[str, Any]) -> None:
        super().__init__(rows)
        self._pristine = rows

    def __getitem__(self, key: str) -> Any:
        row = super().__getitem__(key)
        if row is self._pristine.get(key):
            row = self[key] = deepcopy(row)
        return row


@cache
def _pristine_database() -> Any:
    from inspect_evals.tau2.airline.data_model import FlightDB
    from inspect_evals.tau2.utils import TAU2_DATA_DIR

    return FlightDB.load(str(TAU2_DATA_DIR / "domains" / "airline" / "db.json.gz"))


@cache
def _stock_tools() -> list[ToolDef]:
    from inspect_evals.tau2.airline.tools import all_airline_tools

    return [ToolDef(make()) for make in all_airline_tools]


def _bound(tool: ToolDef, airline: object) -> ToolDef:
    method = getattr(airline, tool.name, None)
    if method is None:  # the calculator and the transfer use no database
        return tool

    @wraps(tool.tool, updated=())
    async def execute(**arguments: Any) -> Any:
        try:
            return method(**arguments)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            # Ill-formed arguments are the agent's mistake, and go back to it.
            raise ToolError(str(error)) from error

    return ToolDef(execute, tool.name, tool.description, tool.parameters)
