"""A field's distinct values and its groups: reading them, and changing them all at once."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

import sqlalchemy as sa

from pipeline.store import jobs
from pipeline.store.engine.dialect import Tx
from pipeline.store.groups import counting, groupings
from pipeline.store.groups.groupings import of_field
from pipeline.store.tables import group_values, groups
from pipeline.store.views.grouped import GroupedField

PlacedBy: TypeAlias = Literal["rule", "encoder", "model", "person"]
NamedBy: TypeAlias = Literal["value", "model", "person"]
Key: TypeAlias = tuple[str, str]
"""A value's text and its type."""

_CHANGING = ("group_id", "placed_by", "typicality", "documents", "sample")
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
    recounted: list[Value] = field(default_factory=list)
    mark: counting.Mark | None = None

    def found(self, name: str, by: NamedBy = "value") -> int:
        id = -1 - len(self.names)
        self.names[id] = Name(name, by)
        return id

    def place(self, value: Value, group: int | None, by: PlacedBy, typicality: float = 0) -> None:
        self.placed[value] = (group, by, typicality)

    def group_of(self, value: Value) -> int | None:
        return self.placed[value][0] if value in self.placed else value.group


@dataclass
class State:
    """All of one field but its vectors, as it was at `revision`."""

    field: GroupedField
    revision: int
    seen: int
    """The records up to this `seq` have had their values placed."""
    seq: int
    """The job's, when the documents were counted."""
    values: dict[Key, Value]
    """Those that are not stored yet have the id 0."""
    names: dict[int, Name]

    def members(self) -> dict[int, list[Value]]:
        """Each group's values, the most typical first."""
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
        self.revision += 1
        self.values.update(((value.text, value.type), value) for value in changes.added)
        self.names.update((new_ids.get(id, id), name) for id, name in changes.names.items())
        for value, (group, by, typicality) in changes.placed.items():
            value.group = group and new_ids.get(group, group)
            value.placed_by, value.typicality = by, typicality
        used = {value.group for value in self.values.values()}
        self.names = {id: name for id, name in self.names.items() if id in used}


def read(tx: Tx, of: GroupedField) -> tuple[State, Changes]:
    """The state, and what of it is not stored yet. That must be written first."""
    seq, grouping = jobs.require(tx, of.job).seq, groupings.find(tx, of.job, of.path.name)
    assert grouping
    columns = group_values.c[tuple(_COLUMNS.split())]
    stored = tx.run(sa.select(*columns).where(of_field(group_values, of)).order_by("id"))
    values = {(row.value, row.type): Value(*row) for row in stored}
    changes = _count(tx, of, values, seq)
    named = tx.run(sa.select(*groups.c["id", "name", "named_by"]).where(of_field(groups, of)))
    names = {id: Name(name, by) for id, name, by in named}
    return State(of, grouping.revision, grouping.seq, seq, values, names), changes


def _count(tx: Tx, of: GroupedField, values: dict[Key, Value], seq: int) -> Changes:
    """Add the records up to `seq` to the values."""
    before = {value: (value.documents, value.sample) for value in values.values()}
    mark = counting.stored_mark(tx, of)
    # A value's sample may have been forgotten, and the mask cannot do without one.
    if not mark or any(value.documents and value.sample is None for value in before):
        mark = None
        for value in before:
            value.documents, value.sample = 0, None
    for text, type, documents, sample in sorted(map(tuple, counting.beyond(tx, of, mark))):
        value = values.setdefault((text, type), Value(0, text, type))
        value.documents += documents
        value.sample = sample
    return Changes(
        added=[value for value in values.values() if not value.id],
        recounted=[
            value for value, was in before.items() if was != (value.documents, value.sample)
        ],
        mark=None if mark and mark.seq == seq else counting.mark_at(tx, of, seq),
    )


def write(tx: Tx, state: State, changes: Changes) -> dict[int, int]:
    """Returns the ids of the new groups, and gives the added values theirs."""
    of, is_by_person = state.field, "person" in (by for _, by, _ in changes.placed.values())
    # What a person has taught may be a home for values that wait.
    groupings.advance(tx, of, state.revision, groupings.NOTHING_SEEN if is_by_person else None)
    own = {"job": of.job, "field": of.path.name}

    founded = [id for id in changes.names if id < 0]
    new_ids = dict(zip(founded, tx.new_ids(groups, len(founded)), strict=True))
    names = [(new_ids.get(id, id), *name) for id, name in changes.names.items()]
    tx.insert(groups, "id name named_by", names, on_conflict=("name", "named_by"), **own)

    for value, id in zip(changes.added, tx.new_ids(group_values, len(changes.added)), strict=True):
        value.id = id
    staying = {v: (v.group, v.placed_by, v.typicality) for v in changes.added + changes.recounted}
    rows = [
        (v.id, v.text, v.type, id and new_ids.get(id, id), by, typicality, v.documents, v.sample)
        for v, (id, by, typicality) in (staying | changes.placed).items()
    ]
    tx.insert(group_values, _COLUMNS, rows, on_conflict=_CHANGING, **own)
    if changes.mark:
        counting.save_mark(tx, of, changes.mark)
    if is_by_person:
        groupings.drop_empty_groups(tx, of.job)
    return new_ids
