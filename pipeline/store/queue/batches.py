"""Provider batches as rows.

    preparing -> creating -> pending -> collecting -> collected -> closed
        '-----------'-----------'-------------------------^

Each state is committed before the step that it names, so a crash shows how far things got.
A collected batch holds no tasks, and a closed one has no files either.
"""

import secrets
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import timedelta
from enum import StrEnum
from typing import Any, NamedTuple, TypeAlias

import sqlalchemy as sa

from pipeline.contract.schema.walk import Json
from pipeline.extraction.attempts import Spend
from pipeline.extraction.job.job import CompiledJob
from pipeline.store.engine.dialect import DbRow, Tx, encode, within_bytes
from pipeline.store.jobs import LockedJob
from pipeline.store.queue import runs, transitions
from pipeline.store.queue.transitions import CLAIMED, Claim, claims_for
from pipeline.store.tables import (
    Priority,
    batch_requests,
    batches,
    documents,
    packs,
    task_is,
    tasks,
)

Batch: TypeAlias = DbRow

_HAS_ENDED = batches.c.state.in_(["collected", "closed"])
_LONGEST_IN_QUEUE = timedelta(hours=24)
_REMEMBERED_FOR = timedelta(days=7)
_ROUNDING_DOLLARS = 1e-9

_PACKS_A_PAGE = 32
_NOTHING = Spend()


class BatchOutcome(StrEnum):
    ANSWERED = "answered"
    UNANSWERED = "unanswered"
    QUEUE_FULL = "queue_full"
    STEPPED_DOWN = "stepped_down"
    """It showed that the model rejects or ignores its strategy."""
    UNREAD = "unread"
    """It may hold replies that were not stored, so the provider keeps its files."""


@dataclass
class Size:
    requests: int = 0
    tokens: int = 0
    reserved: float = 0
    """The most that it could cost, in dollars."""


class Ended(NamedTuple):
    batch: Batch
    unclaimed: Spend
    """The calls that became no attempt, as when their documents were forgotten."""


class SentRequest(NamedTuple):
    """One task's part in a request, with what it takes to read the reply."""

    task_id: int
    custom_id: str
    null_means_absent: bool
    placeholders: Json = None
    masked_text: str | None = None
    """The text as a pack showed it, which the item's quote must come from."""


def open_batch(
    tx: Tx, job: CompiledJob, run_id: int, model: str, policy: Json, tokens_ahead: int
) -> Batch:
    # A sequence goes back with a restored database, and one batch could then pass for another.
    latest = tx.run(sa.select(sa.func.max(batches.c.id))).scalar() or 0
    statement = batches.insert().values(
        id=max(latest + 1, int(tx.now.timestamp() * 1e6)),
        job=job.name,
        job_version=job.version,
        key=f"pipeline-{secrets.token_hex(12)}",
        state="preparing",
        run_id=run_id,
        model=model,
        policy=policy,
        mask=transitions.mask_in_force(tx, job),
        chunk_size=job.definition.chunk_size,
        tokens_ahead=tokens_ahead,
        created_at=tx.now,
    )
    return tx.run(statement.returning(batches)).one()


def take(tx: Tx, batch: Batch, job: CompiledJob, count: int, lowest: Priority) -> list[Claim]:
    """A batch that was given up for lost takes nothing, since nobody would free the tasks."""
    preparing = sa.select(batches.c.id).filter_by(id=batch.id, state="preparing")
    if not tx.run(preparing.with_for_update()).first():
        return []
    holder = transitions.batched_in(batch.id)
    claims = transitions.claim_queued(tx, job, count, holder, lowest)
    if not claims and lowest is Priority.BACKFILL:
        claims += transitions.claim_expired(tx, job, count, holder, ())
    return claims


def note_size(tx: Tx, batch_id: int, size: Size, budget: str | None) -> None:
    _advance_if_in(tx, batch_id, "preparing", "preparing", budget=budget, **asdict(size))


def note_creating(tx: Tx, batch_id: int) -> bool:
    """Mark a batch as being created. Returns False if it was given up for lost meanwhile."""
    _advance_if_in(tx, batch_id, "preparing", "creating")
    return find_in(tx, batch_id, ["creating"]) is not None


def note_created(tx: Tx, batch_id: int, provider_id: str) -> bool:
    """Store a batch's id at the provider. Returns False if it was given up for lost meanwhile."""
    _advance_if_in(tx, batch_id, "creating", "pending", provider_id=provider_id)
    return bool(known_among(tx, [provider_id]))


def begin_collecting(tx: Tx, batch_id: int, run_id: int) -> bool:
    """Take a batch for collecting, and return whether that worked.

    Only one live run may collect a batch, or two would run the same reply's tools.
    """
    row = tx.run(sa.select(batches).filter_by(id=batch_id).with_for_update()).first()
    if row is None:
        return False
    is_free = row.state == "pending" or (
        row.state == "collecting" and (row.run_id == run_id or not runs.is_alive(tx, row.run_id))
    )
    if is_free:
        _advance_if_in(tx, batch_id, row.state, "collecting", run_id=run_id)
    return bool(is_free)


def add_spend(tx: Tx, batch_id: int, spent: Spend) -> None:
    totals = {name: batches.c[name] + more for name, more in spent.as_columns().items()}
    tx.run(batches.update().filter_by(id=batch_id).values(totals))


def end(
    tx: Tx, batch: Batch, state: str, outcome: BatchOutcome | None = None, billed: Spend = _NOTHING
) -> Ended | None:
    """End a batch that is still in `state`: free its tasks, and record all that it was billed."""
    with LockedJob(tx, batch.job) as locked:
        statement = batches.update().filter_by(id=batch.id, state=state)
        row = tx.run(
            statement.values(state="collected", outcome=outcome).returning(batches)
        ).first()
        if row is None:
            return None
        transitions.release_batch(locked, batch.id)
        for table in (packs, batch_requests):
            tx.run(table.delete().filter_by(batch_id=batch.id))
        more = {name: max(0, all - getattr(row, name)) for name, all in billed.as_columns().items()}
        dollars = more.pop("cost")
        unclaimed = Spend(**more, dollars=dollars if dollars > _ROUNDING_DOLLARS else 0)
        add_spend(tx, batch.id, unclaimed)
        locked.added.update(unclaimed.as_columns())
    if row.budget:
        # A call of unknown cost keeps its worst case, as a live one does.
        unknown = row.reserved * unclaimed.unpriced_calls / max(1, row.requests)
        runs.add_to_budget(tx, row.budget, row.cost + unclaimed.dollars + unknown - row.reserved)
    return Ended(row, unclaimed)


def end_unless_wanted(tx: Tx, batch: Batch, outcome: BatchOutcome, billed: Spend) -> Ended | None:
    """End a batch whose replies were not stored, unless a document has come back to it."""
    LockedJob(tx, batch.job)
    return None if is_wanted(tx, batch.id) else end(tx, batch, "collecting", outcome, billed)


def close(tx: Tx, batch_id: int) -> None:
    """A batch that never reached the provider leaves no row."""
    never_sent = {"state": "collected", "provider_id": None, "outcome": None}
    tx.run(batches.delete().filter_by(id=batch_id, **never_sent))
    _advance_if_in(tx, batch_id, "collected", "closed")


def find_in(tx: Tx, batch_id: int, states: Collection[str]) -> Batch | None:
    query = sa.select(batches).where(batches.c.id == batch_id, batches.c.state.in_(states))
    return tx.run(query).first()


def unclosed(tx: Tx, job: str) -> list[Batch]:
    query = sa.select(batches).where(batches.c.job == job, batches.c.state != "closed")
    return list(tx.run(query.order_by(batches.c.id)))


def lately_ended(tx: Tx, model: str) -> list[Batch]:
    query = sa.select(batches).where(
        batches.c.model == model,
        batches.c.outcome.is_not(None),
        batches.c.created_at > tx.now - _REMEMBERED_FOR,
    )
    return list(tx.run(query.order_by(batches.c.id)))


def tokens_pending(tx: Tx, model: str) -> int:
    """Sum the input tokens of a model's pending batches.

    Every job counts, since they share the model's queue.
    """
    query = sa.select(sa.func.sum(batches.c.tokens)).where(
        batches.c.model == model, ~_HAS_ENDED, batches.c.created_at > tx.now - _LONGEST_IN_QUEUE
    )
    return int(tx.run(query).scalar() or 0)


def charges(tx: Tx, job: str, ids: Collection[int]) -> dict[int, float]:
    """What the job's pending batches could cost, and what the ended among `ids` did."""
    dollars = sa.case((_HAS_ENDED, batches.c.cost), else_=batches.c.reserved)
    chosen = sa.or_(~_HAS_ENDED, tx.among(batches.c.id, ids))
    query = sa.select(batches.c.id, dollars).where(batches.c.job == job, chosen)
    return {row[0]: row[1] for row in tx.run(query)}


def is_wanted(tx: Tx, batch_id: int) -> bool:
    """Whether any document still waits for one of its tasks."""
    held = sa.select(tasks.c.id).where(task_is("batched"), tasks.c.batch_id == batch_id)
    waited_for = held.join(documents, documents.c.task_id == tasks.c.id)
    return tx.run(waited_for.limit(1)).first() is not None


def known_among(tx: Tx, provider_ids: Collection[str]) -> set[str]:
    query = sa.select(batches.c.provider_id).where(tx.among(batches.c.provider_id, provider_ids))
    return set(tx.run(query).scalars())


def _advance_if_in(tx: Tx, batch_id: int, before: str, after: str, **changes: Any) -> None:
    tx.run(batches.update().filter_by(id=batch_id, state=before).values(state=after, **changes))


def add_requests(tx: Tx, batch: Batch, sent: Sequence[SentRequest]) -> None:
    """Store how requests were put, but for tasks that were forgotten since they were taken."""
    LockedJob(tx, batch.job)
    named = tx.among(tasks.c.id, {each.task_id for each in sent})
    held = set(tx.run(sa.select(tasks.c.id).where(named, tasks.c.batch_id == batch.id)).scalars())
    rows = [
        each._replace(placeholders=each.placeholders and encode(each.placeholders))
        for each in sent
        if each.task_id in held
    ]
    tx.insert(batch_requests, " ".join(SentRequest._fields), rows, batch_id=batch.id)


def requests_of(tx: Tx, batch_id: int, task_ids: Collection[int]) -> list[SentRequest]:
    query = sa.select(*batch_requests.c[SentRequest._fields]).filter_by(batch_id=batch_id)
    rows = tx.run(query.where(tx.among(batch_requests.c.task_id, task_ids)))
    return [SentRequest(*row) for row in rows]


def delete_spent_requests(tx: Tx, job: str | None) -> int:
    """Delete what open batches still hold of tasks that have left them, and count the rows."""
    own = tasks.c.id == batch_requests.c.task_id
    is_held = sa.exists().where(own, tasks.c.batch_id == batch_requests.c.batch_id)
    of_job = sa.exists().where(own, tasks.c.job == job) if job else sa.true()
    return tx.run(batch_requests.delete().where(~is_held, of_job)).rowcount


def claims_in(tx: Tx, job: CompiledJob, batch_id: int, after: int, count: int) -> list[Claim]:
    """The next tasks that a batch still holds, under the tokens with which it took them."""
    query = sa.select(*CLAIMED).where(task_is("batched"), tasks.c.batch_id == batch_id)
    rows = tx.run(query.where(tasks.c.id > after).order_by(tasks.c.id).limit(count))
    return claims_for(tx, job, within_bytes(rows), batch_id)


def add_packs(tx: Tx, batch_id: int, made: Mapping[int, Mapping[str, Claim]]) -> None:
    """Store each pack's tasks by the ids that the model is shown."""
    rows = [
        (number, encode({id: claim.task_id for id, claim in members.items()}))
        for number, members in made.items()
    ]
    tx.insert(packs, "number members", rows, batch_id=batch_id)


def packs_in(tx: Tx, job: CompiledJob, batch_id: int, after: int) -> dict[int, dict[str, Claim]]:
    """The next packs by number, each with those of its tasks that the batch still holds."""
    query = sa.select(*packs.c["number", "members"]).filter_by(batch_id=batch_id)
    page = tx.run(
        query.where(packs.c.number > after).order_by(packs.c.number).limit(_PACKS_A_PAGE)
    ).all()
    ids = [id for _, members in page for id in members.values()]
    held = sa.select(*CLAIMED).where(
        tx.among(tasks.c.id, ids), task_is("batched"), tasks.c.batch_id == batch_id
    )
    claims = {claim.task_id: claim for claim in claims_for(tx, job, tx.run(held).all(), batch_id)}
    return {
        number: {name: claims[id] for name, id in members.items() if id in claims}
        for number, members in page
    }
