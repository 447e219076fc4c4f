"""What a person meant by a sheet: which groups are renamed or merged, and which values move."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from pipeline.store.groups.values import Changes, Name, State, Value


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

    holders = _Holders()
    for group, values in sorted(members.items()):
        if group not in relabelled:
            holders.add(state.names[group].text.strip(), values[0].type, group)
    # Of several groups that get one new name, the largest keeps its id.
    for group in sorted(relabelled, key=lambda group: (-len(members[group]), group)):
        label, type = relabelled[group], members[group][0].type
        if holders.find(label, type) is None:
            holders.add(label, type, group)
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
        if (home := holders.find(label, value.type)) is None:
            holders.add(label, value.type, home := changes.found(label, "person"))
        if home != value.group:
            changes.place(value, home, "person")
        elif value in rows:
            changes.place(value, home, "person", value.typicality)
    return changes


class _Holders:
    """The group that bears a name. Entities of two types may share one."""

    def __init__(self) -> None:
        self._groups: dict[str, dict[str, int]] = defaultdict(dict)

    def add(self, name: str, type: str, group: int) -> None:
        self._groups[name].setdefault(type, group)

    def find(self, name: str, type: str) -> int | None:
        of_type = self._groups[name]
        return of_type.get(type, next(iter(of_type.values()), None))


def _values_of(state: State, entries: Sequence[Entry], changes: Changes) -> dict[Value, Entry]:
    """A row that gives no type is about every type. A value that is unknown is an example."""
    known: dict[str, list[Value]] = defaultdict(list)
    for value in state.values.values():
        known[_plain(value.text)].append(value)
    rows, spelt = {}, {entry.text for entry in entries}
    for entry in entries:
        alike = [v for v in known[_plain(entry.text)] if entry.type in (None, v.type)]
        meant = [value for value in alike if value.text == entry.text] or [
            value for value in alike if value.text not in spelt
        ]
        if not meant and entry.group:
            meant = [Value(0, entry.text, entry.type or "")]
            changes.added += meant
        rows.update(dict.fromkeys(meant, entry))
    return rows


def _plain(text: str) -> str:
    """Without what an editor may change unasked: kinds of space, and how an accent is encoded."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def _relabelled(
    state: State, members: dict[int, list[Value]], rows: dict[Value, Entry]
) -> dict[int, str]:
    """Each group that the sheet lists whole and no longer by its name, with its commonest label.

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
