"""The `expected` records of a labelled input, checked before any call is made."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Self

from pipeline.contract.markers import FieldPath
from pipeline.contract.parsing.shapes import Shape
from pipeline.contract.schema.walk import Json, Schema, items_of, properties_of, schema_at
from pipeline.display import as_text
from pipeline.errors import UsageError
from pipeline.extraction.grounding.mentions import fold
from pipeline.extraction.job.job import CompiledJob
from pipeline.intake.rows import Row
from pipeline.options.methods import EvaluateOptions
from pipeline.review.sheet import has_stamp
from pipeline.review.typed_cells import BadCell, FieldCells
from pipeline.store.cells import listed, unique_names
from pipeline.store.views.fields import fields_of

log = logging.getLogger("pipeline")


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

    def admits(self, item: Json) -> bool:
        if not isinstance(item, dict) or self.key not in item:
            return True
        return fold(as_text(item[self.key])) in map(fold, self.values)


class Labelling:
    """Reads an input's labels for one job.

    `seen` is None unless the labels come from a review. Then it has, by id, the schema that the
    person chose from, where that is known.
    """

    def __init__(
        self, job: CompiledJob, options: EvaluateOptions, seen: Mapping[str, Shape] | None
    ) -> None:
        schema = job.contract.stored_schema
        self.filters = [ItemFilter.parse(written, schema) for written in options.only]
        self._job = job.name
        self._gated = [name for name in options.lower_bounds if name is not None]
        self._column = options.expected_field
        self._is_named = self._column != EvaluateOptions.model_fields["expected_field"].default
        self._seen = seen
        self._shape = Shape.of(schema)
        self._fields = [FieldCells(field, schema) for field in fields_of(schema, schema)]

    def check(self, rows: Sequence[Row]) -> None:
        scored = dict.fromkeys(field_name(path) for row in rows for path in self.expected(row))
        if not scored:
            raise UsageError(f"Every {self._column!r} record is empty: there is nothing to score.")
        for name in self._gated:
            if name not in scored:
                raise UsageError(
                    f"--min-lower-bound names {name!r}, which is no field of {self._job} that the "
                    f"rows have a label for: name one of {listed(list(scored))}."
                )

    def is_new_choice(self, row: Row, path: FieldPath, answer: Json) -> bool:
        """Whether an answer has a choice that was added after the row was labelled."""
        seen = (self._seen or {}).get(row.id)
        return seen is not None and _is_new_choice(answer, reduce(Shape.field, path, seen))

    def written(self, row: Row) -> Json:
        """A row's expected record. An export has it under `record`, or a column for each field."""
        if self._column in row.cells or self._is_named:
            return row.cells.get(self._column)
        if has_stamp(row.cells):
            raise UsageError(
                f"{row.where} is of a review sheet: name the sheet's file, with no other kind of "
                "input, so that the rows that nobody reviewed can be left out."
            )
        cells, names = row.fields, [each.field.name for each in self._fields]
        if "record" in cells and "record" not in names:
            return cells["record"]
        if cells.get("error") and "error" not in names:  # `run -o` has no record for this row.
            return {}
        # A field whose name is taken is numbered, in the order of the export's columns.
        columns = dict(zip(unique_names(["id", *names])[1:], self._fields, strict=True))
        try:
            values = {f: f.read(cells[name]) for name, f in columns.items() if name in cells}
        except BadCell as error:
            raise UsageError(f"{row.where}: {error}.") from None
        if self._fields[0].field.key is None:
            return values.get(self._fields[0])
        known = {f.field.name: v for f, v in values.items() if v is not None or f.shape.allows(v)}
        return known if values else None

    def expected(self, row: Row) -> dict[FieldPath, Json]:
        """The single values and the lists that a row's expected record names."""
        record = self.written(row)
        if self._seen is not None:
            return dict(_leaves(_still_fitting(record, self._shape), ()))
        if record == {}:
            return {}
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
        if unknown := next(unknown_fields(record, self._shape), None):
            raise UsageError(
                f"{row.where} expects {field_name(unknown)}, which is no field of the job "
                f"{self._job}: rename or remove it."
            )
        return dict(_leaves(record, ()))


def _is_new_choice(value: Json, seen: Shape) -> bool:
    if isinstance(value, list):
        return any(_is_new_choice(item, seen.item(index)) for index, item in enumerate(value))
    if isinstance(value, dict):
        return any(_is_new_choice(child, seen.field(key)) for key, child in value.items())
    return value is not None and bool(seen.members) and not seen.allows(value)


def unknown_fields(value: Json, shape: Shape) -> Iterator[FieldPath]:
    """Yield the paths of a value's keys that its schema does not declare."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from unknown_fields(item, shape.item(index))
    elif isinstance(value, dict):
        for key, child in value.items():
            if key not in shape.names and not shape.is_mapping:
                yield (key,)
            else:
                yield from ((key, *path) for path in unknown_fields(child, shape.field(key)))


def _leaves(value: Json, path: FieldPath) -> Iterator[tuple[FieldPath, Json]]:
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _leaves(child, (*path, key))
    else:
        yield path, value


def _still_fitting(value: Json, shape: Shape) -> Json:
    """A stored record without the fields and the values that the job has since given up."""
    if not shape.allows(value):
        return {}
    if isinstance(value, list):
        items = [_still_fitting(item, shape.item(index)) for index, item in enumerate(value)]
        return {} if {} in items else items
    if isinstance(value, dict):
        known = (key for key in value if key in shape.names or shape.is_mapping)
        kept = {key: _still_fitting(value[key], shape.field(key)) for key in known}
        return {key: child for key, child in kept.items() if child != {}}
    return value
