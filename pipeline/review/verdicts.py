"""What each row of a returned sheet says: that its record is right, or what it should be."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pipeline.contract.parsing.shapes import Shape
from pipeline.contract.schema.walk import Json
from pipeline.display import as_text
from pipeline.errors import UsageError
from pipeline.exports.layout import CUT_MARK
from pipeline.extraction.hashing import value_hash
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.job.outline import asked_fields
from pipeline.intake.rows import Row
from pipeline.review.corrections import judge_corrected
from pipeline.review.decisions import Decision
from pipeline.review.queries import Reviewable
from pipeline.review.respelling import date_order, is_respelled, is_same_text, text_of
from pipeline.review.sheet import SheetLayout, Stamp, digest_of
from pipeline.review.typed_cells import TRUTH, BadCell, FieldCells
from pipeline.store.cells import listed, named

_IS_RIGHT = TRUTH | {
    **dict.fromkeys(("right", "correct", "ok", "good", "✓", "✔", "√", "对", "正确"), True),
    **dict.fromkeys(("wrong", "incorrect", "bad", "✗", "✘", "错", "错误"), False),
}
STALE = "its text or record has changed since the sheet was written: review it in a new sheet"


@dataclass
class Rejection(Exception):
    """Why a row cannot be taken."""

    code: Literal["stale", "invalid", "unknown"]
    message: str


class Reviewed(NamedTuple):
    record: Json
    """The sheet's fields, as a person corrected or confirmed them."""
    is_of_stored_text: bool


class ReturnedSheet:
    """A review sheet that a person has edited.

    Columns are found by name, so they may be moved, added or, but for `id`, removed.
    """

    def __init__(self, job: CompiledJob, rows: Sequence[Row]) -> None:
        self._job = job
        self._shape = Shape.of(job.contract.stored_schema)
        layout = SheetLayout(job.contract.stored_schema)
        names = list(dict.fromkeys(name for row in rows for name in row.cells))

        def column(wanted: str) -> str:
            others = {*layout.fields, layout.text, layout.verdict, layout.stamp, "id"} - {wanted}
            return next((name for name in named(wanted, names) if name not in others), "")

        self._id, self._text = column("id"), column(layout.text)
        self._context = column(layout.context)
        self._verdict, self._stamp = column(layout.verdict), column(layout.stamp)
        self._fields = {
            column(name): cells for name, cells in layout.fields.items() if column(name)
        }
        if names and not (self._fields or self._verdict):
            raise UsageError(
                f"{rows[0].origin.name} has none of the columns of {job.name} "
                f"({listed(list(layout.fields))}): give a sheet that `review` wrote for this job."
            )

    def stamp_of(self, row: Row) -> Stamp | None:
        return Stamp.parse(text_of(row.cells.get(self._stamp)))

    def id_of(self, row: Row) -> str:
        """The stamp knows an id that a spreadsheet has respelled."""
        cell, stamp = row.cells.get(self._id), self.stamp_of(row)
        if stamp and (is_same_text(stamp.id, cell) or is_respelled(stamp.id, cell)):
            return stamp.id
        return text_of(cell)

    def learn_date_order(self, rows: Sequence[Row], documents: Mapping[str, Reviewable]) -> None:
        order = date_order(
            (cells.field.value_in(documents[self.id_of(row)].record), row.cells.get(name))
            for name, cells in self._fields.items()
            if cells.field.kind in ("date", "timestamp")
            for row in rows
            if self.id_of(row) in documents
        )
        for cells in self._fields.values():
            cells.date_order = order

    def decide(self, row: Row, document: Reviewable | None) -> Decision | Rejection | None:
        """Decide what a row says. Returns None if it was neither changed nor marked."""
        if row.problem and document is None:
            return Rejection("invalid", row.problem)
        if document is None:
            return Rejection("unknown", "the job has no such document: check the id")
        try:
            return self._decide(row, document)
        except BadCell as error:
            return Rejection("invalid", str(error))
        except Rejection as rejection:
            return rejection

    def reviewed(self, row: Row, document: Reviewable | None) -> Reviewed | None:
        """Read a row as a test case. Returns None if it was neither changed nor marked right."""
        try:
            return self._reviewed(row, document)
        except (BadCell, Rejection) as error:
            raise UsageError(f"{row.where}: {error.args[-1]}.") from None

    def text_and_context(self, row: Row) -> tuple[str, dict[str, str] | None]:
        text = text_of(row.cells.get(self._text))
        if not text or text.endswith(CUT_MARK):
            raise UsageError(f"{row.where} lacks its whole text: name its database with --db.")
        lines = re.split(r"\n(?=[^\n]*: )", text_of(row.cells.get(self._context)))
        return text, dict(line.partition(": ")[::2] for line in lines if line) or None

    def _reviewed(self, row: Row, document: Reviewable | None) -> Reviewed | None:
        stamp = self.stamp_of(row)
        columns = {c: row.cells[name] for name, c in self._fields.items() if name in row.cells}
        if document and (found := self._what_it_showed(row, document)):
            text_hash, shown = found
            changes = self._changes(row, shown)
            if not (changes or (self._is_right(row) and shown is not None)):
                return None
            if is_of_stored_text := text_hash == document.text_hash:
                self._check_text(row, document, changes)
            values = {cells: cells.field.value_in(shown) for cells in columns} | changes
        elif stamp and not stamp.cells:
            raise BadCell("only its database can tell what was corrected: name it with --db")
        else:
            changed = [c for c in columns if stamp and not stamp.showed(c.field.name, columns[c])]
            if not (changed or self._is_right(row)):
                return None
            values = {cells: cells.read(cell) for cells, cell in columns.items()}
            changes, is_of_stored_text = {cells: values[cells] for cells in changed}, False
        for cells, value in changes.items():
            if value is not None and not cells.shape.allows(value):
                raise BadCell(f"{cells.field.name} cannot be {as_text(value)[:60]!r}: correct it")
        named = {cells.field.key: value for cells, value in values.items()}
        return Reviewed(named.get(None, named), is_of_stored_text)

    def _decide(self, row: Row, document: Reviewable) -> Decision | None:
        if (found := self._what_it_showed(row, document)) is None:
            raise Rejection("stale", STALE)
        text_hash, shown = found
        changes, is_right = self._changes(row, shown), self._is_right(row)
        if not changes and is_right is None:
            return None
        if text_hash != document.text_hash:
            raise Rejection("stale", STALE)
        self._check_text(row, document, changes)
        shown, unseen = self._in_todays_fields(shown, document.record)
        is_current = value_hash(shown) == value_hash(document.record)
        right_fields = {
            cells.field.name: cells not in changes if changes or is_right else None
            for name, cells in self._fields.items()
            if name in row.cells
        }
        if not changes:
            if not is_current:
                raise _overtaken(document)
            if shown is None and is_right:
                raise Rejection(
                    "invalid", "it is marked right but has no record: fill in its fields"
                )
            kind: Literal["right", "wrong"] = "right" if is_right else "wrong"
            return Decision(document, kind, right_fields=right_fields, unseen=unseen)
        corrected = self._corrected(shown, changes)
        verdict = judge_corrected(self._job, document.text, corrected, shown, document.full_record)
        if verdict.error:
            raise Rejection("invalid", "; ".join(str(verdict.error).splitlines()))
        if document.resolved and value_hash(verdict.record) == value_hash(document.record):
            return Decision(document, "stored", right_fields=right_fields)
        if not is_current:
            raise _overtaken(document)
        return Decision(document, "corrected", verdict, bool(is_right), right_fields, unseen)

    def _in_todays_fields(self, shown: Json, record: Json) -> tuple[Json, set[str]]:
        """Give what a row showed the fields that its record has gained since, and name those.

        Fields that both the record and the job have lost are left out.
        """
        if not (asked_fields(self._job) and isinstance(shown, dict) and isinstance(record, dict)):
            return shown, set()
        unseen = record.keys() - shown.keys() - {c.field.name for c in self._fields.values()}
        kept = {name: shown[name] for name in shown if name in record or name in self._shape.names}
        return kept | {name: record[name] for name in unseen}, unseen

    def _what_it_showed(self, row: Row, document: Reviewable) -> tuple[str, Json] | None:
        """A row that was written by hand has no stamp, and is held against today's record."""
        if not text_of(row.cells.get(self._stamp)):
            return document.text_hash, document.record
        stamp = self.stamp_of(row)
        if stamp is None or stamp.id != document.id:
            problem = "its stamp is not that of its id: sort whole rows, and change neither cell"
            raise Rejection("invalid", problem)
        for text_hash, record in [(document.text_hash, document.record), *document.history]:
            if digest_of(text_hash, record) == stamp.digest:
                return text_hash, record
        return None

    def _changes(self, row: Row, shown: Json) -> dict[FieldCells, Json]:
        stamp, is_workbook = self.stamp_of(row), row.origin.unit == "row"
        keeps_types = is_workbook and stamp is not None and stamp.format != "csv"
        return {
            cells: cells.read(row.cells[name])
            for name, cells in self._fields.items()
            if name in row.cells
            and not cells.is_unchanged(
                cells.field.value_in(shown), row.cells[name], keeps_types=keeps_types
            )
        }

    def _is_right(self, row: Row) -> bool | None:
        word = text_of(row.cells.get(self._verdict))
        if word and word.lower() not in _IS_RIGHT:
            raise BadCell(f"{self._verdict}: write right or wrong, not {word[:60]!r}")
        return _IS_RIGHT.get(word.lower())

    def _check_text(self, row: Row, document: Reviewable, changes: dict[FieldCells, Json]) -> None:
        """Reject a row whose text is not the document's.

        The text shows whether the sheet has kept its characters, and its rows whole.
        """
        if not text_of(cell := row.cells.get(self._text)):
            return
        if not (is_same_text(document.text, cell) or is_respelled(document.text, cell)):
            problem = "its text is not the document's: leave that cell as it was, and save as UTF-8"
            raise Rejection("stale", problem)
        has_lost_characters = text_of(cell).count("?") > document.text.count("?")
        if has_lost_characters and "?" in str(list(changes.values())):
            problem = "saving it turned characters into '?': save it as .xlsx or as CSV UTF-8"
            raise Rejection("invalid", problem)

    def _corrected(self, shown: Json, changes: dict[FieldCells, Json]) -> Json:
        """Apply a row's changes to the record that it showed.

        An empty cell is null where that is allowed, and otherwise leaves its field out.
        """
        if (first := next(iter(changes))).field.key is None:
            return changes[first]
        record = dict(shown) if isinstance(shown, dict) else {}
        record |= {cells.field.name: value for cells, value in changes.items()}
        shape = self._shape.narrowed_to({k: v for k, v in record.items() if v not in (None, [])})
        for cells in self._fields.values():
            record.setdefault(cells.field.name, cells.read(None))
        return {
            name: value
            for name, value in record.items()
            if name in shape.names or (shape.is_mapping and name not in self._shape.names)
            if value is not None or shape.field(name).allows(None)
        }


def _overtaken(document: Reviewable) -> Rejection:
    resolved = (
        "it has been resolved otherwise since: to use this row, first `resolve JOB ID --undo`"
    )
    return Rejection("stale", resolved if document.resolved else STALE)
