"""Judging stored replies again, by today's parser and checks, with no calls."""

from collections import Counter
from dataclasses import replace

from anyio.lowlevel import checkpoint

from pipeline.contract.schema.walk import Json
from pipeline.extraction.attempts import REPAIRABLE, Attempt, Verdict
from pipeline.extraction.history import History
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.judge import judge, judge_stored
from pipeline.extraction.plan import Part, parts_at, plan
from pipeline.extraction.steps import Choice, Fail, Policy, Succeed
from pipeline.store.engine.database import Database
from pipeline.store.queue import rework
from pipeline.store.queue.transitions import Claim

_PAGE = 500


async def revalidate(database: Database, job: CompiledJob, *, successes: bool) -> Counter[str]:
    """Counts the texts that were `recovered`, `changed`, `now_failed` or `unchanged`."""
    states = ["failed", "succeeded"] if successes else ["failed"]
    tally: Counter[str] = Counter(
        dict.fromkeys(["recovered", "changed", "now_failed", "unchanged"], 0)
    )
    after = 0
    while page := await database.read(rework.finished, job, states, after, _PAGE):
        after = page[-1][0].task_id
        looks = {}
        for claim, has_failed, shown in page:
            looks[claim] = _second_look(claim, has_failed, shown if successes else None)
            await checkpoint()  # In a thread, a check could not use its own SQLite connection.
        changed = [(claim, ending) for claim, (_, ending) in looks.items() if ending]
        stored = await database.write(rework.conclude_again, job, changed) if changed else set()
        tally.update(
            change if claim.task_id in stored else "unchanged"
            for claim, (change, _) in looks.items()
        )
    return tally


def _second_look(
    claim: Claim, has_failed: bool, shown: Verdict | None
) -> tuple[str, Succeed | Fail | None]:
    ending = review(claim) if claim.text is not None else None
    if has_failed and isinstance(ending, Succeed):
        return "recovered", ending
    if shown and (has_failed or ending is None):
        # The reply behind the record on show was pruned, or belongs to an earlier round.
        ending = _fault_in(claim, shown.unabridged or shown.record)
    if shown and isinstance(ending, Fail):
        return "now_failed", ending
    if shown and isinstance(ending, Succeed) and replace(ending.verdict, mends=()) != shown:
        return "changed", ending
    return "unchanged", None


def _fault_in(claim: Claim, record: Json) -> Fail | None:
    error = judge_stored(claim.job, str(claim.text), record).error
    return Fail(error, None) if error else None


def review(claim: Claim) -> Succeed | Fail | None:
    """Move the claim on to its next round and end that, unless it would take a call."""
    job, text, old = claim.job, str(claim.text), claim.history
    claim.history = history = History(old.attempts, old.round + 1, old.first_round)
    policy = Policy((Choice("", "prompt", 1),))
    extents = [extent for extent in old.conversations if extent and not extent.stage]
    chunks = parts_at(job, text, extents)
    parts = [part for part in chunks if not old.was_too_long(part.extent)] or [Part(job, text)]
    while True:
        for part in parts:
            if (attempt := _judge_again(part, history)) is None:
                return None
            history.add(attempt)
            if attempt.verdict.error:
                return Fail(attempt.verdict.error, attempt)
            if part.extent is None:
                return Succeed(attempt.verdict, attempt)
        planned = plan(job, policy, text, history)
        if not isinstance(planned, list):
            return planned
        parts = planned


def _judge_again(part: Part, history: History) -> Attempt | None:
    """The latest answer that now passes or, failing that, the latest."""
    answers = [
        attempt
        for attempt in reversed(history.conversations.get(part.extent, ()))
        if (attempt.is_call or attempt.reason == "refill")
        and attempt.outcome in ("ok", "aborted", "pack_failed", *REPAIRABLE)
    ]
    if answers and answers[0].outcome == "ok":
        del answers[1:]  # The earlier ones were withdrawn by it.
    reviews = [
        Attempt(
            "revalidate",
            judge(part.job, part.text, answer.reply),
            answer.model,
            parent=answer,
            round=history.round,
            extent=part.extent,
            strategy=answer.strategy,
        )
        for answer in answers
        if answer.reply
    ]
    return next((r for r in reviews if r.outcome == "ok"), reviews[0] if reviews else None)
