"""Stored words under the job's present mask, for grouping's calls, `top` and the report."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import sqlalchemy as sa

from pipeline.extraction.masking.mask import Mask
from pipeline.extraction.subject import Subject
from pipeline.store import job_settings, jobs
from pipeline.store.cells import cells_by_task
from pipeline.store.engine.dialect import Tx
from pipeline.store.job_settings import JobSettings
from pipeline.store.question_jobs import withdraw_questions
from pipeline.store.tables import ITS_RECORD, documents, records, results, tasks
from pipeline.store.views.grouped import VALUE_CHARS

if TYPE_CHECKING:
    from pipeline.extraction.masking.placeholders import Placeholders

WITHHELD = "[WITHHELD]"
_LONGEST_CUT_IDENTIFIER = 80


def widen_mask(tx: Tx, job: str, mask: Mask) -> None:
    """Add to a job's mask. Grouping's waiting questions were worded without it, and so they go."""
    stored = job_settings.load(tx, job, "mask").mask
    if stored | mask != stored and jobs.find(tx, job):
        jobs.LockedJob(tx, job)
        withdraw_questions(tx, job)
    job_settings.remember(tx, job, JobSettings(mask=mask))


class MaskedDocuments:
    """Some of a job's documents, each of which masks what was made from it."""

    def __init__(
        self, tx: Tx, job: str, ids: Iterable[str | None], also: Mask | None = None
    ) -> None:
        self.mask = mask = job_settings.load(tx, job, "mask").mask | (also or Mask())
        wanted = tx.among(documents.c.id, {id for id in ids if id})
        query = sa.select(*documents.c["id", "text", "context", "task_id"]).filter_by(job=job)
        found = tx.run(query.where(wanted)).all()
        rows = cells_by_task(tx, {each.task_id for each in found if mask.fields})
        self._subjects = {d.id: Subject(d.text, d.context, mask, rows[d.task_id]) for d in found}
        self._replaced = set(tx.run(replaced(job).where(wanted)).scalars() if mask.fields else ())

    def text(self, id: str | None) -> str:
        """The document's real text, or an empty one if it is gone."""
        return self._subjects[id].text if id in self._subjects else ""

    def placeholders(self, id: str) -> "Placeholders":
        """The document's placeholders, to mask several things with the same ones."""
        return self._subjects[id].placeholders.for_one_request()

    def passage(self, id: str, start: int, end: int) -> str:
        """A part of the document's text, which is masked before it is cut."""
        if not self.mask:
            return self.text(id)[start:end]
        return self.placeholders(id).hide_range(start, end)

    def hide(self, id: str | None, words: str) -> str:
        """Mask words that came of the document's present text."""
        if not self.mask:
            return words
        if self.mask.fields and id not in self._subjects:
            return WITHHELD
        subject = self._subjects.get(id) or Subject(words, None, self.mask)
        return subject.placeholders.for_one_request().hide(words)

    def of_record(self, id: str | None, words: str) -> str:
        """Mask words of its record. If the row was replaced, the names to mask are gone with it."""
        return WITHHELD if id in self._replaced else self.hide(id, words)

    def of_value(self, id: str | None, value: str) -> str:
        """Mask a value as groups store it. The cut of a long one may lie inside an identifier."""
        hidden = self.of_record(id, value)
        is_cut = self.mask and len(value) == VALUE_CHARS
        return (is_cut and hidden[:-_LONGEST_CUT_IDENTIFIER]) or (WITHHELD if is_cut else hidden)


def replaced(job: str) -> sa.Select[str]:
    """Select the ids of the documents whose record is of an earlier text."""
    return (
        sa.select(documents.c.id)
        .join(records, ITS_RECORD)
        .join(results, results.c.id == records.c.result_id)
        .join(tasks, tasks.c.id == results.c.task_id)
        .where(documents.c.job == job, tasks.c.text_hash != documents.c.text_hash)
    )
