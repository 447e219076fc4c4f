"""The words that `top` shows of each group, under the job's mask."""

import re
from collections.abc import Mapping

import sqlalchemy as sa

from pipeline.groups.field_counts import Example, Key
from pipeline.store import job_settings, jobs
from pipeline.store.engine.dialect import Tx
from pipeline.store.masked import MaskedDocuments
from pipeline.store.tables import groups
from pipeline.store.views.grouped import grouped_fields

_QUOTE_CHARS = 160


def names_and_quotes(
    tx: Tx, job: str, field: str, names: Mapping[Key, str], examples: Mapping[Key, Example]
) -> dict[Key, tuple[str, str]]:
    holders = _holders(tx, job, field, names)
    shown = MaskedDocuments(
        tx, job, [*(e.document_id for e in examples.values()), *holders.values()]
    )

    def words(key: Key, example: Example) -> tuple[str, str]:
        id, name, quote = example.document_id, names[key], example.quote
        if key in holders and not holders[key]:  # The row that gave the name is gone.
            name = example.value
        return (
            shown.of_value(holders.get(key) or id, name),
            shown.of_record(id, quote) if quote else _passage(shown, id, example.value),
        )

    return {key: words(key, example) for key, example in examples.items()}


def _holders(tx: Tx, job: str, field: str, names: Mapping[Key, str]) -> dict[Key, str | None]:
    """For each group that is named after a value, find a document whose columns can mask it."""
    if not job_settings.load(tx, job, "mask").mask.fields:
        return {}
    if not (grouped := grouped_fields(tx, job, jobs.current_schema(tx, job)).get(field)):
        return {}
    rows = grouped.rows(tx)
    value = sa.func.trim(rows.c.key)
    query = sa.select(value, sa.func.min(rows.c.document_id)).group_by(value)
    found = {
        row[0]: row[1] for row in tx.run(query.where(value.in_([*map(str.strip, names.values())])))
    }
    after_values = sa.select(groups.c.id).filter_by(named_by="value").where(groups.c.id.in_(names))
    return {id: found.get(names[id].strip()) for id in tx.run(after_values).scalars()}


def _passage(shown: MaskedDocuments, id: str, value: str) -> str:
    """The text around the value or, where the model put it in its own words, the text's opening."""
    text = shown.text(id)
    found = re.search(re.escape(value[:_QUOTE_CHARS]), text, re.IGNORECASE)
    is_far = found and found.end() > _QUOTE_CHARS
    start = max(0, found.start() - _QUOTE_CHARS // 3) if found and is_far else 0
    end = start + _QUOTE_CHARS
    return "…" * (start > 0) + shown.passage(id, start, end) + "…" * (end < len(text))
