"""A job's row: its current version, its counters, and the lock that orders all changes to it."""

from collections import Counter
from collections.abc import Collection, Sequence

import sqlalchemy as sa

from pipeline.contract.schema.walk import Schema
from pipeline.errors import Stopped, UsageError
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.job.same_request import request_hash
from pipeline.store.engine.dialect import DbRow, Tx, encode, storable
from pipeline.store.tables import jobs, records, removals, versions
from pipeline.store.views import definitions
from pipeline.store.views.row_columns import Kinds, widened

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

    def note_model(self, model: str) -> None:
        """The model is kept so that a forgotten flag cannot hand the job to the default one."""
        if model not in ("local", self.row.model):
            self.tx.send(_SAVE, job=self.name, model=model)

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


def make_current(tx: Tx, job: CompiledJob, seen: Kinds | None = None) -> None:
    """Make this the job's current version, which parks the waiting tasks of every other.

    `seen` are the kinds of the columns that are about to be enqueued.
    """
    row = create_and_lock(tx, job)
    tx.insert(
        versions,
        "version schema request_hash",
        [(job.version, encode(job.contract.stored_schema), request_hash(job))],
        on_conflict=("schema", "request_hash"),
        instructions=storable(job.definition.instructions),
        job=job.name,
        created_at=tx.now,
    )
    kinds = widened(row.column_kinds or {}, (seen or {}).items())
    tx.send(_SAVE, job=job.name, version=job.version, column_kinds=kinds)
    refresh_views(tx, job.name)


def refresh_views(tx: Tx, name: str) -> None:
    row, schema = LockedJob(tx, name).row, current_schema(tx, name)
    kinds, big = row.column_kinds or {}, row.big_integers or ()
    built = definitions.bring_up_to_date(tx, name, schema, kinds, big, row.views or {})
    tx.send(_SAVE, job=name, views=built)
