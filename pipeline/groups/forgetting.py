"""Taking forgotten documents out of the groups: their values, vectors, names and questions."""

from collections.abc import Collection, Iterator, Sequence

import sqlalchemy as sa

from pipeline.contract.schema.walk import Json
from pipeline.groups import groupings, values
from pipeline.store import jobs, reads
from pipeline.store.engine.dialect import Tx
from pipeline.store.question_jobs import naming_job, question_jobs
from pipeline.store.queue import deleting
from pipeline.store.tables import group_values, groups, results, vectors
from pipeline.store.tables import groupings as grouping_rows
from pipeline.store.views.grouped import VALUE_CHARS, grouped_fields

TABLES = (group_values, vectors, groups)


def texts_of(tx: Tx, job: str, ids: Sequence[str]) -> set[str]:
    """Read every text in these documents' records, past ones too, before the documents go."""
    if not (groupings.of_job(tx, job) and (gone := deleting.documents_among(tx, job, ids))):
        return set()
    task_ids = [task.id for task in reads.tasks_of(tx, *gone)]
    found = tx.run(sa.select(results.c.record).where(tx.among(results.c.task_id, task_ids)))
    return {text[:VALUE_CHARS] for record in found.scalars() for text in _texts_in(record)}


def forget(tx: Tx, job: str, ids: Collection[str], texts: set[str]) -> dict[str, list[str]]:
    """Remove those of the `texts` that no current record has, now that the documents are gone.

    Returns, by job, the questions that showed any of this to a model, which must go too.
    """
    if not (texts and (grouped := groupings.of_job(tx, job))):
        return {}
    query = sa.select(group_values).filter_by(job=job).where(tx.among(group_values.c.value, texts))
    gone = {row.id: row for each in grouped for row in tx.run(query.filter_by(field=each.field))}
    for name, field in grouped_fields(tx, job, jobs.current_schema(tx, job)).items():
        if candidates := [id for id, row in gone.items() if row.field == name]:
            for id in values.in_use(tx, field, candidates):
                del gone[id]
    tx.run(group_values.delete().where(tx.among(group_values.c.id, gone)))
    tx.run(vectors.delete().where(tx.among(vectors.c.value_id, gone)))
    groupings.drop_empty_groups(tx, job)
    groupings.revoke_lease(tx, grouping_rows.c.job == job)

    forgotten = set(ids)
    questions = {
        question_job: [
            id
            for id, (links, *_) in groupings.asked(tx, question_job).items()
            if gone.keys() & links["values"] or forgotten.intersection(links.get("documents", ()))
        ]
        for question_job in question_jobs(job)
    }
    _rename(tx, job, {(row.field, row.value.strip()) for row in gone.values()}, questions)
    return {question_job: found for question_job, found in questions.items() if found}


def _rename(tx: Tx, job: str, gone: set[tuple[str, str]], questions: dict[str, list[str]]) -> None:
    """A name that is a forgotten value, or that a model made from one, gives way to a value."""
    made_from_one = set(questions[naming_job(job)])
    outdated = [
        id
        for id, field, name, by in tx.run(
            sa.select(*groups.c["id", "field", "name", "named_by"]).filter_by(job=job)
        )
        if (field, name.strip()) in gone
        or (by == "model" and groupings.question_id(field, id) in made_from_one)
    ]
    members = sa.select(group_values.c.group_id, group_values.c.value).filter_by(job=job)
    members = members.where(tx.among(group_values.c.group_id, outdated))
    most_typical = {row[0]: row[1] for row in tx.run(members.order_by(group_values.c.typicality))}
    for id, text in most_typical.items():
        tx.run(groups.update().filter_by(id=id).values(name=text, named_by="value"))


def _texts_in(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)
