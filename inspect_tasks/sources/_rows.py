"""Check one row of a data file against the fields that its source has."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from protocol.errors import UserError

Row = TypeVar("Row", bound=BaseModel)


def checked_row(schema: type[Row], fields: Mapping[str, Any], *, where: str, source: str) -> Row:
    """The row, or an error that names the first field at fault."""
    try:
        return schema.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        problem = "is missing" if fault["type"] == "missing" else f"is {fault['input']!r:.60}"
        raise UserError(
            f"{where}: the field {fault['loc'][0]!r} {problem}. Use an unchanged copy of {source}."
        ) from error
