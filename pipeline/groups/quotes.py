"""The words that `top` shows of each group, under the job's mask."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import sqlalchemy as sa

from pipeline.groups.field_counts import Example, Key, Split
from pipeline.providers.local.segments import words
from pipeline.store import job_settings
from pipeline.store.engine.dialect import Tx
from pipeline.store.masked import MaskedDocuments
from pipeline.store.tables import group_values, groups
from pipeline.store.views.grouped import GroupedField

_QUOTE_CHARS = 160
_MOST_SOURCES = 40


def names_and_quotes(
    tx: Tx, job: str, field: GroupedField | None, examples: Mapping[Key, Example]
) -> dict[Key, tuple[str, str]]:
    """Give each group its name, and a quote from its example. An ungrouped value names itself."""
    names: dict[Key, str] = {key: str(key) for key in examples}
    sources: dict[Key, list[str]] = {}
    if field:
        named = tx.run(sa.select(groups).where(groups.c.id.in_(examples))).all()
        names = {group.id: group.name for group in named}
        if job_settings.load(tx, job, "mask").mask.fields:
            sources = _sources(tx, field, names)
            for group in named:
                if group.named_by == "value" and not sources[group.id]:
                    names[group.id] = examples[group.id].value  # The row that named it is gone.
    ids = [example.document_id for example in examples.values()]
    shown = MaskedDocuments(tx, job, [*ids, *(id for each in sources.values() for id in each)])

    def name_and_quote(key: Key, example: Example) -> tuple[str, str]:
        id = example.document_id
        first, *others = sources.get(key) or [id]
        name = shown.of_value(first, names[key])
        for other in others:
            name = shown.of_record(other, name)
        if example.quote:
            return name, shown.of_record(id, example.quote)
        return name, _passage(shown, id, example.value)

    return {key: name_and_quote(key, example) for key, example in examples.items()}


def _sources(tx: Tx, field: GroupedField, names: Mapping[Key, str]) -> dict[Key, list[str]]:
    """Find the documents that each group's name may have come of, since their columns mask it.

    They have the value that it is named after, or else the values that share its words.
    """
    members = (
        sa.select(*group_values.c["id", "group_id", "value"], groups.c.named_by)
        .join(groups, groups.c.id == group_values.c.group_id)
        .where(group_values.c.job == field.job, groups.c.id.in_(names))
        .order_by(group_values.c.typicality.desc())
    )
    value_ids = defaultdict[Key, list[int]](list)
    for id, group, value, named_by in tx.run(members):
        if named_by == "value":
            is_source = value.strip() == names[group].strip()
        else:
            is_source = not set(words(value)).isdisjoint(words(names[group]))
        if is_source and len(value_ids[group]) < _MOST_SOURCES:
            value_ids[group].append(id)
    rows, ids = field.rows(tx), [id for each in value_ids.values() for id in each]
    query = sa.select(rows.c.value_id, sa.func.min(rows.c.document_id)).group_by(rows.c.value_id)
    query = query.where(tx.among(sa.cast(rows.c.value_id, sa.BigInteger), ids))
    holders: dict[int, str] = dict(tx.run(query).all())
    return {key: [holders[id] for id in value_ids[key] if id in holders] for key in names}


def _passage(shown: MaskedDocuments, id: str, value: str) -> str:
    """The text around the value or, where the model put it in its own words, the text's opening."""
    text = shown.text(id)
    found = re.search(re.escape(value[:_QUOTE_CHARS]), text, re.IGNORECASE)
    is_far = found and found.end() > _QUOTE_CHARS
    start = max(0, found.start() - _QUOTE_CHARS // 3) if found and is_far else 0
    end = start + _QUOTE_CHARS
    return "…" * (start > 0) + shown.passage(id, start, end) + "…" * (end < len(text))


def masked_splits(tx: Tx, job: str, parts: Iterable[Split]) -> dict[Key, dict[str, int]]:
    """Count each group's documents by their masked `--by` values, the commonest first."""
    parts = sorted(parts, key=lambda part: (-part.documents, part.value))
    holders = {part.value: part.document_id for part in parts}
    has_columns = job_settings.load(tx, job, "mask").mask.fields
    shown = MaskedDocuments(tx, job, holders.values() if has_columns else ())
    hidden = {value: value and shown.hide(id, value) for value, id in holders.items()}
    splits = defaultdict[Key, Counter[str]](Counter)
    for part in parts:
        splits[part.key][hidden[part.value]] += part.documents
    return {key: dict(split.most_common()) for key, split in splits.items()}
