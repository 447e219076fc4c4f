"""`forget` and `drop`."""

import logging
from collections.abc import Collection, Mapping, Sequence
from itertools import chain

from pipeline.api.results import Dropped, Forgotten
from pipeline.api.runtime import Runtime
from pipeline.display import counted
from pipeline.errors import UsageError
from pipeline.options import DropOptions, ForgetOptions
from pipeline.sources.columns.dotted_paths import with_paths
from pipeline.sources.columns.kept import cell_text
from pipeline.sources.columns.names import listed, named
from pipeline.store import jobs
from pipeline.store.engine.dialect import Tx, storable
from pipeline.store.erasure import barring, dropping, retention
from pipeline.store.groups import questions

log = logging.getLogger("pipeline")

_PAGE = 500


async def forget(
    runtime: Runtime, job: str | None, ids: Sequence[str] | None, options: ForgetOptions
) -> Forgotten:
    if options.all_jobs == (job is not None):
        raise UsageError("Name one job, or else give --all-jobs.")
    if ids is None and not options.where:
        raise UsageError("Say which documents to forget: give their ids, or --where COLUMN=VALUE.")
    ids = ids and [storable(id) for id in dict.fromkeys(ids)]
    database = await runtime.database()
    chosen = await database.read(_choose, job, ids, options)
    found = {id for of_job in chosen.values() for id in of_job}
    missing = [id for id in ids or () if id not in found]
    if not options.missing_ok and (missing or (options.where and not found)):
        raise UsageError(_none_found(job, missing))
    if options.dry_run:
        return Forgotten(sum(map(len, chosen.values())), chosen, missing, dry_run=True)

    # The bar goes up first, so that a command that is reading the source cannot bring a row back.
    if options.for_good:
        by_id = {job or barring.EVERY_JOB: ids} if ids and not options.where else chosen
        for name, barred in by_id.items():
            await database.write(barring.bar, name, barred)
    count = 0
    for name, of_job in chosen.items():
        for start in range(0, len(of_job), _PAGE):
            count += await database.write(retention.forget, name, of_job[start : start + _PAGE])
    await database.erase_deleted()
    return Forgotten(count, chosen, missing)


async def drop(runtime: Runtime, job: str, options: DropOptions) -> Dropped:
    database = await runtime.database()
    dropped = await database.read(_to_drop, job, options)
    if options.dry_run:
        return dropped
    if not options.yes:
        what = "the waiting work of" if options.queued else f"the job {job} with its views and"
        raise UsageError(
            f"This would remove {what} {counted(dropped.documents, 'document')}, and cannot be "
            "undone: add --yes to go ahead."
        )
    if options.queued:
        await database.write(dropping.rewind_cursors, job)
        page = [""]
        while page := await database.write(dropping.drop_waiting, job, page[-1], _PAGE):
            pass
    else:
        await database.write(dropping.drop, job)
    await database.erase_deleted()
    return dropped


def _choose(
    tx: Tx, job: str | None, ids: Sequence[str] | None, options: ForgetOptions
) -> dict[str, list[str]]:
    """Values are compared as inputs read them, so `7`, `7.0` and ` 7` are the same customer."""
    names = jobs.names(tx) if job is None else [jobs.require(tx, job).name]
    where = {name: cell_text(options.where, name) for name in options.where}
    chosen: dict[str, list[str]] = {}
    columns: dict[str, dict[str, None]] = {}
    for name in names:
        for id, row in retention.rows(tx, name, ids):
            cells = with_paths(row, [column for column in where if "." in column])
            columns.setdefault(name, {}).update(dict.fromkeys(cells))
            if all(value and cell_text(cells, column) == value for column, value in where.items()):
                chosen.setdefault(name, []).append(id)
    for column in where:
        _check_column(column, columns)
    return {name: sorted(found) for name, found in chosen.items()}


def _check_column(column: str, columns: Mapping[str, Collection[str]]) -> None:
    """A name that is mistyped, or that a job lacks, must not pass for one that matches nothing."""
    lacking = [job for job, known in columns.items() if not named(column, known)]
    if lacking and len(lacking) == len(columns):
        known = listed(list(dict.fromkeys(chain(*columns.values()))))
        raise UsageError(
            f"No document has a column {column!r}: check it against {known}. "
            "If it is the id's column, give the ids instead."
        )
    of_questions = set(chain(*map(questions.jobs_of, columns)))
    if lacking := [job for job in lacking if job not in of_questions]:
        log.warning(
            "No document of %s has a column %r, so none is forgotten there. "
            "If it is the id's column, give the ids.",
            ", ".join(lacking),
            column,
        )


def _none_found(job: str | None, missing: list[str]) -> str:
    who = "No job has a" if job is None else f"The job {job} has no"
    what = (
        f"{missing[0]!r}: check the id, and any --id-prefix" if missing else "that --where matches"
    )
    return (
        f"{who} document {what}. Nothing was removed; --missing-ok passes over what is not there."
    )


def _to_drop(tx: Tx, job: str, options: DropOptions) -> Dropped:
    stored = jobs.require(tx, job)
    if options.queued:
        return Dropped(job, dropping.count_waiting(tx, job), 0, [], options.dry_run)
    views = dropping.check_droppable(tx, job)
    return Dropped(job, stored.documents, jobs.count_records(tx, job), views, options.dry_run)
