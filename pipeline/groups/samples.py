"""Values and their mentions as they are sent to a provider."""

import re
from collections.abc import Iterable

from pipeline.extraction.subject import Subject
from pipeline.store.engine.dialect import Tx
from pipeline.store.groups import evidence
from pipeline.store.groups.values import Value
from pipeline.store.queue import masks

_CONTEXT_CHARS = 120


class Samples:
    """For each of some values, one document that has it, and whose placeholders mask it."""

    def __init__(
        self, tx: Tx, job: str, values: Iterable[Value], *, with_mentions: bool = False
    ) -> None:
        self._mask = mask = masks.stored(tx, job)
        ids = {value.sample for value in values if value.sample and (with_mentions or mask)}
        self._subjects = {
            row.id: Subject(row.text, row.context, mask, [row.fields])
            for row in evidence.documents_among(tx, job, ids)
        }

    def text(self, value: Value) -> str:
        """On one line."""
        return " ".join(self._masked(value).split())

    def is_hidden(self, value: Value) -> bool:
        return self.text(value) != " ".join(value.text.split())

    def mention(self, value: Value) -> str:
        """The words around its first mention, or else the beginning of its document."""
        subject = self._subject(value)
        text = subject.placeholders.hide_range(0, len(subject.text)) if self._mask else subject.text
        found = re.search(re.escape(self._masked(value)), text, re.IGNORECASE)
        start, end = found.span() if found else (0, 0)
        return " ".join(text[max(0, start - _CONTEXT_CHARS) : end + _CONTEXT_CHARS].split())

    def _masked(self, value: Value) -> str:
        return self._subject(value).placeholders.hide(value.text) if self._mask else value.text

    def _subject(self, value: Value) -> Subject:
        return self._subjects.get(value.sample) or Subject("", None, self._mask)
