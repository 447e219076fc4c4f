"""Attempts, to their rows and back."""

from collections.abc import Collection, Sequence
from operator import attrgetter
from typing import Any

import sqlalchemy as sa

from pipeline.contract.schema.walk import Json
from pipeline.errors import Issue
from pipeline.extraction.attempts import Attempt, Carried, Extent, Verdict, restore_error
from pipeline.extraction.messages import Reply, ToolCall
from pipeline.store.engine.dialect import DbRow, Tx, encode, storable
from pipeline.store.tables import attempts

# These columns are attributes of `Attempt`, stored as they are.
_PLAIN = """
    id round reason outcome model strategy status max_output_tokens
    input_tokens output_tokens cached_tokens reasoning_tokens cost latency_ms pack_size
"""
_plain_values = attrgetter(*_PLAIN.split())
_EVERY_ATTEMPT = (
    _PLAIN + "task_id call_id parent_id served_model fingerprint mends reply reply_parts "
)
_SOME_ATTEMPTS = "late batch_id tool chunk_start chunk_end merge_stage code message errors accepted"


def insert(
    tx: Tx,
    job: str,
    run_id: int | None,
    made: Sequence[tuple[int, Attempt]],
    late: Collection[Attempt],
    concluding: Collection[Attempt],
) -> None:
    """Number and store attempts, each given with its task's id, parents before children.

    What a `concluding` attempt's reply amounts to is stored as the result, and so not here.
    """
    usual, unusual = [], []
    call_ids: dict[Attempt, int] = {}
    for id, (task_id, attempt) in zip(tx.new_ids(attempts, len(made)), made, strict=True):
        attempt.id = id
        call_id = call_ids.setdefault(attempt.pack_call, id) if attempt.pack_call else id
        row = _row(task_id, call_id if attempt.is_call else None, attempt)
        if attempt in concluding and not attempt.extent and not attempt.batch_id:
            usual.append(row)
        else:
            unusual.append((*row, attempt in late, *_rest_of_row(attempt)))
    shared: dict[str, Any] = {"job": job, "run_id": run_id, "created_at": tx.now}
    tx.insert(attempts, _EVERY_ATTEMPT, usual, **shared)
    tx.insert(attempts, _EVERY_ATTEMPT + _SOME_ATTEMPTS, unusual, **shared)


def attempts_of(tx: Tx, task_ids: Collection[int]) -> dict[int, list[Attempt]]:
    """Read each task's attempts in order, but for those that came after its lease was lost."""
    if not task_ids:
        return {}
    query = sa.select(attempts).where(tx.among(attempts.c.task_id, task_ids), ~attempts.c.late)
    found: dict[int, list[Attempt]] = {}
    for row in sorted(tx.run(query), key=lambda row: row.id):
        found.setdefault(row.task_id, []).append(_attempt(row))
    return found


def issues(stored: list[dict[str, str]]) -> list[Issue]:
    return [Issue(**issue) for issue in stored]


def carried(stored: Json) -> Carried | None:
    if stored is None:
        return None
    values, origins, asked, model, warnings = stored
    fields = None if asked is None else tuple(asked)
    return Carried(values, origins, fields, model, [Issue(*each) for each in warnings])


def issues_as_json(found: Sequence[Issue]) -> str:
    return encode([dict(zip(Issue._fields, map(storable, issue), strict=True)) for issue in found])


def _row(task_id: int, call_id: int | None, attempt: Attempt) -> tuple[Any, ...]:
    reply, mends = attempt.reply, attempt.verdict.mends
    parts = _reply_parts(attempt)
    return (
        *_plain_values(attempt),
        task_id,
        call_id,
        attempt.parent and attempt.parent.id,
        attempt.served_model and storable(attempt.served_model),
        attempt.fingerprint and storable(attempt.fingerprint),
        encode(mends) if mends else "[]",
        reply and storable(reply.written),
        encode(parts) if parts else None,
    )


def _rest_of_row(attempt: Attempt) -> tuple[Any, ...]:
    verdict, error = attempt.verdict, attempt.verdict.error
    accepted = [verdict.record, verdict.warnings, verdict.spans]
    return (
        attempt.batch_id,
        attempt.tool_call and storable(attempt.tool_call.name),
        *(attempt.extent or (None, None, None)),
        error and storable(error.code),
        error and storable(str(error)),
        error and issues_as_json(error.issues),
        encode(accepted) if verdict.outcome == "ok" else None,
    )


def _reply_parts(attempt: Attempt) -> dict[str, Json]:
    parts: dict[str, Json] = {}
    if reply := attempt.reply:
        if reply.tool_calls:
            parts |= {"text": reply.text, "tool_calls": reply.tool_calls}
        if reply.finish != "stop":
            parts["finish"] = reply.finish
        if reply.echo is not None:
            parts["echo"] = reply.echo
        if reply.null_means_absent:
            parts["null_means_absent"] = True
        if reply.invented:
            parts["invented"] = reply.invented
    if attempt.tool_call:
        parts["answers"] = attempt.tool_call
    return parts


def _attempt(row: DbRow) -> Attempt:
    parts = dict(row.reply_parts or {})
    answers = parts.pop("answers", None)
    parts["tool_calls"] = tuple(ToolCall(*call) for call in parts.get("tool_calls", ()))
    verdict = Verdict(row.outcome, mends=tuple(row.mends or ()))
    if row.accepted:
        verdict.record, warnings, verdict.spans = row.accepted
        verdict.warnings = [Issue(*warning) for warning in warnings]
    if row.code:
        verdict.error = restore_error(row.outcome, row.code, row.message, issues(row.errors))
    is_whole = row.chunk_start is None
    return Attempt(
        row.reason,
        verdict,
        row.model,
        round=row.round,
        extent=None if is_whole else Extent(row.chunk_start, row.chunk_end, row.merge_stage),
        strategy=row.strategy,
        reply=None if row.reply is None else Reply(**{"text": row.reply} | parts),
        tool_call=answers and ToolCall(*answers),
        max_output_tokens=row.max_output_tokens,
        latency_ms=row.latency_ms,
        pack_size=row.pack_size,
        id=row.id,
    )
