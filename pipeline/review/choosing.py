"""Which documents a person should look at: a random sample, and those that the lineage doubts."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter
from pathlib import Path

from anyio import to_thread

from pipeline.contract.schema.walk import Json
from pipeline.display import clipped
from pipeline.errors import UsageError
from pipeline.exports.sheets import note_sheet, protect_sheet
from pipeline.exports.writers import format_of
from pipeline.extraction.prompts import compact
from pipeline.intake.origins import protect_inputs
from pipeline.options.methods import ReviewOptions
from pipeline.review import queries
from pipeline.review.corrections import differing_fields
from pipeline.review.queries import Doubts
from pipeline.review.sheet import ReviewEntry, write_sheet
from pipeline.store import jobs
from pipeline.store.database import Database, draw_ids
from pipeline.worker.runtime import Runtime

_LONGEST_DETAIL = 200

_USUAL_SAMPLE = 50


async def choose(
    database: Database, job: str, sample: int, suspect: int, seed: int
) -> list[ReviewEntry]:
    """Choose the documents of a sheet.

    The suspects come first, the most doubtful at the top. One that is also drawn comes once.
    """
    drawn = await draw_ids(database.pages(queries.unreviewed, job, after=""), sample, seed)
    reasons = await _suspects(database, job, suspect) if suspect else {}
    for id in drawn:
        reasons.setdefault(id, []).append("random sample")
    found, sampled = await database.read(queries.shown, job, list(reasons)), set(drawn)
    return [ReviewEntry(found[id], id in sampled, reasons[id]) for id in reasons if id in found]


async def _suspects(database: Database, job: str, count: int) -> dict[str, list[str]]:
    """Rank the most doubtful documents, each with its reasons.

    Those with no usable record rank first, and the others by how many reasons they have.
    """
    unfit = await database.read(queries.unfit, job)
    top = [(True, 0, id, [f"resolved, but no longer fits: {why}"]) for id, why in unfit.items()]
    async for page in database.pages(queries.doubts, job, after="", key=attrgetter("id")):
        ranked = (
            (doubts.failure is not None, len(reasons), doubts.id, reasons)
            for doubts in page
            if (reasons := list(_reasons(doubts)))
        )
        top = heapq.nlargest(count, chain(top, ranked), key=lambda each: each[:2])
    return {id: reasons for _, _, id, reasons in top[:count]}


def _reasons(doubts: Doubts) -> Iterator[str]:
    if doubts.failure is not None:
        yield f"failed: {_brief(doubts.failure)}"
        return
    if doubts.repaired is not None:
        yield f"repaired after {_brief(doubts.repaired)}"
    if doubts.fell_back:
        yield f"fell back to {doubts.model}"
    if doubts.warnings:
        yield f"warned: {_brief(', '.join(each['message'] for each in doubts.warnings))}"
    if doubts.earlier_record is not None and (
        was := _changes(doubts.earlier_record, doubts.record)
    ):
        yield f"changed between versions: {_brief(was)}"


def _changes(before: Json, after: Json) -> str:
    """A field that only one version has is a change of the job, and casts no doubt."""
    return ", ".join(
        f"{name} was {compact(old)}"
        for name, old, _ in differing_fields(before, after)
        if not isinstance(before, dict)
        or not isinstance(after, dict)
        or name in before.keys() & after
    )


def _brief(words: str) -> str:
    return clipped(" ".join(words.split()), _LONGEST_DETAIL)


@dataclass(frozen=True)
class ReviewSheet:
    file: Path
    rows: int
    sampled: int
    suspects: int


async def review(runtime: Runtime, job: str, options: ReviewOptions) -> ReviewSheet:
    if (output := options.path) is None:
        raise UsageError("Name the sheet to write: -o review.xlsx or -o review.csv.")
    runtime.check_output(output)
    if output.suffix.lower() not in (".xlsx", ".csv", ".jsonl"):
        raise UsageError(f"{output} cannot be a review sheet: end its name in .xlsx or .csv.")
    await protect_inputs(runtime, job, output)
    database = await runtime.database()
    await protect_sheet(database, output, "resolve")
    schema = await database.read(jobs.current_schema, job)
    is_unsaid = options.sample is None and options.suspect is None
    sample = _USUAL_SAMPLE if is_unsaid else options.sample or 0
    entries = await choose(database, job, sample, options.suspect or 0, options.seed)
    await to_thread.run_sync(write_sheet, output, format_of(output, None), schema, entries)
    await note_sheet(database, job, output)
    sampled = sum(entry.is_sampled for entry in entries)
    suspects = sum(len(entry.reasons) > entry.is_sampled for entry in entries)
    return ReviewSheet(output, len(entries), sampled, suspects)
