"""Records out: all of a job's, or one input's as the table that it came in."""

import logging
import pickle
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from anyio import from_thread, to_thread

from pipeline.contract.schema.walk import Json, Schema, properties_of
from pipeline.display import counted
from pipeline.errors import ContractError, UsageError, missing_extra
from pipeline.exports.layout import Column, shape_of
from pipeline.exports.overwriting import protect_output
from pipeline.exports.writers import format_of, open_table, write_table
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.masking.columns import CARRIER, carrier_for
from pipeline.intake.rows import PASSED_OVER, Row
from pipeline.intake.spool import Spool
from pipeline.options.methods import ExportOptions, FrameOptions
from pipeline.store import job_settings, jobs, reads
from pipeline.store.cells import cell_text, named, unique_names
from pipeline.store.database import Database
from pipeline.store.engine.dialect import Tx
from pipeline.store.filter import Filter
from pipeline.store.reads import Item
from pipeline.store.views.fields import Field, fields_of
from pipeline.store.views.row_columns import Kinds
from pipeline.worker.runtime import Runtime

log = logging.getLogger("pipeline")

_PROVENANCE = [
    Column("warnings", "json", shape=[dict.fromkeys(["path", "code", "message"], "text")]),
    Column("model", "text"),
    Column("job_version", "text"),
    Column("seq", "integer"),
    Column("extracted_at", "text", shape="timestamp"),
]
_ID, _TEXT = Column("id", "text"), Column("text", "text")
_REMOVAL = [_ID, Column("seq", "integer"), Column("removed_at", "text", shape="timestamp")]
_NESTED = [
    _ID,
    Column("record", "json"),
    Column("spans", "json"),
    *_PROVENANCE,
    Column("fields", "json"),
    Column("columns", "json"),
]


class TableLayout:
    """A job's fields as the columns of a table, and the kinds of its rows' columns."""

    def __init__(self, tx: Tx, job: str) -> None:
        schema = jobs.current_schema(tx, job)
        self._fields = fields_of(schema, schema)
        self.columns = [_column(field, schema) for field in self._fields]
        settings = job_settings.load(tx, job)
        self.kinds, self._mask = settings.column_kinds, settings.mask

    def carrier(self, row: Mapping[str, Json]) -> dict[str, str]:
        """The cell that takes the job's mask, if it has one, to a job that reads the export."""
        return {CARRIER: carrier_for(row, self._mask)} if self._mask else {}

    def can_mask(self, item: Item) -> bool:
        """Whether the row still has the masked values of the text that the record is of."""
        return not (self._mask.fields and item._is_replaced)

    def values_in(self, record: Json) -> list[Json]:
        return [field.value_in(record) for field in self._fields]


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
    await protect_output(runtime, job, path)
    format, database = format_of(path, options.format), await runtime.database()
    count, held, after = 0, 0, min(options.after, 2**62)
    if options.removed:
        if not await database.read(reads.removals_after, job, 0, 1):  # A dropped job has some.
            await database.read(jobs.require, job)
        gone = await database.read(reads.removals_after, job, after, options.limit)
        rows = [(id, seq, removed_at.isoformat()) for id, seq, removed_at in gone]
        await to_thread.run_sync(write_table, path, format, _REMOVAL, rows)
        return Exported(len(gone), gone[-1].seq if gone else after)
    layout = await database.read(TableLayout, job)
    where = await database.read(Filter, job, options.where) if options.where else None
    pages = current_items(database, job, after, where)

    async def next_page() -> list[Item]:
        return await anext(pages, [])

    def items() -> Iterator[Item]:
        nonlocal count, held, after
        while count != options.limit and (page := from_thread.run(next_page)):
            for item in page:
                if count == options.limit:
                    return
                if not layout.can_mask(item):
                    held += 1
                    continue
                count, after = count + 1, item.seq
                item.fields |= layout.carrier(item.columns | item.fields)
                yield item

    text = [] if options.no_text else [_TEXT]
    write = _write_streamed if format in ("jsonl", "table") else _write_flat
    await to_thread.run_sync(write, items(), text, layout, path, format)
    _warn_of_held(held)
    return Exported(count, after)


def _warn_of_held(count: int) -> None:
    if count:
        log.warning(
            "Left out %s of replaced rows, whose old texts the mask no longer fits: "
            "run `pipeline work` first.",
            counted(count, "record"),
        )


def _write_streamed(
    items: Iterator[Item], text: list[Column], layout: TableLayout, path: Path | None, format: str
) -> None:
    """Write JSON Lines, which have all of an item, or a terminal's table, which has its fields."""
    own, fields = ([*_NESTED, *text], []) if format == "jsonl" else ([_ID, *text], layout.columns)
    with open_table(path, format, [*own, *fields]) as write:
        for item in items:
            values = layout.values_in(item.record) if fields else []
            write([*(_value(item, column) for column in own), *values])


def _write_flat(
    items: Iterator[Item], text: list[Column], layout: TableLayout, path: Path | None, format: str
) -> None:
    # A table needs its header first, and only the last row shows which columns the rows brought.
    own: dict[str, None] = {}
    respelt: set[str] = set()
    with TemporaryFile() as held:
        for item in items:
            pickle.dump(item, held)
            own |= dict.fromkeys(item.fields)
            respelt.update(_respelt_context(item, layout.kinds))
        end = held.tell()
        held.seek(0)
        shown = {
            (named(name, own) or [name])[0]: name for name in layout.kinds if name not in respelt
        }
        own |= dict.fromkeys(name for name in shown if name != _ID.name)
        kinds: Kinds = {name: layout.kinds[in_view] or "text" for name, in_view in shown.items()}
        ours = [*_PROVENANCE, *text]
        columns = [_ID, *layout.columns, *ours, *_input_columns(own, kinds)]
        with open_table(path, format, _distinct(columns, first=_TEXT)) as write:
            while held.tell() < end:
                from_thread.check_cancelled()
                item = pickle.load(held)
                typed = {name: item.columns.get(in_view) for name, in_view in shown.items()}
                cells = item.fields | typed if format == "parquet" else typed | item.fields
                rest = [_value(item, column) for column in ours]
                write([item.id, *layout.values_in(item.record), *rest, *map(cells.get, own)])


def _respelt_context(item: Item, kinds: Kinds) -> Iterator[str]:
    """Name the context that its type would spell differently, as `4.50` becomes `4.5`.

    It is exported as it came, since it would otherwise read back as new and be paid for again.
    """
    for name, text in (item._context or {}).items():
        if kinds.get(name) == "timestamp" or cell_text(item.columns, name) != text:
            yield name


async def write_back(database: Database, job: str, spool: Spool, path: Path, format: str) -> None:
    """Every input row in order: its own columns, the job's fields, and why it has none."""
    layout, own = await database.read(TableLayout, job), spool.columns
    own = list(dict.fromkeys([*own, *layout.carrier({})]))
    columns = [*_input_columns(own, spool.declared), *layout.columns, Column("error", "text")]
    distinct = _distinct(columns)
    for wanted, given in zip(columns, distinct, strict=True):
        if wanted.name != given.name:
            log.warning("The input has a column %s, so the new one is %s.", wanted.name, given.name)
    required = set((await database.read(jobs.current_schema, job)).get("required", ()))

    def write_rows() -> None:
        with open_table(path, format, distinct) as write:
            for page in spool.row_pages():
                ids = [row.id for row in page if row.problem is None]
                outcomes = from_thread.run(database.read, reads.outcomes, job, ids)
                for row in page:
                    outcome = outcomes.get(row.id)
                    error = _error(row, outcome)
                    record = outcome.record if outcome and not error else None
                    if isinstance(record, dict) and required - record.keys():
                        error = "outdated: its record is of an earlier version of the job"
                    cells = row.cells | layout.carrier(row.cells)
                    write([*map(cells.get, own), *layout.values_in(record), error])

    await to_thread.run_sync(write_rows)


def _error(row: Row, outcome: Any) -> str | None:
    if row.problem == PASSED_OVER:
        return f"skipped: {PASSED_OVER}"
    if row.problem or outcome is None:
        return f"bad_row: {row.where}: {row.problem}" if row.problem else "forgotten"
    if outcome.text_hash != row.text_hash:
        return "held_back: another text is stored under this id"
    if outcome.state == "failed":
        return f"{outcome.code}: {outcome.message}"
    if outcome.state != "succeeded":
        return "queued: not extracted yet"
    return None


def _value(item: Item, column: Column) -> Json:
    value = getattr(item, column.name)
    return value.isoformat() if column.name == "extracted_at" else value


def _column(field: Field, schema: Schema) -> Column:
    kind = field.kind
    node = schema if field.key is None else properties_of(schema, schema)[field.key]
    type = "text" if kind == "date" or kind == "timestamp" else kind
    return Column(field.name, type, shape=shape_of(node, schema))


def _input_columns(names: Iterable[str], kinds: Kinds) -> list[Column]:
    return [Column(name, "any", shape=kinds.get(name)) for name in names]


def _distinct(columns: list[Column], first: Column | None = None) -> list[Column]:
    """Number the later of equal names. The column `first` keeps its name wherever it stands."""
    order = sorted(range(len(columns)), key=lambda at: columns[at] is not first)
    names = dict(zip(order, unique_names(columns[at].name for at in order), strict=True))
    return [column._replace(name=names[at]) for at, column in enumerate(columns)]


async def frame(database: Database, job: str, options: FrameOptions) -> Any:
    if not find_spec("pyarrow"):
        raise missing_extra("A data frame of records", "frames")
    if options.backend and not find_spec(options.backend):
        raise UsageError(f"{options.backend} is not installed: run pip install {options.backend}.")
    # A record that is replaced during the reading comes twice, and the later one stands.
    items: dict[str, Item] = {}
    async for page in current_items(database, job, 0):
        items |= {item.id: item for item in page}
    schema = await database.read(jobs.current_schema, job)
    settings = await database.read(job_settings.load, job)
    shown = list(filter((await database.read(TableLayout, job)).can_mask, items.values()))
    _warn_of_held(len(items) - len(shown))

    def build() -> Any:
        from pipeline.exports.frames import records_frame

        return records_frame(shown, schema, settings, options.backend)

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
