"""Which documents a person should look at: a random sample, and those that the lineage doubts."""

import heapq
from collections.abc import Iterator
from functools import partial
from itertools import chain

from pipeline.contract.schema.walk import Json
from pipeline.display import clipped
from pipeline.extraction.prompts import compact
from pipeline.measure.differences import differing_fields
from pipeline.measure.review.sheet import ReviewEntry
from pipeline.measure.sampling import draw_ids
from pipeline.store.engine.database import Database
from pipeline.store.queries import resolved, reviews
from pipeline.store.queries.reviews import Doubts

_PAGE = 1000
_LONGEST_DETAIL = 200


async def choose(
    database: Database, job: str, sample: int, suspect: int, seed: int
) -> list[ReviewEntry]:
    """The suspects come first, the most doubtful at the top. One that is also drawn comes once."""
    drawn = await draw_ids(database, partial(reviews.unreviewed, job=job), sample, seed)
    reasons = await _suspects(database, job, suspect) if suspect else {}
    for id in drawn:
        reasons.setdefault(id, []).append("random sample")
    found, sampled = await database.read(reviews.shown, job, list(reasons)), set(drawn)
    return [ReviewEntry(found[id], id in sampled, reasons[id]) for id in reasons if id in found]


async def _suspects(database: Database, job: str, count: int) -> dict[str, list[str]]:
    """Those with no usable record rank first, and the others by how many reasons they have."""
    unfit = await database.read(resolved.unfit, job)
    top = [(True, 0, id, [f"resolved, but no longer fits: {why}"]) for id, why in unfit.items()]
    after = ""
    while page := await database.read(reviews.doubts, job, after, _PAGE):
        after = page[-1].id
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
