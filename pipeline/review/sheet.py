"""A review sheet's columns, and the stamp that ties each row to what it showed."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import quote, unquote

from pipeline.contract.schema.walk import Json, Schema
from pipeline.exports.layout import Column, ColumnStyle
from pipeline.exports.writers import open_table
from pipeline.extraction.hashing import value_hash
from pipeline.review.queries import Reviewable
from pipeline.review.respelling import readings_of
from pipeline.review.typed_cells import FieldCells
from pipeline.store.cells import unique_names
from pipeline.store.views.fields import fields_of

VERDICTS = ("right", "wrong")


class Stamp(NamedTuple):
    """The cell that ties a row to the record that it showed.

    It starts with a word, so a spreadsheet leaves it alone, as it may not leave the id.
    """

    is_sampled: bool
    format: str
    digest: str
    id: str
    cells: str = ""
    """A short hash of each field's cell, which shows a correction where there is no database."""

    @classmethod
    def parse(cls, written: str) -> Self | None:
        match = re.fullmatch(r"(sample|suspect)_([a-z]+)_([0-9a-f]{12})([0-9a-f]*)_(.+)", written)
        return match and cls(match[1] == "sample", match[2], match[3], unquote(match[5]), match[4])

    def showed(self, field: str, cell: Json) -> bool:
        """Whether a cell is as it was written, however a spreadsheet has respelled it."""
        return not set(_cell_hashes(field, cell)).isdisjoint(re.findall("....", self.cells))

    def __str__(self) -> str:
        choice = "sample" if self.is_sampled else "suspect"
        return f"{choice}_{self.format}_{self.digest}{self.cells}_{quote(self.id)}"


def has_stamp(cells: Mapping[str, Json]) -> bool:
    return any(
        name.lower().startswith("stamp") and Stamp.parse(str(cell)) for name, cell in cells.items()
    )


def _cell_hashes(field: str, cell: Json) -> list[str]:
    return [value_hash([field, reading])[:4] for reading in readings_of(cell)]


def digest_of(text_hash: str, record: Json) -> str:
    return value_hash([text_hash, record])[:12]


class ReviewEntry(NamedTuple):
    document: Reviewable
    is_sampled: bool
    reasons: Sequence[str]


class SheetLayout:
    """The columns' names. A field keeps its own, and one of ours that clashes is numbered."""

    def __init__(self, schema: Schema) -> None:
        fields = fields_of(schema, schema)
        ours = ("text", "context", "verdict", "reason", "stamp")
        unique = unique_names(["id", *(field.name for field in fields), *ours])
        _, *names, self.text, self.context, self.verdict, self.reason, self.stamp = unique
        self.fields = {n: FieldCells(f, schema) for n, f in zip(names, fields, strict=True)}


def write_sheet(path: Path, format: str, schema: Schema, entries: Sequence[ReviewEntry]) -> None:
    layout, has_context = SheetLayout(schema), any(entry.document.context for entry in entries)
    columns = [
        Column("id", "text", ColumnStyle(14)),
        Column(layout.text, "text", ColumnStyle(70)),
        *[Column(layout.context, "text", ColumnStyle(24))] * has_context,
        *(_column(name, cells) for name, cells in layout.fields.items()),
        Column(layout.verdict, "text", ColumnStyle(10, VERDICTS)),
        Column(layout.reason, "text", ColumnStyle(40)),
        Column(layout.stamp, "text"),
    ]
    with open_table(path, format, columns) as write:
        for document, is_sampled, reasons in entries:
            values = [cells.field.value_in(document.record) for cells in layout.fields.values()]
            if format == "csv":
                values = list(map(_unmistakable, layout.fields.values(), values))
            digest = digest_of(document.text_hash, document.record)
            names = (cells.field.name for cells in layout.fields.values())
            hashes = "".join(each[0] for each in map(_cell_hashes, names, values))
            stamp = Stamp(is_sampled, format, digest, document.id, hashes)
            context = "\n".join(map(": ".join, (document.context or {}).items()))
            read = [document.text, *[context] * has_context]
            write([document.id, *read, *values, None, "; ".join(reasons), str(stamp)])


def _unmistakable(cells: FieldCells, value: Json) -> Json:
    """Pad a number that a spreadsheet could misread.

    Where a point groups thousands, a spreadsheet reads 1.234 as 1234, but leaves 1.2340.
    """
    is_mistakable = cells.is_numeric and re.fullmatch(r"-?\d+\.\d{3}", str(value))
    return f"{value}0" if is_mistakable else value


def _column(name: str, cells: FieldCells) -> Column:
    kind = cells.field.kind
    form = ColumnStyle(36 if kind in ("text", "json") and not cells.choices else 16, cells.choices)
    return Column(name, "text" if kind == "text" else "any", form)
