"""Records out: all of a job's, or one input's as the table that it came in."""

import logging
import pickle
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from itertools import chain, islice
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from anyio import from_thread, to_thread

from pipeline.contract.schema.walk import Json
from pipeline.errors import ContractError, UsageError, missing_extra
from pipeline.exports.layout import Column
from pipeline.exports.writers import format_of, open_table
from pipeline.extraction.job.job import CompiledJob
from pipeline.intake.rows import PASSED_OVER, Row
from pipeline.intake.spool import Spool
from pipeline.options.methods import ExportOptions, FrameOptions
from pipeline.store import job_settings, jobs, reads
from pipeline.store.cells import unique_names
from pipeline.store.database import Database
from pipeline.store.filter import Filter
from pipeline.store.reads import Item
from pipeline.store.views import row_columns
from pipeline.store.views.fields import Field, fields_of
from pipeline.worker.runtime import Runtime

log = logging.getLogger("pipeline")

_PROVENANCE = [
    Column("warnings", "json"),
    Column("model", "text"),
    Column("job_version", "text"),
    Column("seq", "integer"),
    Column("extracted_at", "text"),
]
_ID, _TEXT = Column("id", "text"), Column("text", "text")
_NESTED = [
    _ID,
    Column("record", "json"),
    Column("spans", "json"),
    *_PROVENANCE,
    Column("fields", "json"),
    _TEXT,
]


@dataclass(frozen=True)
class Exported:
    records: int
    seq: int
    """Pass it as `after` to go on from here."""


async def current_items(
    database: Database, job: str, after: int, where: Filter | None = None
) -> AsyncIterator[list[Item]]:
    """Yield pages of the job's current records, from beyond the `seq` `after`."""
    await database.read(jobs.require, job)
    async for page in database.pages(
        reads.items_after, job, where, after=after, key=attrgetter("seq")
    ):
        yield page


async def export(runtime: Runtime, job: str, options: ExportOptions) -> Exported:
    """Write the job's current records or its removals, to a file or to standard output."""
    path = None if str(options.output) == "-" else options.path
    runtime.check_output(path)
    format, database = format_of(path, options.format), await runtime.database()
    count, after = 0, min(options.after, 2**62)
    if options.removed:
        if not await database.read(reads.removals_after, job, 0, 1):  # A dropped job has some.
            await database.read(jobs.require, job)
        gone = await database.read(reads.removals_after, job, after, options.limit)
        await to_thread.run_sync(_write_removals, gone, path, format)
        return Exported(len(gone), gone[-1].seq if gone else after)
    fields = await _fields(database, job)
    where = await database.read(Filter, job, options.where) if options.where else None
    pages = current_items(database, job, after, where)

    async def next_page() -> list[Item]:
        return await anext(pages, [])

    def items() -> Iterator[Item]:
        nonlocal count, after
        found = chain.from_iterable(iter(partial(from_thread.run, next_page), []))
        for item in islice(found, options.limit):
            count, after = count + 1, item.seq
            yield item

    await to_thread.run_sync(_write_items, items(), fields, path, format)
    return Exported(count, after)


def _write_removals(gone: list[Any], path: Path | None, format: str) -> None:
    columns = [_ID, Column("seq", "integer"), Column("removed_at", "text")]
    with open_table(path, format, columns) as write:
        for id, seq, removed_at in gone:
            write([id, seq, removed_at.isoformat()])


def _write_items(
    items: Iterator[Item], fields: list[Field], path: Path | None, format: str
) -> None:
    if format == "jsonl":
        with open_table(path, format, _NESTED) as write:
            for item in items:
                write([_value(item, column) for column in _NESTED])
    elif format == "table":
        with open_table(path, format, [_ID, _TEXT, *map(_column, fields)]) as write:
            for item in items:
                write([item.id, item.text, *(field.value_in(item.record) for field in fields)])
    else:
        _write_flat(items, fields, path, format)


def _write_flat(items: Iterator[Item], fields: list[Field], path: Path | None, format: str) -> None:
    # A table needs its header first, and only the last row shows which columns the rows brought.
    own: dict[str, None] = {}
    with TemporaryFile() as held:
        for item in items:
            pickle.dump(item, held)
            own |= dict.fromkeys(item.fields)
        end = held.tell()
        held.seek(0)
        ours = [_ID, *map(_column, fields), *_PROVENANCE, _TEXT]
        with open_table(
            path, format, _distinct(ours + [Column(name, "any") for name in own])
        ) as write:
            while held.tell() < end:
                from_thread.check_cancelled()
                item = pickle.load(held)
                record = [field.value_in(item.record) for field in fields]
                rest = [_value(item, column) for column in (*_PROVENANCE, _TEXT)]
                write([item.id, *record, *rest, *map(item.fields.get, own)])


async def write_back(database: Database, job: str, spool: Spool, path: Path, format: str) -> None:
    """Every input row in order: its own columns, the job's fields, and why it has none."""
    fields, own = await _fields(database, job), spool.columns
    columns = [
        *(Column(name, "any") for name in own),
        *map(_column, fields),
        Column("error", "text"),
    ]
    named = _distinct(columns)
    for wanted, given in zip(columns, named, strict=True):
        if wanted.name != given.name:
            log.warning("The input has a column %s, so the new one is %s.", wanted.name, given.name)
    required = set((await database.read(jobs.current_schema, job)).get("required", ()))

    def write_rows() -> None:
        with open_table(path, format, named) as write:
            for page in spool.row_pages():
                ids = [row.id for row in page if row.problem is None]
                outcomes = from_thread.run(database.read, reads.outcomes, job, ids)
                for row in page:
                    outcome = outcomes.get(row.id)
                    error = _error(row, outcome, required)
                    record = outcome.record if outcome and not error else None
                    write([*map(row.cells.get, own), *(f.value_in(record) for f in fields), error])

    await to_thread.run_sync(write_rows)


def _error(row: Row, outcome: Any, required: set[str]) -> str | None:
    if row.problem == PASSED_OVER:
        return f"skipped: {PASSED_OVER}"
    if row.problem or outcome is None:
        return f"bad_row: {row.where}: {row.problem}" if row.problem else "forgotten"
    if outcome.state == "failed":
        return f"{outcome.code}: {outcome.message}"
    if outcome.state != "succeeded":
        return "queued: not extracted yet"
    if isinstance(outcome.record, dict) and required - outcome.record.keys():
        return "outdated: a person's record for an earlier version of the job; resolve it again"
    return None


async def _fields(database: Database, job: str) -> list[Field]:
    schema = await database.read(jobs.current_schema, job)
    return fields_of(schema, schema)


def _value(item: Item, column: Column) -> Json:
    value = getattr(item, column.name)
    return value.isoformat() if column.name == "extracted_at" else value


def _column(field: Field) -> Column:
    kind = field.kind
    return Column(field.name, "text" if kind == "date" or kind == "timestamp" else kind)


def _distinct(columns: list[Column]) -> list[Column]:
    names = unique_names(column.name for column in columns)
    return [column._replace(name=name) for column, name in zip(columns, names, strict=True)]


async def frame(database: Database, job: str, options: FrameOptions) -> Any:
    if not find_spec("pyarrow"):
        raise missing_extra("A data frame of records", "frames")
    if options.backend and not find_spec(options.backend):
        raise UsageError(f"{options.backend} is not installed: run pip install {options.backend}.")
    # A record that is replaced during the reading comes twice, and the later one stands.
    items: dict[str, Item] = {}
    columns: dict[str, dict[str, str | None]] = {}
    async for page in current_items(database, job, 0):
        items |= {item.id: item for item in page}
        columns |= await database.read(row_columns.of_documents, job, [item.id for item in page])
    schema = await database.read(jobs.current_schema, job)
    settings = await database.read(job_settings.load, job)

    def build() -> Any:
        from pipeline.exports.frames import records_frame

        own = [columns.get(id, {}) for id in items]
        return records_frame(list(items.values()), schema, own, settings, options.backend)

    return await to_thread.run_sync(build)


def typed_record(job: CompiledJob, item: Item) -> Any:
    """Load a record as the job's own type. One with other fields than that stays plain JSON."""
    with suppress(ContractError):
        loaded = job.contract.load(item._full_record or item.record)
        if item.job_version == job.version:
            return loaded
        # A field added since must not get its default, as if that had been extracted.
        published = job.contract.publish(written := job.contract.dump(loaded))
        if item.record in (written, published and published.record):
            return loaded
    return item.record
