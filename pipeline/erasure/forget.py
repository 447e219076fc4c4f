"""`forget`: removing documents with all that was made from them."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.display import as_cell
from pipeline.erasure.search import to_forget
from pipeline.errors import UsageError
from pipeline.groups import forgetting, groupings
from pipeline.intake.forgotten import EVERY_JOB, block
from pipeline.options.methods import ForgetOptions
from pipeline.store.database import batched
from pipeline.store.engine.dialect import Tx, storable
from pipeline.store.jobs import LockedJob
from pipeline.store.queue import deleting
from pipeline.worker.runtime import Runtime

_PAGE = 5000
"""Documents to a transaction."""
_MOST_GROUPED_PAGES = 2
"""In a grouped job each transaction reads all records, so its pages grow with the work."""


@dataclass(frozen=True)
class Forgotten:
    forgotten: int
    ids: dict[str, list[str]]
    """By job."""
    missing: list[str]
    dry_run: bool = False


async def forget(
    runtime: Runtime, job: str | None, ids: Sequence[str] | None, options: ForgetOptions
) -> Forgotten:
    if options.all_jobs == (job is not None):
        raise UsageError("Name one job, or else give --all-jobs.")
    if ids is None and not options.where:
        raise UsageError("Say which documents to forget: give their ids, or --where NAME=VALUE.")
    if blank := [name for name, value in options.where.items() if not as_cell(value).strip()]:
        # An unset variable in a script must not erase every document that lacks the value.
        raise UsageError(f"--where {blank[0]}= has no value: give one, or give the ids.")
    ids = ids and [storable(id) for id in dict.fromkeys(ids)]
    database = await runtime.database()
    chosen = await database.read(to_forget, job, ids, options)
    found = {id for of_job in chosen.values() for id in of_job}
    missing = [id for id in ids or () if id not in found]
    if not options.missing_ok and (missing or (options.where and not found)):
        raise UsageError(_none_found(job, missing))
    if options.dry_run:
        return Forgotten(sum(map(len, chosen.values())), chosen, missing, dry_run=True)

    # Block these ids before deleting, so that a concurrent import cannot add them again.
    by_id = {job or EVERY_JOB: ids} if ids and not options.where else {}
    for name, to_block in [*chosen.items(), *by_id.items()]:
        await database.write(block, name, to_block, options.for_good)
    count = 0
    for name, of_job in chosen.items():
        for page in batched(of_job, await database.read(_page_size, name, len(of_job))):
            count += await database.write(erase, name, page)
    await database.erase_deleted()
    return Forgotten(count, chosen, missing)


def _page_size(tx: Tx, job: str, count: int) -> int:
    return max(_PAGE, count // _MOST_GROUPED_PAGES + 1) if groupings.of_job(tx, job) else _PAGE


def erase(tx: Tx, job: str, ids: Sequence[str]) -> int:
    """Delete documents, and what the groups hold of them. Returns how many there were."""
    LockedJob(tx, job)
    texts = forgetting.texts_of(tx, job, ids)
    count = deleting.delete_documents(tx, job, ids)
    for asking, questions in forgetting.forget(tx, job, ids, texts).items():
        deleting.delete_documents(tx, asking, questions)
    return count


def _none_found(job: str | None, missing: list[str]) -> str:
    who = "No job has a" if job is None else f"The job {job} has no"
    what = (
        f"{missing[0]!r}: check the id, and any --id-prefix" if missing else "that --where matches"
    )
    return (
        f"{who} document {what}. Nothing was removed; --missing-ok passes over what is not there."
    )
