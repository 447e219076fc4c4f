"""A field's distinct values and its groups: reading them, and changing them all at once."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal, NamedTuple, TypeAlias

import sqlalchemy as sa

from pipeline.groups import groupings
from pipeline.groups.groupings import of_field
from pipeline.store import job_settings, jobs
from pipeline.store.engine.dialect import Tx
from pipeline.store.masked import replaced
from pipeline.store.tables import group_values, groups
from pipeline.store.views.grouped import GroupedField

PlacedBy: TypeAlias = Literal["rule", "encoder", "model", "person"]
NamedBy: TypeAlias = Literal["value", "model", "person"]
Key: TypeAlias = tuple[str, str]
"""A value's text and its type."""

_CHANGING = ("group_id", "placed_by", "typicality")
_COLUMNS = f"id value type {' '.join(_CHANGING)}"


@dataclass(slots=True, eq=False)
class Value:
    id: int
    text: str
    type: str
    group: int | None = None
    placed_by: PlacedBy | None = None
    """With no group, who has found that it belongs to none."""
    typicality: float = 0.0
    documents: int = 0
    sample: str | None = None
    """The id of a document that has it."""

    @property
    def is_waiting(self) -> bool:
        return self.group is None and self.placed_by != "person" and self.documents > 0


class Name(NamedTuple):
    text: str
    by: NamedBy


@dataclass
class Changes:
    """What to write in one transaction. Until then, a new group has a negative id."""

    names: dict[int, Name] = field(default_factory=dict)
    placed: dict[Value, tuple[int | None, PlacedBy, float]] = field(default_factory=dict)
    added: list[Value] = field(default_factory=list)

    def create_group(self, name: str, by: NamedBy = "value") -> int:
        id = -1 - len(self.names)
        self.names[id] = Name(name, by)
        return id

    def place(self, value: Value, group: int | None, by: PlacedBy, typicality: float = 0) -> None:
        self.placed[value] = (group, by, typicality)

    def group_of(self, value: Value) -> int | None:
        return self.placed[value][0] if value in self.placed else value.group


@dataclass
class State:
    """All of one field but its vectors, as the holder of its lease has read it."""

    field: GroupedField
    run_id: int
    seen: int
    """The records up to this `seq` have had their values placed."""
    seq: int
    """The job's, when the documents were counted."""
    values: dict[Key, Value]
    """Those that are not stored yet have the id 0."""
    names: dict[int, Name]

    def members(self) -> dict[int, list[Value]]:
        """Return each group's values, the most typical first."""
        found = defaultdict(list)
        for value in sorted(self.values.values(), key=lambda v: (-v.typicality, -v.documents)):
            if value.group is not None:
                found[value.group].append(value)
        return dict(found)

    def waiting(self) -> list[Value]:
        """The most mentioned first, and then the newest."""
        found = (value for value in self.values.values() if value.is_waiting)
        return sorted(found, key=lambda value: (-value.documents, -value.id))

    def take(self, changes: Changes, new_ids: dict[int, int]) -> None:
        """Follow what `write` has stored."""
        self.values.update(((value.text, value.type), value) for value in changes.added)
        self.names.update((new_ids.get(id, id), name) for id, name in changes.names.items())
        for value, (group, by, typicality) in changes.placed.items():
            value.group = group and new_ids.get(group, group)
            value.placed_by, value.typicality = by, typicality
        used = {value.group for value in self.values.values()}
        self.names = {id: name for id, name in self.names.items() if id in used}


def read(tx: Tx, of: GroupedField, run_id: int) -> tuple[State, Changes]:
    """Read a field's state, counting the current records. The changes add its new values."""
    seq, grouping = jobs.require(tx, of.job).seq, groupings.find(tx, of.job, of.path.name)
    if grouping is None:
        raise groupings.Revoked
    columns = group_values.c[tuple(_COLUMNS.split())]
    stored = tx.run(sa.select(*columns).where(of_field(group_values, of)).order_by("id"))
    values = {(row.value, row.type): Value(*row) for row in stored}
    rows = of.rows(tx)
    usage = sa.func.count(rows.c.document_id.distinct()), sa.func.min(rows.c.document_id)
    counted = sa.select(*rows.c["key", "type"], *usage).group_by(*rows.c["key", "type"])
    if job_settings.load(tx, of.job, "mask").mask.fields:  # These cannot be masked, and soon go.
        counted = counted.where(rows.c.document_id.not_in(replaced(of.job)))
    counts = tx.run(counted)
    for text, type, count, sample in sorted(map(tuple, counts)):
        value = values.setdefault((text, type), Value(0, text, type))
        value.documents, value.sample = count, sample
    named = tx.run(sa.select(*groups.c["id", "name", "named_by"]).where(of_field(groups, of)))
    names = {id: Name(name, by) for id, name, by in named}
    changes = Changes(added=[value for value in values.values() if not value.id])
    return State(of, run_id, grouping.seq, seq, values, names), changes


def write(tx: Tx, state: State, changes: Changes) -> dict[int, int]:
    """Store the changes. Returns the ids of the new groups, and gives the added values theirs."""
    of, is_by_person = state.field, "person" in (by for _, by, _ in changes.placed.values())
    groupings.hold(tx, of, state.run_id)
    if is_by_person:  # What a person has taught may be a home for values that wait.
        groupings.mark_seen(tx, of, state.run_id, groupings.NOTHING_SEEN)
    own = {"job": of.job, "field": of.path.name}

    created = [id for id in changes.names if id < 0]
    new_ids = dict(zip(created, tx.new_ids(groups, len(created)), strict=True))
    names = [(new_ids.get(id, id), *name) for id, name in changes.names.items()]
    tx.insert(groups, "id name named_by", names, on_conflict=("name", "named_by"), **own)

    for value, id in zip(changes.added, tx.new_ids(group_values, len(changes.added)), strict=True):
        value.id = id
    staying = {v: (v.group, v.placed_by, v.typicality) for v in changes.added}
    rows = [
        (v.id, v.text, v.type, id and new_ids.get(id, id), by, typicality)
        for v, (id, by, typicality) in (staying | changes.placed).items()
    ]
    tx.insert(group_values, _COLUMNS, rows, on_conflict=_CHANGING, **own)
    if is_by_person:
        groupings.drop_empty_groups(tx, of.job)
    return new_ids


def in_use(tx: Tx, field: GroupedField, value_ids: Collection[int]) -> set[int]:
    """Find those of the values that a current record has."""
    rows = field.rows(tx)
    is_wanted = tx.among(sa.cast(rows.c.value_id, sa.BigInteger), value_ids)
    return set(tx.run(sa.select(rows.c.value_id).where(is_wanted).distinct()).scalars())


def together(tx: Tx, field: GroupedField, after: int) -> Iterator[set[Key]]:
    """The names of each record beyond that `seq`."""
    rows = field.rows(tx)
    query = sa.select(rows.c.seq, rows.c.key, rows.c.type).where(rows.c.seq > after)
    found = tx.run(query.order_by(rows.c.seq).execution_options(yield_per=5000))
    for _, of_record in groupby(found, lambda row: row[0]):
        yield {(text, type) for _, text, type in of_record}


def aliases(tx: Tx, field: GroupedField) -> set[tuple[Key, str]]:
    """Read each name with each of the `aliases` that any current record lists beside it."""
    schema = jobs.current_schema(tx, field.job)
    if not (path := field.path.sibling(schema, "aliases")) or path.kind != "json":
        return set()
    rows = field.rows(tx, aliases=path)
    listed = sa.cast(rows.c.aliases, sa.Text)
    query = sa.select(rows.c.key, rows.c.type, listed).where(listed.like("[_%]")).distinct()
    return {
        ((text, type), alias)
        for text, type, written in tx.run(query)
        for alias in json.loads(written)
        if isinstance(alias, str)
    }


def documents_by_group(tx: Tx, field: GroupedField) -> dict[int | None, int]:
    rows = field.rows(tx)
    query = sa.select(rows.c.group_id, sa.func.count(rows.c.document_id.distinct()))
    return {row[0]: row[1] for row in tx.run(query.group_by(rows.c.group_id))}
