"""Finding the documents to forget: those that were named, and their copies in other jobs."""

import logging
from collections.abc import Collection, Sequence
from typing import TypeAlias

import sqlalchemy as sa

from pipeline.display import counted
from pipeline.errors import UsageError
from pipeline.options.methods import ForgetOptions
from pipeline.store import job_settings, jobs
from pipeline.store.engine.dialect import Tx
from pipeline.store.filter import Filter, UnknownName
from pipeline.store.question_jobs import question_jobs
from pipeline.store.tables import IS_WITHDRAWN, documents

log = logging.getLogger("pipeline")

Chosen: TypeAlias = dict[str, set[str]]
"""Ids by job."""

_OTHER_CAPITALS = "where the value has other capitals: forget that spelling too"
_NO_COLUMN = "whose input lacked the column: give the ids, or enqueue the rows with it"


def to_forget(
    tx: Tx, job: str | None, ids: Sequence[str] | None, options: ForgetOptions
) -> dict[str, list[str]]:
    """Find the ids in each job. Raises `UsageError` if some documents cannot be judged."""
    names = jobs.names(tx) if job is None else [jobs.require(tx, job).name]
    if options.where:  # A grouping's questions go with the documents that they quote.
        questions = {asking for name in names for asking in question_jobs(name)}
        names = [name for name in names if name not in questions and jobs.has_documents(tx, name)]
    among = sa.true() if ids is None else tx.among(documents.c.id, ids)
    chosen: Chosen = {}
    doubts: dict[tuple[str, str], set[str]] = {}
    unknown: dict[str, UnknownName] = {}
    for name in names:
        try:
            where = Filter(tx, name, options.where)
        except UnknownName as error:
            unknown[name] = error
            continue
        once = Filter(tx, name, options.where, past_records=True).matches()
        chosen[name] = _ids(tx, name, among, where.matches())
        chosen[name] |= _ids(tx, name, among, IS_WITHDRAWN, once)
        nearly = Filter(tx, name, options.where, any_case=True).matches()
        doubts[name, _OTHER_CAPITALS] = _ids(tx, name, among, nearly)
        doubts[name, _NO_COLUMN] = _ids(tx, name, among, where.lacks_a_column())
    # A name that is mistyped, or that a job lacks, must not pass for one that matches nothing.
    if unknown and len(unknown) == len(names):
        raise UnknownName(" ".join(map(str, unknown.values())))
    named = {id for of_job in chosen.values() for id in of_job}
    for name, lack in unknown.items():
        chosen[name] = _twins(tx, name, chosen)
        doubts[name, _NO_COLUMN] = _ids(tx, name, tx.among(documents.c.id, named))
        log.warning("%s Only copies of what other jobs forget are forgotten there.", lack)
    _add_derived(tx, chosen)
    for (name, reason), of_job in doubts.items():
        if left := of_job - chosen[name]:
            which = f"{counted(len(left), 'document')} of {name}, such as {min(left)!r}"
            doubt = f"--where leaves {which}, {reason}."
            if not options.missing_ok:
                raise UsageError(f"{doubt} Nothing was removed; --missing-ok passes over those.")
            log.warning("%s", doubt)
    return {name: sorted(of_job) for name, of_job in sorted(chosen.items()) if of_job}


def _ids(tx: Tx, job: str, *conditions: sa.ColumnElement[bool]) -> set[str]:
    return set(tx.run(sa.select(documents.c.id).filter_by(job=job).where(*conditions)).scalars())


def _twins(tx: Tx, job: str, chosen: Chosen) -> set[str]:
    """Find the job's documents that have the id and the text of a chosen one."""
    other = documents.alias()
    is_same = (other.c.id == documents.c.id) & (other.c.text == documents.c.text)
    return {
        id
        for name, ids in chosen.items()
        for id in _ids(
            tx, job, tx.among(documents.c.id, ids), sa.exists().where(other.c.job == name, is_same)
        )
    }


def _add_derived(tx: Tx, chosen: Chosen) -> None:
    """Add the documents that other jobs have made of the chosen ones' records, and so on."""
    links = [
        (source, prefix, job)
        for job in jobs.names(tx)
        for source, prefix in job_settings.load(tx, job, "sources").sources
    ]
    fresh = {job: set(ids) for job, ids in chosen.items() if ids}
    while fresh:
        source, ids = fresh.popitem()
        for prefix, job in (link[1:] for link in links if link[0] == source):
            if new := _derived(tx, job, prefix, ids) - chosen.setdefault(job, set()):
                chosen[job] |= new
                fresh.setdefault(job, set()).update(new)


def _derived(tx: Tx, job: str, prefix: str, ids: Collection[str]) -> set[str]:
    """A derived document has its source's id as its own, or in a column as exports and views do."""
    query = sa.select(documents.c.id, documents.c.fields).filter_by(job=job)
    found = set()
    for id, fields in tx.run(query.execution_options(yield_per=5000)):
        source = fields.get("document_id", fields.get("id"))
        if source is None and id.startswith(prefix):
            source = id.removeprefix(prefix)
        if source is not None and str(source) in ids:
            found.add(id)
    return found
