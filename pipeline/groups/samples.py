"""Values and their mentions as they are sent to a provider."""

import re
from collections.abc import Iterable

from pipeline.store.engine.dialect import Tx
from pipeline.store.groups import evidence
from pipeline.store.groups.values import Value

_CONTEXT_CHARS = 120


class Samples:
    """For each of some values, one document that has it."""

    def __init__(
        self, tx: Tx, job: str, values: Iterable[Value], *, with_mentions: bool = False
    ) -> None:
        ids = {value.sample for value in values if value.sample and with_mentions}
        self._texts = {row.id: row.text for row in evidence.documents_among(tx, job, ids)}

    def text(self, value: Value) -> str:
        """On one line."""
        return " ".join(value.text.split())

    def is_hidden(self, value: Value) -> bool:
        return self.text(value) != " ".join(value.text.split())

    def mention(self, value: Value) -> str:
        """The words around its first mention, or else the beginning of its document."""
        text = self._texts.get(value.sample, "")
        found = re.search(re.escape(value.text), text, re.IGNORECASE)
        start, end = found.span() if found else (0, 0)
        return " ".join(text[max(0, start - _CONTEXT_CHARS) : end + _CONTEXT_CHARS].split())
