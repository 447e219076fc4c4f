"""Which records an export takes."""

from collections.abc import Mapping, Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

from pipeline.contract.schema.walk import Json
from pipeline.display import as_cell, as_text
from pipeline.store.queries.reads import Item
from pipeline.store.views.fields import Field

_PROVENANCE = ("id", "model", "job_version")


class Where:
    """The conditions of `--where`. A record's own field comes before a column of that name."""

    def __init__(self, where: Mapping[str, Any], fields: Sequence[Field]) -> None:
        wanted = {name: as_cell(value) for name, value in where.items()}
        self._fields = [(field, wanted.pop(field.name)) for field in fields if field.name in wanted]
        self._provenance = {name: wanted.pop(name) for name in _PROVENANCE if name in wanted}
        self.columns = wanted
        """What the database is left to look for, among the documents' columns."""

    def admits(self, item: Item) -> bool:
        return all(getattr(item, name) == text for name, text in self._provenance.items()) and all(
            _holds(field.value_in(item.record), text, field.kind) for field, text in self._fields
        )


def _holds(value: Json, text: str, kind: str) -> bool:
    """A list holds each of its items, and an empty text stands for no value."""
    if isinstance(value, list):
        return any(_holds(item, text, kind) for item in value) if text else not value
    if value is None:
        return text in ("", "null")
    if isinstance(value, bool):
        return text.lower() in (as_text(value), str(int(value)))
    if isinstance(value, int | float) or kind == "decimal":
        try:
            return Decimal(str(value)) == Decimal(text)
        except InvalidOperation:
            return False
    return as_text(value) == text
