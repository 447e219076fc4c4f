"""From a row's cells to a document, or to the reason why it is none."""

import logging
import re
import unicodedata
from typing import TypeAlias

from pipeline.contract.schema.walk import Json
from pipeline.display import as_text, clipped
from pipeline.errors import UsageError
from pipeline.extraction.hashing import document_hash
from pipeline.extraction.masking.mask import Mask
from pipeline.intake.columns.dates import AmbiguousDate, read_date
from pipeline.intake.columns.decimal_marks import plain_number
from pipeline.intake.rows import PASSED_OVER, Origin, Row, Unreadable
from pipeline.options.sections import ReadOptions
from pipeline.store.cells import cell_text, listed, named, quoted
from pipeline.store.views.row_columns import DATE

log = logging.getLogger("pipeline")

Content: TypeAlias = dict[str, Json] | Unreadable
"""What a text file, a mail, a page or a PDF holds: its `text`, and perhaps an `id` and a `date`."""

MAX_ID_BYTES = 500
# From here on a spreadsheet or a float has rounded a number's last digits.
MAX_EXACT_NUMBER = 10**15

_LONGEST_CONTEXT = 10_000
_FULL_WIDTH_NUMBER = re.compile("[-－]?[0-9０-９]+([.．][0-9０-９]+)?")


class _BadRow(Exception):
    pass


class RowMaker:
    """Makes the rows of one input, once its columns are known."""

    def __init__(self, origin: Origin, options: ReadOptions) -> None:
        self._origin = origin
        self._options = options
        self._should_note_missing_id = origin.id_column is not None
        self._names = list(dict.fromkeys([*options.context_field, *options.column]))
        self._required = {name for _, name in options.required_columns}
        if DATE in self._names:
            raise UsageError(f"{DATE} is the views' name for the date: give it to --date-field.")

    def row(self, number: int, cells: dict[str, Json]) -> Row:
        id = key = text = ""
        context = columns = None
        try:
            id = self._id(cells)
            text = self._text(cells)
            if self._names or self._options.date_field:
                context, columns = self._context_and_columns(number, cells)
            digest = document_hash(text, context)
            if not id:
                if self._should_note_missing_id:
                    self._should_note_missing_id = False
                    where = self._origin.place(number)
                    log.info("%s has no id; such rows' ids are made from their texts.", where)
                words = trimmed(text)
                id = key = self._prefixed(
                    digest if words == text else document_hash(words, context)
                )
                if self._options.date_field:
                    id += f"-{(columns or {}).get(DATE) or 'undated'}"
        except _BadRow as error:
            is_empty = all(_is_blank(cells.get(name)) for name in self._origin.text_columns)
            problem = PASSED_OVER if is_empty and self._options.skip_empty else str(error)
            return Row(id, text, "", self._without_huge(cells), self._origin, number, problem)
        return Row(id, text, digest, cells, self._origin, number, None, context, columns, key)

    def bad_row(self, number: int, problem: str, id: str | None = None) -> Row:
        return Row(self.id_of({"id": id}) if id else "", "", "", {}, self._origin, number, problem)

    def id_of(self, cells: dict[str, Json]) -> str:
        """A row's id, or nothing if it has no usable one."""
        try:
            return self._id(cells)
        except _BadRow:
            return ""

    def _id(self, cells: dict[str, Json]) -> str:
        column = self._origin.id_column
        value = None if column is None else cells.get(column)
        if type(value) is not str:
            value = id_text(value)
        if value and not value.isspace():
            return self._prefixed(value)
        if self._options.id_field and column is not None:
            raise _BadRow(f"it has no id; fill in {self._options.id_field!r}")
        return ""

    def _prefixed(self, id: str) -> str:
        id = self._options.id_prefix + id
        if _storable_size(id, "id") > MAX_ID_BYTES:
            raise _BadRow(f"its id is over {MAX_ID_BYTES} bytes; choose another with --id-field")
        return id

    def _text(self, cells: dict[str, Json]) -> str:
        columns = self._origin.text_columns
        text = cells.get(columns[0]) if len(columns) == 1 else _labelled(cells, columns)
        if isinstance(text, bool | list | dict):
            raise _BadRow(
                f"its {columns[0]!r} is not text; choose another column with --text-field"
            )
        text = "" if text is None else str(text)
        if not text or text.isspace():
            raise _BadRow(f"it has no text; fill in {listed(columns)}, or add --skip-empty")
        if _storable_size(text, "text") > self._options.max_document_bytes:
            raise _BadRow(self._options.too_large)
        return text

    def _context_and_columns(
        self, number: int, cells: dict[str, Json]
    ) -> tuple[dict[str, str] | None, dict[str, str | None] | None]:
        options = self._options
        columns = {name: cell_text(cells, name) for name in self._names if self._has(cells, name)}
        if (name := options.date_field) and self._has(cells, name):
            written = cell_text(cells, name)
            columns[DATE] = written and self._date(number, written)
        context = {name: text for name in options.context_field if (text := columns.get(name))}
        if context and sum(map(len, context.values())) > _LONGEST_CONTEXT:
            raise _BadRow(
                f"its context is over {_LONGEST_CONTEXT:,} characters; "
                "send a long column with --text-field, which is read in chunks"
            )
        for name in self._names:
            if not (text := columns.get(name)):
                continue
            if not text.isascii() and _FULL_WIDTH_NUMBER.fullmatch(text):
                columns[name] = unicodedata.normalize("NFKC", text)
            # A workbook's or JSON's own number has no decimal mark to doubt.
            elif options.decimal_mark and isinstance(cells[named(name, cells)[0]], str):
                columns[name] = plain_number(text, options.decimal_mark) or text
        return context or None, columns or None

    def _has(self, cells: dict[str, Json], name: str) -> bool:
        """Whether a row has a column. One that the input must have counts as empty if absent."""
        return name in self._required or bool(name in cells or named(name, cells))

    def _date(self, number: int, written: str) -> str:
        order = self._options.date_order
        try:
            return read_date(written, order).isoformat()
        except AmbiguousDate as ambiguous:
            flags = " or ".join(f"--date-order {each}" for each in ambiguous.orders)
            raise UsageError(
                f"{self._origin.place(number)} has the date {written!r}, which can be read in "
                f"several ways: add {flags}."
            ) from None
        except ValueError:
            raise _BadRow(
                f"its {self._options.date_field!r} is {clipped(written, 40)!r}, which is no date"
                f"{f' in --date-order {order}' if order else ''}; write it as 2026-03-01, "
                "or leave it empty"
            ) from None

    def _without_huge(self, cells: dict[str, Json]) -> dict[str, Json]:
        limit = max(self._options.max_document_bytes, 100_000)
        return {
            name: None if isinstance(value, str) and len(value) > limit else value
            for name, value in cells.items()
        }


def document_row(
    content: Content, id: str | None, origin: Origin, number: int, options: ReadOptions
) -> Row:
    """A row that was in no table. Its file's name, as `id`, comes before an id of its own."""
    if isinstance(content, Unreadable):
        maker = RowMaker(origin._replace(id_column="id"), options)
        return maker.bad_row(number, content.problem, id)
    id = id or content.get("id")
    cells = {"id": id} | content | {"id": id, "text": normalised(content["text"])}
    if not id:
        del cells["id"]
    for flag, wanted in options.required_columns:
        if not named(wanted, content):
            raise UsageError(
                f"{origin.name} has no column {quoted(wanted)}, only {listed(list(content))}: "
                f"correct or remove {flag}."
            )
    if "date" in cells and not named(options.date_field or "", cells):
        options = options.model_copy(update={"date_field": "date"})
    origin = origin._replace(id_column="id" if id else None, text_columns=("text",))
    return RowMaker(origin, options).row(number, cells)


def normalised(text: str) -> str:
    """Saving a file again in another editor must not make it a new text, to be paid for again."""
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip()


def trimmed(text: str) -> str:
    """Reduce a text to what makes it that text, which line ends and trailing space do not."""
    if "\n" not in text and "\r" not in text:
        return text.rstrip()
    return "\n".join(map(str.rstrip, normalised(text).split("\n")))


def _is_blank(value: Json) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _storable_size(value: str, what: str) -> int:
    """The size in bytes of a string that PostgreSQL can store."""
    if "\0" in value:
        raise _BadRow(f"its {what} holds a NUL character; remove it, or check --encoding")
    try:
        return len(value) if value.isascii() else len(value.encode())
    except UnicodeEncodeError:
        raise _BadRow(
            f"its {what} holds a lone surrogate (half of a character); remove it"
        ) from None


def id_text(value: Json) -> str:
    if value is None:
        return ""
    if isinstance(value, bool | list | dict):
        raise _BadRow("its id is neither text nor a number; choose another with --id-field")
    if isinstance(value, float) and abs(value) >= MAX_EXACT_NUMBER:
        raise _BadRow("its id is a number too long to have kept its digits; store ids as text")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _labelled(cells: dict[str, Json], columns: tuple[str, ...]) -> str:
    texts = ((name, as_text(cells[name])) for name in columns if cells.get(name) is not None)
    return "\n\n".join(f"{name}: {text}" for name, text in texts if text.strip())


def fields_to_store(row: Row, mask: Mask) -> dict[str, Json]:
    """Return the row's values to store.

    A masked field is kept under the mask's name for it, also if it is the id or in the text.
    """
    fields = row.fields
    for name in mask.fields:
        if name not in fields and (text := cell_text(row.cells, name)):
            fields[name] = text
    return fields
