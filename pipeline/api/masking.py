"""A command's mask. It becomes the job's, so that later commands need not repeat it."""

from collections.abc import Mapping

from pipeline.contract.schema.walk import Json
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.masking.mask import Mask
from pipeline.extraction.subject import Subject
from pipeline.options import MaskOptions
from pipeline.sources.columns.kept import cell_text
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
    if asked or asked.regions:
        await database.write(masks.widen, job.name, asked)


def subject_of(job: CompiledJob, text: str, row: Mapping[str, Json], mask: Mask) -> Subject:
    """As for a stored row: the job's own order comes first, and a masked field is no context."""
    given = {name: value for name in row if (value := cell_text(row, name))}
    own = job.definition.context_field
    shown = [*own, *(name for name in given if name not in (*own, *mask.fields))]
    return Subject(text, {name: given[name] for name in shown if name in given}, mask, [row])
