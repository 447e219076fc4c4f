"""The mask that an input needs: its job's, and those of the jobs whose records its rows are."""

import re
from collections.abc import Collection, Iterable
from itertools import chain, islice
from typing import NamedTuple

import sqlalchemy as sa
from anyio import to_thread

from pipeline.errors import UsageError
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.masking.columns import CARRIER, carried_by, masked_values
from pipeline.extraction.masking.mask import Mask
from pipeline.intake.documents import id_text
from pipeline.intake.reader import Rows
from pipeline.intake.rows import Row
from pipeline.intake.sql.query import SqlSource
from pipeline.options.sections import MaskOptions
from pipeline.store import job_settings, jobs
from pipeline.store.cells import listed, quoted
from pipeline.store.database import Database
from pipeline.store.engine.dialect import Tx
from pipeline.store.tables import versions
from pipeline.store.views.fields import fields_of
from pipeline.worker.runtime import mask_for


class Protection(NamedTuple):
    mask: Mask
    sources: list[list[str]]
    """As `JobSettings` has them."""


async def protection_for(
    database: Database | None,
    job: CompiledJob,
    options: MaskOptions,
    given: Rows,
    pages: Iterable[list[Row]],
    columns: Collection[str] = (CARRIER,),
) -> Protection:
    """Join the job's mask with those of the jobs that made these rows.

    Raises `UsageError` if an input lacks a column to mask, since its values would then be sent.
    """
    own = await mask_for(database, job, options)
    if not (own.fields or {CARRIER, "fields", "job_version"}.intersection(columns)):
        pages = islice(pages, 1)  # The others can tell nothing more.
    samples, mask = await to_thread.run_sync(_one_of_each_shape, pages, own)
    query = given.query if isinstance(given, SqlSource) else ""
    sources = []
    if database:
        prefixes = sorted(set(map(_id_prefix, samples)))
        for source in await database.read(_source_jobs, job.name, samples, query):
            sources += [[source, prefix] for prefix in prefixes]
            mask |= (await database.read(job_settings.load, source, "mask")).mask
    mask = own if options.lifts_mask else mask
    _require_columns(samples, mask, is_inherited=mask != own)
    return Protection(mask, sources)


def _one_of_each_shape(pages: Iterable[list[Row]], mask: Mask) -> tuple[list[Row], Mask]:
    """Pick one row of each shape from each input, and add the masks that rows carry."""
    samples: dict[object, Row] = {}
    has_paths = "." in "".join(mask.fields)
    for row in chain.from_iterable(pages):
        cells = row.cells
        carried = carried_by(cells)[0] if CARRIER in cells or "fields" in cells else None
        nested = masked_values(cells, mask) if has_paths else ()
        shape = (*cells, *nested, carried, str(cells.get("job_version")))
        samples.setdefault((_table_of(row), shape), row)
    for row in samples.values():
        mask |= carried_by(row.cells)[0]
    return list(samples.values()), mask


def _source_jobs(tx: Tx, job: str, rows: Collection[Row], query: str) -> list[str]:
    """Find the jobs that these rows are records of: by a view, a version or a job's own fields."""
    columns = {name for row in rows for name in row.cells}
    if not (query or columns & {"job_version", "error"}):
        return []
    named = tx.among(versions.c.version, {str(row.cells.get("job_version")) for row in rows})
    found = set(tx.run(sa.select(versions.c.job).where(named)).scalars())
    words = set(re.findall(r"\w+", query.lower()))
    for other in jobs.names(tx):
        if words.intersection(map(str.lower, jobs.require(tx, other).views or ())):
            found.add(other)
        elif "error" in columns:  # As `run -o` writes them.
            schema = jobs.current_schema(tx, other)
            if columns.issuperset(field.name for field in fields_of(schema, schema)):
                found.add(other)
    return sorted(found - {job})


def _id_prefix(row: Row) -> str:
    """What stands before the id that the input gave."""
    own = row.origin.id_column and id_text(row.cells.get(row.origin.id_column))
    return row.id.removesuffix(own) if own and row.id.endswith(own) else ""


def _table_of(row: Row) -> str:
    """Documents that were in no table count as one input."""
    return row.origin.unit and row.origin.name


def _require_columns(samples: list[Row], mask: Mask, *, is_inherited: bool) -> None:
    lacking: dict[str, set[str]] = {}
    for row in samples:
        lacking.setdefault(_table_of(row), set(mask.fields)).difference_update(
            masked_values(row.cells, mask)
        )
    for row in samples:
        if missing := lacking[_table_of(row)]:
            who = "The job that made these rows" if is_inherited else "The job"
            raise UsageError(
                f"{who} masks {quoted(min(missing))}, but {row.origin.name} has only "
                f"{listed(list(row.cells))}: supply that column, or set the mask anew with "
                f"--mask {','.join(['none', *mask.kinds])} --mask-field NAME."
            )
