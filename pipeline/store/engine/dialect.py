"""Where SQLite and PostgreSQL differ for the queue: bulk writes, long lists and new ids."""

import json
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain
from typing import Any, TypeAlias

import sqlalchemy as sa
from pydantic_core import PydanticSerializationError, to_json
from sqlalchemy.dialects.postgresql import ARRAY

from pipeline.contract.schema.walk import Json

DbRow: TypeAlias = sa.Row[*tuple[Any, ...]]
Select: TypeAlias = sa.Select[*tuple[Any, ...]]
LaterRows: TypeAlias = Callable[[], Sequence[Sequence[Any]]]

HOLD_BACK = "hold_back"
"""An execution option: None, or a function that is given the statement's rows once they come."""
_BUNDLE_ROWS = (500, 25, 1)

PAGE_BYTES = 8_000_000


class ViewInUse(Exception):
    """A view, named by the message, cannot be replaced while another program reads it."""


@dataclass(frozen=True, slots=True)
class Tx:
    """One transaction."""

    connection: sa.Connection
    now: datetime
    """By the database's clock."""
    _reserved_ids: dict[sa.Table, LaterRows] = field(default_factory=dict)

    @property
    def is_sqlite(self) -> bool:
        return self.connection.dialect.name == "sqlite"

    def run(self, statement: sa.Executable, **values: Any) -> sa.CursorResult[*tuple[Any, ...]]:
        return self.connection.execute(statement, values)

    def run_for_each(self, statement: sa.Executable, values: Sequence[dict[str, Any]]) -> None:
        if values:
            self.connection.execute(statement, values)

    def sql(self, statement: str, *values: Any) -> sa.CursorResult[*tuple[Any, ...]]:
        return self.connection.exec_driver_sql(statement, values)

    def send(self, statement: sa.Executable, **values: Any) -> None:
        """Like `run`, with no answer and so no round trip. An error shows at a later statement."""
        self.connection.execute(statement, values, execution_options={HOLD_BACK: None})

    def ask(self, statement: sa.Executable, **values: Any) -> LaterRows:
        """Like `send`, for rows that are wanted later, even after the commit.

        On PostgreSQL they are plain tuples, which SQLAlchemy has not converted.
        """
        if self.is_sqlite:
            rows = self.run(statement, **values).all()
            return lambda: rows
        arrived: list[Sequence[Sequence[Any]]] = []
        self.connection.execute(statement, values, execution_options={HOLD_BACK: arrived.append})

        def answer() -> Sequence[Sequence[Any]]:
            if not arrived:
                self.sql("SELECT 1")
            return arrived[0]

        return answer

    def among(self, column: sa.ColumnElement[Any], values: Collection[Any]) -> Any:
        """Build `column IN values` with one parameter, however many values there are."""
        if self.is_sqlite:
            listed = sa.func.json_each(sa.literal(encode(list(values))))
            return column.in_(sa.select(sa.column("value")).select_from(listed))
        array: Any = sa.literal(list(values), ARRAY(column.type))
        if isinstance(column.type, sa.Text):
            # A text comes after the job in its index. Were the list's length known, reading the
            # whole job would seem cheaper than looking up each, unless the statistics are fresh.
            array = sa.cast(sa.select(array).scalar_subquery(), array.type)
        # `sa.any_` would tie the list into a cycle, and keep every page until a rare collection.
        return column == sa.func.ANY(array)

    def reserve_ids(self, table: sa.Table, most: int) -> None:
        """Spare the next `new_ids` its round trip."""
        if most and not self.is_sqlite:
            query = (
                f"SELECT array(SELECT nextval('{table.name}_id_seq') FROM generate_series(1, :n))"
            )
            self._reserved_ids[table] = self.ask(sa.text(query), n=most)

    def new_ids(self, table: sa.Table, count: int) -> Sequence[int]:
        """Ascending ids for rows that this transaction inserts before it asks again."""
        if not count:
            return ()
        if self.is_sqlite:
            last = self.sql("SELECT seq FROM sqlite_sequence WHERE name = ?", table.name).scalar()
            return range((last or 0) + 1, (last or 0) + 1 + count)
        if table not in self._reserved_ids:
            self.reserve_ids(table, count)
        [[ids]] = self._reserved_ids.pop(table)()
        return sorted(ids)[:count]

    def insert(
        self,
        table: sa.Table,
        columns: str,
        rows: Sequence[tuple[Any, ...]],
        *,
        on_conflict: Sequence[str] | None = None,
        **constants: Any,
    ) -> None:
        """Insert many rows, their JSON already encoded, with `constants` the same in each.

        This bypasses SQLAlchemy's work on every value, which costs more than the database's.
        `on_conflict` names the columns to overwrite where the primary key exists, if any.
        """
        if not rows:
            return
        names = columns.split()
        quoted = ", ".join(f'"{name}"' for name in (*names, *constants))
        into, tail = f"INTO {table.name} ({quoted})", _upsert(table, on_conflict)
        if self.is_sqlite:
            self._insert_in_bundles(into, tail, rows, [*map(_for_sqlite, constants.values())])
            return
        types = [
            table.c[name].type.compile(self.connection.dialect) for name in (*names, *constants)
        ]
        # The rows go as one JSON value, which costs this process far less than an array a column.
        sources = [f"(row ->> {at})" for at in range(len(names))]
        sources += [f"${number}" for number in range(2, 2 + len(constants))]
        selected = ", ".join(map("{}::{}".format, sources, types))
        self.connection.exec_driver_sql(
            f"INSERT {into} SELECT {selected} FROM jsonb_array_elements($1::jsonb) AS row {tail}",
            (to_json(rows, inf_nan_mode="strings").decode(), *constants.values()),
            {HOLD_BACK: None},
        )

    def _insert_in_bundles(
        self, into: str, tail: str, rows: Sequence[tuple[Any, ...]], constants: list[Any]
    ) -> None:
        """Insert into SQLite with only a few sizes of statement, so that it compiles each once.

        A statement on a table with a generated column first copies each page that it changes, so
        large ones cost less for a row.
        """
        marks = ", ".join("?" * (len(rows[0]) + len(constants)))
        for size in _BUNDLE_ROWS:
            if not (bundled := len(rows) - len(rows) % size):
                continue
            part, rows = rows[:bundled], rows[bundled:]
            # OR FAIL spares a journal for the statement: any error undoes the whole transaction.
            statement = f"INSERT OR FAIL {into} VALUES {', '.join([f'({marks})'] * size)} {tail}"
            bundles = [
                tuple(chain(*[(*row, *constants) for row in part[start : start + size]]))
                for start in range(0, len(part), size)
            ]
            self.connection.exec_driver_sql(statement, bundles)


def encode(value: Json) -> str:
    try:
        return to_json(value).decode()
    except PydanticSerializationError:
        return json.dumps(value)  # Half a surrogate pair can only be written as an escape.


def storable(text: str) -> str:
    """Escape, as JSON would, the characters that a database refuses."""
    return text.encode("utf-8", "backslashreplace").decode().replace("\x00", "\\u0000")


def _upsert(table: sa.Table, overwritten: Sequence[str] | None) -> str:
    if overwritten is None:
        return ""
    key = ", ".join(f'"{column.name}"' for column in table.primary_key)
    changes = ", ".join(f'"{name}" = excluded."{name}"' for name in overwritten)
    return f"ON CONFLICT ({key}) DO " + (f"UPDATE SET {changes}" if changes else "NOTHING")


def _for_sqlite(value: Any) -> Any:
    return f"{value:%Y-%m-%d %H:%M:%S.%f}" if isinstance(value, datetime) else value


def within_bytes(rows: Iterable[DbRow], room: int = PAGE_BYTES) -> list[DbRow]:
    """Take the first rows, up to the one that fills `room`. Each ends in its size in bytes."""
    page = []
    for row in rows:
        if room > 0:
            page.append(row)
            room -= row[-1]
    return page


PAGE_IDS = 10_000
"""How many ids are read at once, where no text comes with them."""
