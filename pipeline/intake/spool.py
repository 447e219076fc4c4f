"""One command's whole input, on temporary disk."""

import logging
import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from operator import attrgetter
from tempfile import TemporaryFile
from typing import Self

from pipeline.errors import UsageError
from pipeline.intake.rows import PASSED_OVER, Origin, Row
from pipeline.store.cells import named, quoted
from pipeline.store.engine.dialect import PAGE_BYTES
from pipeline.store.views.row_columns import Kinds, declared_kind, kind_of, widened

log = logging.getLogger("pipeline")

PAGE_ROWS = 5_000
MAX_REPORTED = 100
# Rows are stored in blocks much smaller than a page, so that a page's true size is known.
_BLOCK_ROWS = 250
_BLOCK_CHARS = 500_000

_INDEX = """
    PRAGMA journal_mode = OFF;
    PRAGMA cache_size = -2000;
    CREATE TABLE ids (id TEXT PRIMARY KEY, text_hash TEXT, ordinal INT) WITHOUT ROWID;
    BEGIN;
"""


class Spool:
    """An input's rows on disk, to be checked and counted before any is enqueued, then read again.

    It also reports the bad rows, since some show only against the rest of the input.
    """

    def __init__(self) -> None:
        self.documents = 0
        self.bad_rows = 0
        self.empty_rows = 0
        self.repeats = 0
        """Rows that repeat an earlier row's id and text."""
        self.kinds: Kinds = {}
        """Of the documents' context, columns and date."""
        self.declared: Kinds = {}
        """Of all the rows' own columns, where the input declares their types."""
        self.row_names: dict[str, None] = {}
        """The names of the rows' values, beside their ids and texts."""
        self._columns: dict[str, None] = {}
        self._blocks: list[tuple[int, int]] = []  # Offset and size in the file.
        self._end = 0
        self._recent: tuple[int, list[Row]] = -1, []  # Ids tend to clash in runs.
        self._file = TemporaryFile()  # noqa: SIM115
        # An empty name is a database on disk that disappears with the process.
        self._index = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        self._index.executescript(_INDEX)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._index.close()
        self._file.close()

    @property
    def columns(self) -> list[str]:
        """The rows' own columns, in the order of their first appearance."""
        return list(self._columns)

    def add(self, rows: Iterable[Row]) -> None:
        for block in _blocks_of(rows):
            try:
                self._add_block(block)
            except (OSError, sqlite3.OperationalError) as error:
                raise UsageError(
                    f"The input cannot be copied to temporary disk ({error}): "
                    "free some space, or point TMPDIR elsewhere."
                ) from None

    def document_pages(self) -> Iterator[list[Row]]:
        """The good rows, each id once."""
        return self._pages(only_documents=True)

    def row_pages(self) -> Iterator[list[Row]]:
        """Every row in input order, bad and repeated ones too."""
        return self._pages(only_documents=False)

    def _add_block(self, block: list[Row]) -> None:
        first = len(self._blocks) * _BLOCK_ROWS
        entries = [
            (row.id, row.text_hash, ordinal)
            for ordinal, row in enumerate(block, first)
            if row.problem is None
        ]
        new = self._index.executemany(
            "INSERT OR IGNORE INTO ids VALUES (?, ?, ?)", entries
        ).rowcount
        self.documents += new
        left_out = set() if new == len(block) else self._find_left_out(block, first)
        for origin, (*rows,) in groupby(block, attrgetter("origin")):
            self._note_kinds(origin, rows)
            names = dict.fromkeys(chain.from_iterable([row.cells for row in rows]))
            self._columns |= names
            self.row_names |= {
                name: None for name in names if name not in (origin.id_column, *origin.text_columns)
            }
        # Plain tuples pickle several times faster than named ones.
        data = pickle.dumps((list(map(tuple, block)), left_out), pickle.HIGHEST_PROTOCOL)
        self._file.seek(self._end)
        self._file.write(data)
        self._blocks.append((self._end, len(data)))
        self._end += len(data)

    def _note_kinds(self, origin: Origin, rows: list[Row]) -> None:
        types = {name: declared_kind(type) for name, type in origin.types}
        self.declared |= types
        values = dict.fromkeys(pair for row in rows if row.columns for pair in row.columns.items())
        declared = {name: types[own] for name in dict(values.keys()) for own in named(name, types)}
        seen = ((name, kind_of(value, declared.get(name))) for name, value in values)
        self.kinds = widened(self.kinds, seen)

    def _find_left_out(self, block: list[Row], first: int) -> set[int]:
        """Counts and reports the rows that are not new documents, and returns their positions."""
        ids = [row.id for row in block]
        query = f"SELECT id, text_hash, ordinal FROM ids WHERE id IN ({','.join('?' * len(ids))})"
        known = {id: (digest, ordinal) for id, digest, ordinal in self._index.execute(query, ids)}
        left_out = set()
        for position, row in enumerate(block):
            if row.problem is None:
                digest, ordinal = known[row.id]
                if ordinal == first + position:
                    continue
                if digest == row.text_hash:
                    self._count_repeat(row)
                else:
                    row = block[position] = _conflict(row, self._row_at(ordinal, block))
            if row.problem == PASSED_OVER:
                self.empty_rows += 1
            elif row.problem is not None:
                self._report(row)
            left_out.add(position)
        return left_out

    def _row_at(self, ordinal: int, current: list[Row]) -> Row:
        number, position = divmod(ordinal, _BLOCK_ROWS)
        if number == len(self._blocks):
            return current[position]
        if self._recent[0] != number:
            self._recent = number, self._read(*self._blocks[number])[0]
        return self._recent[1][position]

    def _count_repeat(self, row: Row) -> None:
        self.repeats += 1
        if self.repeats == 1 and (id := row.origin.likely_id):
            note = "%s repeats a text, and is merged with it; to keep such rows apart, add %s."
            log.warning(note, row.where, f"--id-field {quoted(id)}")

    def _report(self, row: Row) -> None:
        self.bad_rows += 1
        if self.bad_rows <= MAX_REPORTED:
            its_id = f" (id {row.id})" if row.id else ""
            log.warning("%s is skipped: %s%s.", row.where, row.problem, its_id)
        elif self.bad_rows == MAX_REPORTED + 1:
            log.warning("Further bad rows are only counted.")

    def _read(self, offset: int, size: int) -> tuple[list[Row], set[int]]:
        self._file.seek(offset)
        rows, left_out = pickle.loads(self._file.read(size))
        return list(map(Row._make, rows)), left_out

    def _pages(self, *, only_documents: bool) -> Iterator[list[Row]]:
        page: list[Row] = []
        page_bytes = 0
        for offset, size in self._blocks:
            if page and (len(page) + _BLOCK_ROWS > PAGE_ROWS or page_bytes + size > PAGE_BYTES):
                yield page
                page, page_bytes = [], 0
            rows, left_out = self._read(offset, size)
            if only_documents and left_out:
                rows = [row for position, row in enumerate(rows) if position not in left_out]
            page += rows
            page_bytes += size
        if page:
            yield page


def _blocks_of(rows: Iterable[Row]) -> Iterator[list[Row]]:
    block: list[Row] = []
    chars = 0
    for row in rows:
        block.append(row)
        chars += len(row.text)
        if len(block) == _BLOCK_ROWS or chars >= _BLOCK_CHARS:
            yield block
            block, chars = [], 0
    if block:
        yield block


def _conflict(row: Row, earlier: Row) -> Row:
    what = "context" if row.text == earlier.text else "text"
    remedy = (
        "give each text its own id, or choose another column with --id-field"
        if earlier.origin.name == row.origin.name
        else "keep the files' ids apart with --id-prefix '{file}-'"
    )
    return row._replace(
        problem=f"the id {row.id!r} has another {what} at {earlier.where}; {remedy}"
    )
