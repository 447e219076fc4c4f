"""Which documents a person should look at: a random sample, and the likeliest to be wrong."""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

from anyio import to_thread

from pipeline.contract.schema.walk import Json
from pipeline.display import clipped
from pipeline.errors import UsageError
from pipeline.exports.overwriting import note_sheet, protect_output
from pipeline.exports.writers import format_of
from pipeline.extraction.prompts import compact
from pipeline.options.methods import ReviewOptions
from pipeline.review import queries
from pipeline.review.corrections import differing_fields
from pipeline.review.queries import Symptoms
from pipeline.review.sheet import ReviewEntry, write_sheet
from pipeline.review.unlikely import Doubt, unlikely_values
from pipeline.store import jobs
from pipeline.store.database import Database, draw_ids
from pipeline.worker.runtime import Runtime

_LONGEST_DETAIL = 200
_USUAL_SAMPLE = 50
# The strengths of doubts. A repair or a fallback says little about the record that came of it.
_NO_RECORD, _STRONG, _WEAK = math.inf, 0.5, 0.05


@dataclass(frozen=True)
class ReviewSheet:
    file: Path
    rows: int
    sampled: int
    suspects: int


async def review(runtime: Runtime, job: str, options: ReviewOptions) -> ReviewSheet:
    if (output := options.path) is None:
        raise UsageError("Name the sheet to write: -o review.xlsx or -o review.csv.")
    if output.suffix.lower() not in (".xlsx", ".csv", ".jsonl"):
        raise UsageError(f"{output} cannot be a review sheet: end its name in .xlsx or .csv.")
    await protect_output(runtime, job, output, is_sheet=True)
    database = await runtime.database()
    schema = await database.read(jobs.current_schema, job)
    is_unsaid = options.sample is None and options.suspect is None
    sample = _USUAL_SAMPLE if is_unsaid else options.sample or 0
    drawn = await draw_ids(database.pages(queries.unreviewed, job, after=""), sample, options.seed)
    # The suspects come first, the most doubtful at the top. One that is also drawn comes once.
    reasons = (
        await _suspects(database, job, options.suspect, options.seed) if options.suspect else {}
    )
    suspects, sampled = set(reasons), set(drawn)
    for id in drawn:
        reasons.setdefault(id, []).append("random sample")
    found = await database.read(queries.shown, job, list(reasons))
    entries = [ReviewEntry(found[id], id in sampled, reasons[id]) for id in reasons if id in found]
    await to_thread.run_sync(write_sheet, output, format_of(output, None), schema, entries)
    await note_sheet(database, job, output)
    return ReviewSheet(output, len(entries), len(sampled & {*found}), len(suspects & {*found}))


async def _suspects(database: Database, job: str, count: int, seed: int) -> dict[str, list[str]]:
    """Rank the documents with the strongest doubts, each with its reasons."""

    def strongest(found: dict[str, list[Doubt]]) -> dict[str, list[Doubt]]:
        ids = heapq.nlargest(count, found, key=lambda id: sum(d.strength for d in found[id]))
        return {id: found[id] for id in ids if found[id]}

    unfit = await database.read(queries.unfit, job)
    unlikely = await unlikely_values(database, job, seed)
    top = unlikely | {
        id: [Doubt(_NO_RECORD, f"resolved, but no longer fits: {why}")] for id, why in unfit.items()
    }
    async for page in database.pages(queries.symptoms, job, after="", key=attrgetter("id")):
        for each in page:
            if each.id not in unfit:
                top[each.id] = [*unlikely.get(each.id, ()), *_doubts(each)]
        top = strongest(top)
    return {id: [doubt.reason for doubt in doubts] for id, doubts in strongest(top).items()}


def _doubts(found: Symptoms) -> Iterator[Doubt]:
    if found.failure is not None:
        yield Doubt(_NO_RECORD, f"failed: {_brief(found.failure)}")
        return
    if found.repaired is not None:
        yield Doubt(_WEAK, f"repaired after {_brief(found.repaired)}")
    if found.fell_back:
        yield Doubt(_WEAK, f"fell back to {found.model}")
    if found.warnings:
        messages = ", ".join(each["message"] for each in found.warnings)
        yield Doubt(_STRONG, f"warned: {_brief(messages)}")
    if found.earlier_record is not None and (was := _changes(found.earlier_record, found.record)):
        yield Doubt(_STRONG, f"changed between versions: {_brief(was)}")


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
