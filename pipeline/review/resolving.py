"""`resolve`: taking in a person's record, or a whole sheet of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from anyio import to_thread

from pipeline.contract.schema.walk import Json
from pipeline.errors import UsageError
from pipeline.exports.overwriting import note_sheet
from pipeline.extraction.hashing import value_hash
from pipeline.extraction.job.job import CompiledJob
from pipeline.intake.files import read_sheet
from pipeline.intake.rows import Row
from pipeline.intervals import Rate
from pipeline.options.methods import ResolveOptions
from pipeline.review import queries
from pipeline.review.accuracy import SampledRow, save_sample
from pipeline.review.corrections import judge_given
from pipeline.review.decisions import Decision, apply_if_unchanged, resolve_if_unchanged, undo
from pipeline.review.verdicts import STALE, Rejection, ReturnedSheet
from pipeline.store.database import batched
from pipeline.worker.runtime import Runtime, database_at_version

_ROWS_IN_A_TRANSACTION = 25


@dataclass(frozen=True)
class Resolved:
    resolved: str


@dataclass(frozen=True)
class Undone:
    undone: str


@dataclass(frozen=True)
class RejectedRow:
    line: int
    """Of a CSV file, or the row of a workbook."""
    id: str
    code: str
    message: str


@dataclass(frozen=True)
class ResolvedSheet:
    resolved: int
    labelled: int
    marked_wrong: int
    """With no correction."""
    unchanged: int
    """Rows that say nothing, or whose correction was stored before."""
    rejected: list[RejectedRow]
    accuracy: Rate | None
    """The share of right records among the random sample's rows that have a verdict."""
    without_verdict: int
    """The sample's other rows."""


Resolution: TypeAlias = Resolved | ResolvedSheet | Undone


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
        await (await runtime.database()).write(undo, job, str(id))
        return Undone(str(id))
    await _resolve_one(runtime, job, str(id), record)
    return Resolved(str(id))


async def _resolve_sheet(
    runtime: Runtime, job: CompiledJob, path: Path, options: ResolveOptions
) -> ResolvedSheet:
    database = await database_at_version(runtime, job)
    rows = await to_thread.run_sync(read_sheet, path, "id", options)
    sheet = ReturnedSheet(job, rows)
    ids = [sheet.id_of(row) for row in rows]
    documents = await database.read(queries.shown_with_history, job.name, set(ids))

    def decide() -> list[Decision | Rejection | None]:
        sheet.learn_date_order(rows, documents)
        return [sheet.decide(row, documents.get(id)) for row, id in zip(rows, ids, strict=True)]

    outcomes = _without_conflicts(rows, await to_thread.run_sync(decide))
    decisions = {each.document.id: each for each in outcomes if isinstance(each, Decision)}
    stale: set[str] = set()
    for page in batched(list(decisions.values()), _ROWS_IN_A_TRANSACTION):
        stale |= await database.write(apply_if_unchanged, job, page)
    kinds: dict[str, str] = {}
    rejected, sampled, sample = [], set(), []
    for row, id, outcome in zip(rows, ids, outcomes, strict=True):
        if isinstance(outcome, Decision) and id in stale:
            outcome = Rejection("stale", STALE)
        if isinstance(outcome, Rejection):
            rejected.append(RejectedRow(row.number, id, outcome.code, outcome.message))
        elif outcome:
            kinds[id] = outcome.kind
        if (stamp := sheet.stamp_of(row)) and stamp.is_sampled:
            sampled.add(stamp.id)
            if id == stamp.id and id in documents:
                decision = outcome if isinstance(outcome, Decision) else None
                sample.append(SampledRow(documents[id], stamp.digest, decision))
    await database.write(save_sample, job.name, sample)
    if not rejected:
        await note_sheet(database, job.name, path)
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


async def _resolve_one(runtime: Runtime, job: CompiledJob, id: str, record: Json) -> None:
    database = await database_at_version(runtime, job)
    shown = await database.read(queries.shown_one, job.name, id)
    verdict = judge_given(job, shown.text, record, shown.record, shown.full_record)
    if verdict.error:
        problems = "; ".join(str(verdict.error).splitlines())
        raise UsageError(f"Correct the record, which is not valid: {problems}")
    await database.write(resolve_if_unchanged, job, id, shown.text, verdict)
