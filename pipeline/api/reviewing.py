"""`review` and `resolve`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from anyio import to_thread

from pipeline.api import maintenance
from pipeline.api.results import RejectedRow, Resolved, ResolvedSheet, ReviewSheet, Undone
from pipeline.api.runtime import Runtime
from pipeline.contract.schema.walk import Json
from pipeline.errors import UsageError
from pipeline.exports.writers import format_of
from pipeline.extraction.hashing import value_hash
from pipeline.extraction.job.job import CompiledJob
from pipeline.measure.intervals import Rate
from pipeline.measure.review.choosing import choose
from pipeline.measure.review.sheet import write_sheet
from pipeline.measure.review.verdicts import STALE, Rejection, ReturnedSheet
from pipeline.options import ResolveOptions, ReviewOptions
from pipeline.sources.rows import Row
from pipeline.sources.sheets import read_sheet
from pipeline.store import jobs
from pipeline.store.engine.database import Database
from pipeline.store.queries import reviews
from pipeline.store.queue import reviewing
from pipeline.store.queue.reviewing import Decision

Resolution: TypeAlias = Resolved | ResolvedSheet | Undone

_USUAL_SAMPLE = 50
_ROWS_IN_A_TRANSACTION = 25


async def review(runtime: Runtime, job: str, options: ReviewOptions) -> ReviewSheet:
    if (output := options.path) is None:
        raise UsageError("Name the sheet to write: -o review.xlsx or -o review.csv.")
    runtime.check_output(output)
    if output.suffix.lower() not in (".xlsx", ".csv", ".jsonl"):
        raise UsageError(f"{output} cannot be a review sheet: end its name in .xlsx or .csv.")
    database = await runtime.database()
    schema = await database.read(jobs.current_schema, job)
    is_unsaid = options.sample is None and options.suspect is None
    sample = _USUAL_SAMPLE if is_unsaid else options.sample or 0
    entries = await choose(database, job, sample, options.suspect or 0, options.seed)
    await to_thread.run_sync(write_sheet, output, format_of(output, None), schema, entries)
    sampled = sum(entry.is_sampled for entry in entries)
    suspects = sum(len(entry.reasons) > entry.is_sampled for entry in entries)
    return ReviewSheet(output, len(entries), sampled, suspects)


async def resolve(
    runtime: Runtime, job: CompiledJob, id: str | None, record: Json, options: ResolveOptions
) -> Resolution:
    if options.source:
        if id is not None or options.undo:
            raise UsageError("--from takes a whole sheet: give no id and no --undo with it.")
        return await _resolve_sheet(runtime, job, options.source, options)
    if id is None or (options.undo and record is not None):
        raise UsageError("Give an id with its record, an id with --undo, or --from with a sheet.")
    if options.undo:
        await (await runtime.database()).write(reviewing.undo, job, str(id))
        return Undone(str(id))
    await maintenance.resolve(runtime, job, str(id), record)
    return Resolved(str(id))


async def _resolve_sheet(
    runtime: Runtime, job: CompiledJob, path: Path, options: ResolveOptions
) -> ResolvedSheet:
    database = await maintenance.database_at_version(runtime, job)
    rows = await to_thread.run_sync(read_sheet, path, "id", options)
    sheet = ReturnedSheet(job, rows)
    ids = [sheet.id_of(row) for row in rows]
    documents = await database.read(reviews.shown_with_history, job.name, set(ids))

    def decide() -> list[Decision | Rejection | None]:
        sheet.learn_date_order(rows, documents)
        return [sheet.decide(row, documents.get(id)) for row, id in zip(rows, ids, strict=True)]

    outcomes = _without_conflicts(rows, await to_thread.run_sync(decide))
    stale = await _store(database, job, outcomes)
    kinds: dict[str, str] = {}
    rejected, sampled = [], set()
    for row, id, outcome in zip(rows, ids, outcomes, strict=True):
        if isinstance(outcome, Decision) and id in stale:
            outcome = Rejection("stale", STALE)
        if isinstance(outcome, Rejection):
            rejected.append(RejectedRow(row.number, id, *outcome))
        elif outcome:
            kinds[id] = outcome.kind
        if (stamp := sheet.stamp_of(row)) and stamp.is_sampled:
            sampled.add(stamp.id)
    judged = [kinds[id] == "right" for id in sampled if id in kinds]
    counts = Counter(kinds.values())
    return ResolvedSheet(
        resolved=counts["corrected"],
        labelled=counts["right"],
        marked_wrong=counts["wrong"],
        unchanged=counts["stored"] + outcomes.count(None),
        rejected=rejected,
        accuracy=Rate.of(judged) if judged else None,
        without_verdict=len(sampled) - len(judged),
    )


def _without_conflicts(
    rows: Sequence[Row], outcomes: Sequence[Decision | Rejection | None]
) -> list[Decision | Rejection | None]:
    """Rows that say different things about one document are all rejected."""
    said: dict[str, dict[str, int]] = {}
    for row, each in zip(rows, outcomes, strict=True):
        if isinstance(each, Decision):
            gist = value_hash([each.kind, each.verdict and each.verdict.record])
            said.setdefault(each.document.id, {}).setdefault(gist, row.number)
    return [
        Rejection("invalid", f"lines {' and '.join(map(str, lines))} disagree: remove all but one")
        if isinstance(each, Decision) and len(lines := said[each.document.id].values()) > 1
        else each
        for each in outcomes
    ]


async def _store(
    database: Database, job: CompiledJob, outcomes: Sequence[Decision | Rejection | None]
) -> set[str]:
    decisions = list({d.document.id: d for d in outcomes if isinstance(d, Decision)}.values())
    stale: set[str] = set()
    for start in range(0, len(decisions), _ROWS_IN_A_TRANSACTION):
        page = decisions[start : start + _ROWS_IN_A_TRANSACTION]
        stale |= await database.write(reviewing.apply_if_unchanged, job, page)
    return stale
