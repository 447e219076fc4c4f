"""Ending a new version's tasks with what the model answered to an earlier version."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import sqlalchemy as sa

from pipeline.contract.schema.walk import Json, Schema
from pipeline.extraction.attempts import Attempt, Verdict
from pipeline.extraction.history import History
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.job.same_request import asked_the_same, request_hash
from pipeline.extraction.steps import Succeed
from pipeline.store.engine.dialect import DbRow, Tx
from pipeline.store.jobs import LockedJob
from pipeline.store.queue import commit, lineage, transitions
from pipeline.store.queue.transitions import Claim
from pipeline.store.tables import FINISHED, attempts, results, tasks, versions

TaskKey: TypeAlias = tuple[str, str]
"""A text's hash, and the owner of its task."""

_ANSWERS_TO_LOOK_AT = 50


class Source(NamedTuple):
    """A finished task of an earlier version."""

    version: str
    history: History
    verdict: Verdict
    last: Attempt | None
    """The attempt that gave the verdict's record. None if the task failed."""


class Refill(NamedTuple):
    source_id: int
    attempts: list[Attempt]
    ending: Succeed


def versions_like(tx: Tx, job: CompiledJob) -> dict[str, Schema]:
    """The job's other versions that sent the same requests, each with its records' schema."""
    query = sa.select(versions).where(versions.c.job == job.name, versions.c.version != job.version)
    return {
        row.version: row.schema
        for row in tx.run(query).all()
        if (
            row.request_hash == request_hash(job)
            if row.request_hash
            else asked_the_same(job, row.version, row.schema, _answers(tx, job.name, row.version))
        )
    }


def find(
    tx: Tx, job: CompiledJob, alike: Collection[str], keys: Collection[TaskKey]
) -> dict[TaskKey, int]:
    """For each key that is new to this version, the task whose record is the latest."""
    latest = sa.select(sa.func.max(results.c.id)).where(results.c.task_id == tasks.c.id)
    query = sa.select(
        *tasks.c["id", "text_hash", "owner", "job_version", "state", "claim"],
        latest.scalar_subquery().label("result_id"),
    ).where(tasks.c.job == job.name, tx.among(tasks.c.text_hash, {hash for hash, _ in keys}))
    rows = sorted(tx.run(query), key=lambda row: (row.state == "succeeded", row.result_id or 0))
    begun = {(r.text_hash, r.owner) for r in rows if r.job_version == job.version and r.claim}
    return {
        key: row.id
        for row in rows
        if row.job_version in alike and row.state in FINISHED
        if (key := (row.text_hash, row.owner)) in keys and key not in begun
    }


def sources(tx: Tx, ids: Collection[int]) -> dict[int, Source]:
    made = lineage.attempts_of(tx, ids)
    last_round = (results.c.task_id == tasks.c.id) & (results.c.round == tasks.c.round)
    query = sa.select(
        *tasks.c["id", "job_version", "round", "first_round"],
        *results.c["attempt_id", "record", "warnings", "unabridged"],
    ).outerjoin(results, last_round)

    def source(row: DbRow) -> Source:
        history = History(made.get(row.id, ()), row.round, row.first_round)
        last = next((each for each in history.attempts if each.id == row.attempt_id), None)
        warnings = lineage.issues(row.warnings or [])
        verdict = Verdict("ok", row.record, warnings, unabridged=row.unabridged)
        return Source(row.job_version, history, verdict, last)

    return {row.id: source(row) for row in tx.run(query.where(tx.among(tasks.c.id, ids)))}


def conclude(tx: Tx, job: CompiledJob, refills: Mapping[TaskKey, Refill]) -> int:
    """End the tasks that no worker has had yet, and return how many documents that finishes."""
    if not refills:
        return 0
    with LockedJob(tx, job.name) as locked:
        query = sa.select(*tasks.c["id", "text_hash", "owner", "job_version"]).where(
            tasks.c.job == job.name, tx.among(tasks.c.text_hash, {hash for hash, _ in refills})
        )
        rows = tx.run(query).all()
        present = {row.id for row in rows}  # A source may have been forgotten meanwhile.
        by_task = {
            row.id: refill
            for row in rows
            if row.job_version == job.version
            if (refill := refills.get((row.text_hash, row.owner))) and refill.source_id in present
        }
        taken = transitions.take_if_unclaimed(locked, by_task)
        made = [(id, attempt) for id in taken for attempt in by_task[id].attempts]
        endings = [(Claim(job, id, 1, "", None, History()), by_task[id].ending) for id in taken]
        concluding = {ending.attempt for _, ending in endings}
        lineage.insert(tx, job.name, None, made, late=(), concluding=concluding)
        commit.conclude(locked, None, endings)
    return locked.added["succeeded"]


def _answers(tx: Tx, job: str, version: str) -> Sequence[tuple[str, Json]]:
    query = (
        sa.select(attempts.c.reply, results.c.record)
        .join_from(results, attempts, attempts.c.task_id == results.c.task_id)
        .where(results.c.job == job, results.c.job_version == version)
        .where(attempts.c.outcome == "ok", attempts.c.reply.is_not(None))
        .where(sa.func.coalesce(attempts.c.merge_stage, 0) == 0)
    )
    return [(row.reply, row.record) for row in tx.run(query.limit(_ANSWERS_TO_LOOK_AT))]
