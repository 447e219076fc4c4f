"""The sheet of groups and values: writing it, reading it back, and what its edits mean."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pipeline.errors import UsageError
from pipeline.exports.layout import Column, ColumnStyle
from pipeline.exports.writers import open_table
from pipeline.groups.values import Changes, Name, State, Value
from pipeline.intake.files import read_sheet
from pipeline.options.sections import SheetOptions
from pipeline.review.respelling import plain, text_of
from pipeline.store.engine.dialect import storable
from pipeline.store.views.grouped import TYPE_CHARS, VALUE_CHARS

_COLUMNS = [
    Column("group", "text", ColumnStyle(36)),
    Column("value", "text", ColumnStyle(50)),
    Column("documents", "integer"),
    Column("type", "text", ColumnStyle(14)),
    Column("similar", "text", ColumnStyle(36)),
    Column("group_id", "integer"),
    Column("group_documents", "integer", ColumnStyle(17)),
    Column("group_values", "integer", ColumnStyle(14)),
]


class Entry(NamedTuple):
    """One row of a sheet."""

    text: str
    type: str | None
    group: str
    group_size: int | None
    """How many values its group had in the sheet as it was written."""


def decide(state: State, entries: Sequence[Entry]) -> Changes:
    changes, members = Changes(), state.members()
    rows = _values_of(state, entries, changes)
    labels = {value: entry.group for value, entry in rows.items()}
    relabelled = _relabelled(state, members, rows)

    # By name and then by type, since entities of two types may share a name.
    by_name = defaultdict[str, dict[str, int]](dict)
    for group, values in sorted(members.items()):
        if group not in relabelled:
            by_name[state.names[group].text.strip()].setdefault(values[0].type, group)
    # Of several groups that get one new name, the largest keeps its id.
    for group in sorted(relabelled, key=lambda group: (-len(members[group]), group)):
        label, type = relabelled[group], members[group][0].type
        if not by_name[label]:
            by_name[label][type] = group
            changes.names[group] = Name(label, "person")
        for value in members[group]:
            labels.setdefault(value, label)

    for value, label in labels.items():
        if not label:
            if value.group is not None:
                changes.place(value, None, "person")
            continue
        stays = value.group is not None and value.group not in relabelled
        if stays and label == state.names[value.group or 0].text.strip():
            continue
        if not (named := by_name[label]):
            named[value.type] = changes.create_group(label, "person")
        target = named.get(value.type, next(iter(named.values())))
        if target != value.group:
            changes.place(value, target, "person")
        elif value in rows:
            changes.place(value, target, "person", value.typicality)
    return changes


def _values_of(state: State, entries: Sequence[Entry], changes: Changes) -> dict[Value, Entry]:
    """A row that gives no type is about every type. A value that is unknown is an example."""
    known: dict[str, list[Value]] = defaultdict(list)
    for value in state.values.values():
        known[plain(value.text)].append(value)
    rows, spelt = {}, {entry.text for entry in entries}
    for entry in entries:
        alike = [v for v in known[plain(entry.text)] if entry.type in (None, v.type)]
        meant = [value for value in alike if value.text == entry.text] or [
            value for value in alike if value.text not in spelt
        ]
        if not meant and entry.group:
            meant = [Value(0, entry.text, entry.type or "")]
            changes.added += meant
        rows.update(dict.fromkeys(meant, entry))
    return rows


def _relabelled(
    state: State, members: dict[int, list[Value]], rows: dict[Value, Entry]
) -> dict[int, str]:
    """Find the new name of each group that the sheet lists whole, and no longer by its own name.

    Values that have joined it since the sheet was written follow the others.
    """
    found = {}
    for group, values in members.items():
        listed = [rows[value] for value in values if value in rows]
        labels = Counter(entry.group for entry in listed if entry.group)
        size = max((entry.group_size or 0 for entry in listed), default=0) or len(values)
        is_whole = len(listed) >= min(size, len(values))
        if labels and is_whole and state.names[group].text.strip() not in labels:
            found[group] = labels.most_common(1)[0][0]
    return found


def write(
    path: Path,
    format: str,
    state: State,
    documents: dict[int | None, int],
    similar: dict[int, list[int]] | None,
) -> None:
    """Write the sheet. The largest group comes first, and the values without a group last."""
    has = {"type": state.field.type is not None, "similar": similar is not None}
    columns = [column for column in _COLUMNS if has.get(column.name, True)]
    members = sorted(
        state.members().items(), key=lambda item: (-documents.get(item[0], 0), item[0])
    )
    loose = [value for value in state.values.values() if value.group is None and value.documents]
    with open_table(path, format, columns) as write_row:
        for group, values in (*members, (None, loose)):
            of_group = group and {
                "group": state.names[group].text,
                "similar": "; ".join(state.names[id].text for id in (similar or {}).get(group, ())),
                "group_id": group,
                "group_documents": documents.get(group, 0),
                "group_values": len(values),
            }
            for value in sorted(values, key=lambda value: -value.documents):
                cells = {"value": value.text, "documents": value.documents, "type": value.type}
                write_row([(cells | (of_group or {})).get(column.name) for column in columns])


def read(path: Path, options: SheetOptions) -> list[Entry]:
    entries: dict[tuple[str, str | None], Entry] = {}
    for row in read_sheet(path, "value", options):
        if not row.cells:
            raise UsageError(f"{row.where} cannot be read: {row.problem}.")
        cells = {
            "_".join(name.lower().split()): storable(text_of(cell))
            for name, cell in row.cells.items()
        }
        if "group" not in cells:
            raise UsageError(f"{path} needs one column named 'group': restore its header.")
        text, group = cells["value"][:VALUE_CHARS], cells["group"].strip()
        size = cells.get("group_values", "").strip().partition(".")[0]
        # A cell that was empty when the sheet was written says nothing.
        if not text or (not group and not size and "group_values" in cells):
            continue
        type = cells.get("type", "").strip()[:TYPE_CHARS] or None
        entry = Entry(text, type, group, int(size) if size.isdecimal() else None)
        if (earlier := entries.setdefault((text, type), entry)).group != group:
            raise UsageError(
                f"{row.where} puts {text!r} in {group!r}, and an earlier row puts it in "
                f"{earlier.group!r}: remove one of them."
            )
    return list(entries.values())
