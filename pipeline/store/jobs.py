"""A job's row: its current version, its counters, and the lock that orders all changes to it."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

import sqlalchemy as sa

from pipeline.contract.schema.walk import Json, Schema
from pipeline.errors import Stopped, UsageError
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.job.outline import outline_of, request_hash
from pipeline.store import job_settings
from pipeline.store.engine.dialect import DbRow, Tx, ViewInUse, encode, storable
from pipeline.store.job_settings import JobSettings
from pipeline.store.tables import documents, jobs, records, removals, results, tasks, versions
from pipeline.store.views import definitions
from pipeline.store.views.fields import big_integers

_FIND = sa.select(jobs).where(jobs.c.name == sa.bindparam("job"))
_LOCK = _FIND.with_for_update(key_share=True)
_SAVE = jobs.update().where(jobs.c.name == sa.bindparam("job"))


class LockedJob:
    """Holds a job's lock until the transaction ends. Leaving the block saves the counters.

    Taking this lock first is what keeps writers from deadlocking, and `seq` visible in order.
    """

    def __init__(self, tx: Tx, name: str) -> None:
        self.tx = tx
        self.name = name
        self.row = tx.run(_LOCK, job=name).first() or require(tx, name)
        self.added: Counter[str] = Counter()

    def __enter__(self) -> "LockedJob":
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        changed = {key: getattr(self.row, key) + more for key, more in self.added.items() if more}
        if changed and kind is None:
            self.tx.send(_SAVE, job=self.name, **changed)

    def move(self, count: int, before: str | None, after: str | None) -> None:
        """Count documents from one task state to another; None is not being there at all."""
        for state, change in ((before, -count), (after, count)):
            if state:
                self.added["documents"] += change
            if state in ("succeeded", "failed"):
                self.added[state] += change

    def repoint(self, pointers: Sequence[tuple[str, int, str]]) -> None:
        """Give documents, by id, their current result: its id and its version."""
        seqs = self._next_seqs(len(pointers))
        self.tx.insert(
            records,
            "document_id result_id job_version seq",
            [(*pointer, seq) for pointer, seq in zip(pointers, seqs, strict=True)],
            on_conflict=("result_id", "job_version", "seq"),
            job=self.name,
        )

    def withdraw(self, ids: Collection[str]) -> None:
        """Take documents' records off show. Each removal gets a `seq`, for consumers to follow."""
        shown = records.delete().filter_by(job=self.name)
        shown = shown.where(self.tx.among(records.c.document_id, ids))
        gone = sorted(self.tx.run(shown.returning(records.c.document_id)).scalars())
        self.tx.insert(
            removals,
            "document_id seq",
            list(zip(gone, self._next_seqs(len(gone)), strict=True)),
            on_conflict=("seq", "removed_at"),
            job=self.name,
            removed_at=self.tx.now,
        )

    def withdraw_stale(self, ids: Collection[str]) -> None:
        """Withdraw the records of these failed documents, where they are of an earlier text."""
        if not ids:
            return
        text_of_record = sa.select(tasks.c.text_hash).where(
            results.c.id == records.c.result_id, tasks.c.id == results.c.task_id
        )
        text_now = sa.select(documents.c.text_hash).where(
            documents.c.job == self.name, documents.c.id == records.c.document_id
        )
        query = sa.select(records.c.document_id).where(
            records.c.job == self.name,
            self.tx.among(records.c.document_id, ids),
            text_of_record.scalar_subquery() != text_now.scalar_subquery(),
        )
        if stale := self.tx.run(query).scalars().all():
            self.withdraw(stale)

    def republish(self, ids: Collection[str]) -> None:
        """Give documents' records a new `seq`, because what is shown beside them has changed."""
        if ids:
            query = sa.select(*records.c["document_id", "result_id", "job_version"])
            query = query.filter_by(job=self.name).where(self.tx.among(records.c.document_id, ids))
            self.repoint(list(map(tuple, self.tx.run(query.order_by(records.c.seq)))))

    def _next_seqs(self, count: int) -> range:
        first = self.row.seq + self.added["seq"] + 1
        self.added["seq"] += count
        return range(first, first + count)


def find(tx: Tx, name: str) -> DbRow | None:
    return tx.run(_FIND, job=name).first()


def counters(tx: Tx, wanted: Collection[str]) -> Sequence[DbRow]:
    query = sa.select(*jobs.c["name", "documents", "succeeded", "failed"])
    return tx.run(query.where(tx.among(jobs.c.name, wanted))).all()


def count_records(tx: Tx, job: str, *conditions: sa.ColumnElement[bool]) -> int:
    query = sa.select(sa.func.count()).where(records.c.job == job, *conditions)
    return int(tx.run(query).scalar_one())


def has_documents(tx: Tx, name: str) -> bool:
    """Whether any document is stored. One that is withdrawn counts, since its text is."""
    return bool(tx.run(sa.select(documents.c.id).filter_by(job=name).limit(1)).first())


def names(tx: Tx) -> list[str]:
    return list(tx.run(sa.select(jobs.c.name).order_by(jobs.c.name)).scalars())


def require(tx: Tx, name: str) -> DbRow:
    if row := find(tx, name):
        return row
    known = ", ".join(names(tx))
    remedy = f"name one of {known}" if known else "enqueue some documents first"
    raise UsageError(f"This database has no job {name}: {remedy}, or check --db.")


def check_version(stored: DbRow, job: CompiledJob) -> None:
    if stored.version != job.version:
        raise UsageError(str(overtaken(job, stored.version)))


def overtaken(job: CompiledJob, current: str) -> Stopped:
    return Stopped(
        "other_version",
        f"The job {job.name} is at version {current}, and this is {job.version}: "
        "use that job file, or move its documents to this one with `backfill`.",
    )


def current_versions(tx: Tx, names: Collection[str]) -> dict[str, str]:
    query = sa.select(*jobs.c["name", "version"]).where(tx.among(jobs.c.name, names))
    return {row.name: row.version for row in tx.run(query)}


def current_schema(tx: Tx, name: str) -> Schema:
    version = require(tx, name).version
    query = sa.select(versions.c.schema).filter_by(job=name, version=version)
    schema: Schema = tx.run(query).scalar_one()
    return schema


def create_and_lock(tx: Tx, job: CompiledJob) -> DbRow:
    # A job that was dropped goes on from its last removal, so that consumers need not start again.
    seq = tx.run(sa.select(sa.func.max(removals.c.seq)).filter_by(job=job.name)).scalar() or 0
    tx.insert(jobs, "name version seq", [(job.name, job.version, seq)], on_conflict=())
    return LockedJob(tx, job.name).row


def make_current(tx: Tx, job: CompiledJob, settings: JobSettings | None = None) -> None:
    """Make this the job's current version, which parks the waiting tasks of every other.

    `settings` describe the rows that are about to be enqueued, so that the views fit them.
    """
    create_and_lock(tx, job)
    tx.insert(
        versions,
        "version schema request_hash outline",
        [
            (
                job.version,
                encode(job.contract.stored_schema),
                request_hash(job),
                encode(outline_of(job)),
            )
        ],
        on_conflict=("schema", "request_hash", "outline"),
        instructions=storable(job.definition.instructions),
        job=job.name,
        created_at=tx.now,
    )
    tx.send(_SAVE, job=job.name, version=job.version)
    if settings:
        job_settings.remember(tx, job.name, settings)
    refresh_views(tx, job.name)


def refresh_views(tx: Tx, name: str) -> None:
    row, schema = LockedJob(tx, name).row, current_schema(tx, name)
    settings = job_settings.load(tx, name)
    kinds, big = settings.column_kinds, settings.big_integers
    built = definitions.bring_up_to_date(tx, name, schema, kinds, big, row.views or {})
    tx.send(_SAVE, job=name, views=built)


def versions_like(tx: Tx, job: CompiledJob) -> dict[str, Schema]:
    """Find the job's other versions that sent the same requests, each with its records' schema."""
    query = sa.select(*versions.c["version", "schema"]).where(versions.c.version != job.version)
    alike = query.filter_by(job=job.name, request_hash=request_hash(job))
    return {row.version: row.schema for row in tx.run(alike)}


def widen_integers(tx: Tx, job: str, stored: Iterable[Json]) -> None:
    """Make room in the views for the integers of these records. It needs the job's lock."""
    known = job_settings.load(tx, job, "big_integers").big_integers
    if new := big_integers(stored, current_schema(tx, job)).difference(known):
        job_settings.remember(tx, job, JobSettings(big_integers=sorted(new)))
        # Paid results must not wait for a view. The next command that enqueues will see to it.
        with suppress(ViewInUse, UsageError, sa.exc.ProgrammingError), tx.connection.begin_nested():
            refresh_views(tx, job)
