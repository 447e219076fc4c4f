"""A live table, which is edited, deleted from and committed to late."""

from itertools import count

from tests.support.helpers import sql

QUERY = "SELECT * FROM tickets"
_FAR = 10**9
"""Far beyond any look-back."""


def cells(chance):
    """A row's column and its date."""
    return {"shop": chance.choice("abc"), "day": f"2026-03-{chance.randint(10, 28)}"}


class Tickets:
    def __init__(self, db, chance, new_text):
        self.db, self._chance, self._new_text = db, chance, new_text
        self.rows, self._gone = {}, {}
        self._numbers = count()
        sql(db, "CREATE TABLE tickets (id text, text text, shop text, day date, updated bigint)")
        for _ in range(10):
            self.add()

    def change(self):
        """Make one change of each kind, in any order and to any row."""
        kinds = [self.add, self.rewrite, self.spoil, self.blank, self.move, self.delete]
        for kind in self._chance.sample([*kinds, self.restore], len(kinds) + 1):
            kind()

    def add(self):
        self._write(f"t{next(self._numbers)}", text=self._new_text("text"), **cells(self._chance))

    def rewrite(self):
        self._write(self._any(), text=self._new_text("text"))

    def spoil(self):
        self._write(self._any(), text=self._new_text("garbled"), **cells(self._chance))

    def blank(self):
        self._write(self._any(), text=self._chance.choice([None, ""]))

    def move(self):
        self._write(self._any(), **cells(self._chance))

    def delete(self):
        id = self._any()
        self._gone[id] = self.rows.pop(id)
        sql(self.db, f"DELETE FROM tickets WHERE id = '{id}'")

    def restore(self):
        if self._gone:
            id = self._chance.choice(sorted(self._gone))
            self._write(id, **self._gone.pop(id))

    @property
    def texts(self):
        """By id, for every row that there has been. None if it is blank or gone."""
        return dict.fromkeys(self._gone) | {id: r["text"] or None for id, r in self.rows.items()}

    def check(self, db):
        """After a reading, the view has the table's own columns and dates."""
        for id, shop, day in sql(db, _SHOWN):
            assert (shop, str(day)) == (self.rows[id]["shop"], self.rows[id]["day"]), id

    def _any(self):
        return self._chance.choice(sorted(self.rows))

    def _write(self, id, **changes):
        """A late commit bears a stamp that readings have long passed, and a wrong clock any."""
        row = self.rows[id] = self.rows.get(id, {}) | changes
        stamp = next(self._numbers) + self._chance.choices([_FAR, 0, 2 * _FAR], [5, 4, 1])[0]
        text = "NULL" if row["text"] is None else f"'{row['text']}'"
        values = f"'{id}', {text}, '{row['shop']}', '{row['day']}', {stamp}"
        sql(self.db, f"DELETE FROM tickets WHERE id = '{id}'")
        sql(self.db, f"INSERT INTO tickets VALUES ({values})")


_SHOWN = "SELECT document_id, shop, document_date FROM extracted_echo WHERE document_id LIKE 't%'"
