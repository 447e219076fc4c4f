"""Making a command's mask the job's, so that later commands need not repeat it."""

from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.masking.mask import Mask
from pipeline.options import MaskOptions
from pipeline.store.engine.database import Database
from pipeline.store.queue import masks
from pipeline.store.views.row_columns import require_columns


async def mask_for(database: Database | None, job: CompiledJob, options: MaskOptions) -> Mask:
    """What the job names, what the command does, and what earlier commands did."""
    asked = job.mask | options.asked_mask
    if database is None or options.lifts_mask:
        return asked
    return asked | await database.read(masks.stored, job.name)


async def remember_mask(
    database: Database, job: CompiledJob, options: MaskOptions, *, has_input: bool = False
) -> None:
    """A mistyped field would mask nothing, so it is looked for: in the input, or else here."""
    asked, known = job.mask | options.asked_mask, await database.read(masks.stored, job.name)
    if not has_input and (new := set(asked.fields).difference(known.fields)):
        await database.read(require_columns, [job.name], new)
    if known and options.lifts_mask:
        await database.write(masks.lift, job.name)
    if asked:
        await database.write(masks.widen, job.name, asked)
