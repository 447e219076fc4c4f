"""People's records as labelled rows: those that are stored, or those of a review sheet."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from anyio import to_thread

from pipeline.contract.parsing.shapes import Shape
from pipeline.contract.schema.walk import Json
from pipeline.display import counted
from pipeline.errors import UsageError
from pipeline.extraction.hashing import document_hash
from pipeline.extraction.job.job import CompiledJob
from pipeline.intake.files import read_sheet
from pipeline.intake.reader import Rows, files_of
from pipeline.intake.rows import Origin, Row
from pipeline.options.methods import EvaluateOptions
from pipeline.paths import user_path
from pipeline.review import queries
from pipeline.review.sheet import has_stamp
from pipeline.review.verdicts import ReturnedSheet
from pipeline.store.cells import cells_of
from pipeline.store.database import Database
from pipeline.store.engine.dialect import DbRow, Tx
from pipeline.worker.runtime import Runtime

log = logging.getLogger("pipeline")


class ReviewedRows(NamedTuple):
    rows: list[Row]
    seen: dict[str, Shape]
    """By id, the schema that the person chose from, where that is known."""


async def reviewed_rows(
    runtime: Runtime, job: CompiledJob, given: Rows, options: EvaluateOptions
) -> ReviewedRows | None:
    """Read what `--resolved` or review sheets give. Returns None for any other input."""
    if options.resolved:
        if given:
            raise UsageError("--resolved takes the stored documents: give no input with it.")
        return await (await runtime.database()).read(_stored, job.name, options.expected_field)
    paths = list(map(user_path, files_of(given)))
    if not (paths and all([await to_thread.run_sync(_is_sheet, path, options) for path in paths])):
        return None
    database = await runtime.database_if_any()
    sheets = [await _sheet_rows(database, job, path, options) for path in paths]
    return ReviewedRows([row for rows in sheets for row in rows], {})


def _stored(tx: Tx, job: str, column: str) -> ReviewedRows:
    if not (found := queries.expected(tx, job)):
        raise UsageError(
            f"Nobody has resolved or labelled a document of {job}: start with `pipeline review`."
        )
    rows = [_row_of(each, {column: each.record}, number) for number, each in enumerate(found, 1)]
    return ReviewedRows(rows, {id: Shape.of(s) for id, s in queries.schemas_seen(tx, job).items()})


def _row_of(document: DbRow, label: dict[str, Json], number: int) -> Row:
    cells, origin = cells_of(document) | label, Origin(f"document {document.id}")
    text = document.text, document.text_hash
    return Row(document.id, *text, cells, origin, number, None, document.context, document.columns)


def _is_sheet(path: Path, options: EvaluateOptions) -> bool:
    """Whether a file is a review sheet, with no column of expected records added."""
    with suppress(UsageError):
        # A pipe is not looked into, since it can be read only once.
        first = read_sheet(path, "id", options, limit=10) if path.is_file() else ()
        return any(
            has_stamp(row.cells) and options.expected_field not in row.cells for row in first
        )
    return False


async def _sheet_rows(
    database: Database | None, job: CompiledJob, path: Path, options: EvaluateOptions
) -> list[Row]:
    """Read the rows that a person has corrected or marked right.

    A document that is still stored gives its whole text and the columns that its mask needs.
    """
    rows = await to_thread.run_sync(read_sheet, path, "id", options)
    sheet = ReturnedSheet(job, rows)
    ids = set(map(sheet.id_of, rows))
    shown = await database.read(queries.shown_with_history, job.name, ids) if database else {}
    stored = await database.read(queries.whole_documents, job.name, ids) if database else {}
    sheet.learn_date_order(rows, shown)
    found = []
    for row in rows:
        id = sheet.id_of(row)
        if (reviewed := sheet.reviewed(row, shown.get(id))) is None:
            continue
        label = {options.expected_field: reviewed.record}
        if reviewed.is_of_stored_text:
            found.append(_row_of(stored[id], label, row.number)._replace(origin=row.origin))
        else:
            text, context = sheet.text_and_context(row)
            digest, cells = document_hash(text, context), (context or {}) | label
            found.append(Row(id, text, digest, cells, row.origin, row.number, None, context))
    if not found:
        raise UsageError(f"No row of {path} is corrected or marked right: fill it in first.")
    if left_out := len(rows) - len(found):
        words = "Left out of %s: %s neither corrected nor marked right."
        log.info(words, path, counted(left_out, "row"))
    return found
