"""Recognising an input that another job of this database has made."""

import re
from collections.abc import Collection

import sqlalchemy as sa

from pipeline.intake.documents import id_text
from pipeline.intake.rows import Row
from pipeline.store import jobs
from pipeline.store.engine.dialect import Tx
from pipeline.store.tables import versions
from pipeline.store.views.fields import fields_of


def source_jobs(tx: Tx, job: str, rows: Collection[Row], query: str) -> list[str]:
    """Find the jobs that these rows are records of: by a view, a version or a job's own fields."""
    columns = {name for row in rows for name in row.cells}
    if not (query or columns & {"job_version", "error"}):
        return []
    named = {str(row.cells.get("job_version")) for row in rows}
    found = set(
        tx.run(sa.select(versions.c.job).where(tx.among(versions.c.version, named))).scalars()
    )
    words = set(re.findall(r"\w+", query.lower()))
    for other in jobs.names(tx):
        if words.intersection(map(str.lower, jobs.require(tx, other).views or ())):
            found.add(other)
        elif "error" in columns:  # As `run -o` writes them.
            schema = jobs.current_schema(tx, other)
            if columns.issuperset(field.name for field in fields_of(schema, schema)):
                found.add(other)
    return sorted(found - {job})


def id_prefix(row: Row) -> str:
    """What stands before the id that the input gave."""
    own = row.origin.id_column and id_text(row.cells.get(row.origin.id_column))
    return row.id.removesuffix(own) if own and row.id.endswith(own) else ""
