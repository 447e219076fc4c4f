"""People's verdicts on random samples, and the accuracy that follows from them."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from pipeline.intervals import Rate
from pipeline.review import queries
from pipeline.review.decisions import Decision
from pipeline.review.queries import Reviewable
from pipeline.store.engine.dialect import DbRow, Tx, encode
from pipeline.store.jobs import LockedJob
from pipeline.store.tables import results, verdicts

_COLUMNS = "document_id digest job_version is_right fields"


class Accuracy(NamedTuple):
    """How many of one job version's sampled records were right."""

    job_version: str
    reviewed_at: datetime
    records: Rate
    fields: dict[str, Rate]
    uncorrected: int
    """Records that were only marked wrong, and so count against every field."""
    without_verdict: int


class SampledRow(NamedTuple):
    document: Reviewable
    digest: str
    """Of the text and the record that the row showed."""
    decision: Decision | None


def save_sample(tx: Tx, job: str, sample: Sequence[SampledRow]) -> None:
    """Store the verdict on each sampled row of a sheet. The sheet may have been given before."""
    LockedJob(tx, job)
    present = queries.shown(tx, job, [row.document.id for row in sample])
    shown = tx.among(results.c.id, {row.document.result_id or 0 for row in sample})
    versions = dict(tx.run(sa.select(results.c.id, results.c.job_version).where(shown)).all())
    for document, digest, decision in sample:
        if document.id in present and document.result_id in versions:
            is_right = decision and decision.kind == "right"
            fields = encode(decision.right_fields if decision else {})
            row = (document.id, digest, versions[document.result_id], is_right, fields)
            # A blank row replaces no verdict.
            changed = ["is_right", "fields", "created_at"] if decision else []
            tx.insert(verdicts, _COLUMNS, [row], on_conflict=changed, job=job, created_at=tx.now)


def measured_accuracy(tx: Tx, job: str) -> list[Accuracy]:
    """Read the accuracy of each version that people have sampled, the latest review first."""
    sheets = defaultdict[datetime, list[DbRow]](list)
    query = sa.select(verdicts).filter_by(job=job)
    for row in tx.run(query.order_by(verdicts.c.created_at.desc())):
        sheets[row.created_at].append(row)
    versions = defaultdict[str, list[DbRow]](list)
    for rows in sheets.values():
        # A sheet in which only the wrong rows were touched measures nothing.
        if {row.is_right for row in rows} != {False, None}:
            for row in rows:
                versions[row.job_version].append(row)
    found = (_accuracy(version, rows) for version, rows in versions.items())
    return [accuracy for accuracy in found if accuracy.records.total]


def _accuracy(version: str, rows: list[DbRow]) -> Accuracy:
    judged = [row for row in rows if row.is_right is not None]
    names = dict.fromkeys(name for row in judged for name in row.fields)
    return Accuracy(
        job_version=version,
        reviewed_at=rows[0].created_at,
        records=Rate.of(row.is_right for row in judged),
        fields={n: Rate.of(bool(r.fields[n]) for r in judged if n in r.fields) for n in names},
        uncorrected=sum(None in row.fields.values() for row in judged),
        without_verdict=len(rows) - len(judged),
    )
