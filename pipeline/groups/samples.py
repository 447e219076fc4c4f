"""Values and their mentions as they may be sent to a provider, which is under the job's mask."""

import re
from collections.abc import Iterable

from pipeline.extraction.subject import Subject
from pipeline.store.cells import cells_by_task
from pipeline.store.engine.dialect import Tx
from pipeline.store.groups import evidence
from pipeline.store.groups.values import Value
from pipeline.store.queue import masks

_CONTEXT_CHARS = 120


class Samples:
    """For each of some values, one document that has it."""

    def __init__(
        self, tx: Tx, job: str, values: Iterable[Value], *, with_mentions: bool = False
    ) -> None:
        self._mask = masks.stored(tx, job)
        ids = {value.sample for value in values if value.sample and (self._mask or with_mentions)}
        found = evidence.documents_among(tx, job, ids)
        rows = cells_by_task(tx, {each.task_id for each in found if self._mask.fields})
        self._subjects = {
            each.id: Subject(each.text, each.context, self._mask, rows[each.task_id])
            for each in found
        }

    def text(self, value: Value) -> str:
        """On one line."""
        text = value.text
        if self._mask:
            subject = self._subjects.get(value.sample) or Subject(text, None, self._mask)
            text = subject.placeholders.for_one_request().hide(text)
        return " ".join(text.split())

    def is_hidden(self, value: Value) -> bool:
        return self.text(value) != " ".join(value.text.split())

    def mention(self, value: Value) -> str:
        """The words around its first mention, or else the beginning of its document."""
        if not (subject := self._subjects.get(value.sample)):
            return ""
        found = re.search(re.escape(value.text), subject.text, re.IGNORECASE)
        start, end = found.span() if found else (0, 0)
        start, end = max(0, start - _CONTEXT_CHARS), min(len(subject.text), end + _CONTEXT_CHARS)
        if self._mask:
            return " ".join(subject.placeholders.for_one_request().hide_range(start, end).split())
        return " ".join(subject.text[start:end].split())
