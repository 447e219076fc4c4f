"""The `expected` records of a labelled input, checked before any call is made."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from pipeline.contract.markers import FieldPath
from pipeline.contract.parsing.shapes import Shape
from pipeline.contract.stored_schema.walk import Json, Schema, items_of, properties_of, schema_at
from pipeline.errors import UsageError
from pipeline.extraction.grounding.mentions import fold
from pipeline.extraction.job.job import CompiledJob
from pipeline.sources.rows import Row


def field_name(path: FieldPath) -> str:
    return ".".join(path) or "record"


@dataclass(frozen=True)
class ItemFilter:
    """Only the items of the list at `path` whose `key` has one of `values` are scored."""

    path: FieldPath
    key: str
    values: Sequence[str]

    @classmethod
    def parse(cls, written: str, schema: Schema) -> Self:
        field, _, values = written.partition("=")
        *path, key = field.split(".")
        node = schema_at(schema, path)
        if not values or key not in properties_of(items_of(node, schema) or {}, schema):
            raise UsageError(
                f"--only {written} does not name a field of a list's items and its values: "
                "write it as in --only entities.type=person,location."
            )
        chosen = [value.strip() for value in values.split(",")]
        labels = Shape.of(node, schema).item(0).field(key).members
        known = [label for label in labels if isinstance(label, str)]
        if known and (unknown := set(map(fold, chosen)) - set(map(fold, known))):
            raise UsageError(
                f"{field} is never {min(unknown)}: give --only some of {', '.join(known)}."
            )
        return cls(tuple(path), key, chosen)


class Labelling:
    """How one job's records are held against an input's labels."""

    def __init__(self, job: CompiledJob, column: str, only: Sequence[str]) -> None:
        self.filters = [ItemFilter.parse(written, job.contract.stored_schema) for written in only]
        self._job = job.name
        self._column = column
        self._shape = Shape.of(job.contract.stored_schema)

    def check(self, rows: Iterable[Row]) -> None:
        if not sum(len(self.expected(row)) for row in rows):
            raise UsageError(f"Every {self._column!r} record is empty: there is nothing to score.")

    def expected(self, row: Row) -> dict[FieldPath, Json]:
        """The single values and the lists that a row's expected record names."""
        record = row.cells.get(self._column)
        if record is None or record == "":
            raise UsageError(
                f"{row.where} has no {self._column!r} record: add it, or name its column with "
                "--expected-field."
            )
        if isinstance(record, str) and not self._shape.allows(record):
            try:
                record = json.loads(record)
            except ValueError as error:
                problem = f"{self._column!r} is not JSON; correct it ({error})"
                raise UsageError(f"{row.where}: {problem}.") from None
        if not self._shape.allows(record):
            raise UsageError(f"{row.where}: write {self._column!r} as a record of {self._job}.")
        if unknown := next(_unknown_fields(record, self._shape), None):
            raise UsageError(
                f"{row.where} expects {field_name(unknown)}, which is no field of the job "
                f"{self._job}: rename or remove it."
            )
        return dict(_leaves(record, ()))


def _unknown_fields(value: Json, shape: Shape) -> Iterator[FieldPath]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _unknown_fields(item, shape.item(index))
    elif isinstance(value, dict):
        for key, child in value.items():
            if key not in shape.names and not shape.is_mapping:
                yield (key,)
            yield from ((key, *path) for path in _unknown_fields(child, shape.field(key)))


def _leaves(value: Json, path: FieldPath) -> Iterator[tuple[FieldPath, Json]]:
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _leaves(child, (*path, key))
    else:
        yield path, value
