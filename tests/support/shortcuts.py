"""Work that a program does once, and that thousands of tests would each do again."""

import sqlite3
from contextlib import closing
from functools import cache

from sqlalchemy.util import LRUCache

from pipeline.store.migrate import upgrade


class SharedStatements:
    """Compiled SQL for all engines of one dialect. SQLAlchemy keeps it for each engine."""

    def __init__(self):
        self._compiled = LRUCache(3000)

    def get(self, key):
        return self._compiled.get(self._shared(key))

    def __setitem__(self, key, compiled):
        self._compiled[self._shared(key)] = compiled

    def serve(self, connection):
        connection.execution_options(compiled_cache=self)

    @staticmethod
    def _shared(key):
        dialect, *statement = key
        return type(dialect), dialect.paramstyle, *statement


def upgrade_by_copying(template, tx, name, schema):
    """Give an empty SQLite file the tables that the migrations made in `template`."""
    if not tx.is_sqlite or tx.sql("SELECT count(*) FROM sqlite_master").scalar():
        return upgrade(tx, name, schema)
    for statement in _dump(template):
        tx.sql(statement)
    return None


@cache
def _dump(path):
    with closing(sqlite3.connect(path)) as connection:
        _begin, *statements, _commit = connection.iterdump()
    return statements
