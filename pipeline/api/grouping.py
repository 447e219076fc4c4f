"""Grouping a field's values."""

from pipeline.api.results import Grouped
from pipeline.api.runtime import Runtime
from pipeline.options import GroupOptions
from pipeline.store.groups import groupings, values


async def group(runtime: Runtime, job: str, name: str, options: GroupOptions) -> Grouped:
    database, kind = await runtime.database(), options.as_ or "themes"
    field = await database.write(groupings.save, job, name, kind, {})
    return Grouped(job, name, kind, await database.write(values.group_equal, field))
