"""What people have said about a job's documents: their own records, and their labels."""

from contextlib import suppress

import jsonschema_rs
import sqlalchemy as sa

from pipeline.contract.parsing.mend import drop_absent_nulls
from pipeline.display import clipped
from pipeline.extraction.job.job import CompiledJob
from pipeline.store import jobs
from pipeline.store.engine.dialect import DbRow, Select, Tx
from pipeline.store.tables import IS_RESOLVED, documents, labels, records, results, tasks


def expected(tx: Tx, job: str) -> list[DbRow]:
    """Each document with the `record` that a person wrote for its text, or marked as right."""
    jobs.require(tx, job)
    labelled = (
        sa.select(documents, results.c.record)
        .select_from(labels)
        .join(documents, (documents.c.job == job) & (documents.c.id == labels.c.document_id))
        .join(results, results.c.id == labels.c.result_id)
        .join(tasks, tasks.c.id == results.c.task_id)
        .where(labels.c.job == job, tasks.c.text_hash == documents.c.text_hash)
        .where(~documents.c.resolved)
    )
    return [*tx.run(_of_people(job, documents, results.c.record)), *tx.run(labelled)]


def unfit(tx: Tx, job: str, edited: CompiledJob | None = None) -> dict[str, str]:
    """The documents whose person's record breaks the current schema, or else that of `edited`."""
    version = edited.version if edited else jobs.require(tx, job).version
    query = _of_people(job, documents.c.id, results.c.record)
    if not (older := tx.run(query.where(results.c.job_version != version)).all()):
        return {}
    schema = edited.contract.stored_schema if edited else jobs.current_schema(tx, job)
    # Pydantic takes some patterns that JSON Schema does not, and then nothing can be said.
    with suppress(ValueError):
        validator = jsonschema_rs.Draft202012Validator(schema, offline=True)
        return {
            id: clipped(error.message, 200)
            for id, record in older
            if (error := next(validator.iter_errors(drop_absent_nulls(record, schema)), None))
        }
    return {}


def _of_people(job: str, *columns: sa.Table | sa.ColumnElement[object]) -> Select:
    return (
        sa.select(*columns)
        .select_from(documents)
        .join(records, (records.c.job == job) & (records.c.document_id == documents.c.id))
        .join(results, results.c.id == records.c.result_id)
        .where(documents.c.job == job, IS_RESOLVED)
    )
