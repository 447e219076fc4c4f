"""The mask that an input needs, and the check that it can be applied to that input."""

from collections.abc import Collection, Iterable
from itertools import islice
from typing import NamedTuple

from anyio import to_thread

from pipeline.errors import UsageError
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.masking.columns import CARRIER, carried_by, masked_values
from pipeline.extraction.masking.mask import Mask
from pipeline.intake import chaining
from pipeline.intake.reader import Rows
from pipeline.intake.rows import Row
from pipeline.intake.sql.query import SqlSource
from pipeline.options.sections import MaskOptions
from pipeline.store import job_settings
from pipeline.store.cells import listed, quoted
from pipeline.store.database import Database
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
    samples, mask = await to_thread.run_sync(_survey, pages, own)
    query = given.query if isinstance(given, SqlSource) else ""
    sources = []
    if database:
        prefixes = sorted(set(map(chaining.id_prefix, samples)))
        for source in await database.read(chaining.source_jobs, job.name, samples, query):
            sources += [[source, prefix] for prefix in prefixes]
            mask |= (await database.read(job_settings.load, source, "mask")).mask
    mask = own if options.lifts_mask else mask
    _require_columns(samples, mask, is_inherited=mask != own)
    return Protection(mask, sources)


def _survey(pages: Iterable[list[Row]], mask: Mask) -> tuple[list[Row], Mask]:
    """Pick one row of each shape from each input, and add the masks that rows carry."""
    samples: dict[object, Row] = {}
    for page in pages:
        for row in page:
            carried = carried_by(row.cells)[0]
            nested = tuple(masked_values(row.cells, mask)) if "." in "".join(mask.fields) else ()
            shape = (*row.cells, *nested, carried, str(row.cells.get("job_version")))
            samples.setdefault((_table_of(row), shape), row)
    for row in samples.values():
        mask |= carried_by(row.cells)[0]
    return list(samples.values()), mask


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
