"""The sheet of groups and values, on its way to a person and back."""

from pathlib import Path

from pipeline.errors import UsageError
from pipeline.exports.cells import Column, ColumnStyle
from pipeline.exports.writers import open_table
from pipeline.groups.decisions import Entry
from pipeline.measure.review.respelling import text_of
from pipeline.options import SheetOptions
from pipeline.sources.sheets import read_sheet
from pipeline.store.engine.dialect import storable
from pipeline.store.groups.values import State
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


def write(
    path: Path,
    format: str,
    state: State,
    documents: dict[int | None, int],
    similar: dict[int, list[int]] | None,
) -> None:
    """The largest group comes first, and the values without a group last."""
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
