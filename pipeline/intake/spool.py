"""One command's whole input, on temporary disk."""

import logging
import pickle
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain, groupby
from operator import attrgetter
from tempfile import TemporaryFile
from typing import Self

from pipeline.errors import UsageError
from pipeline.intake.documents import trimmed
from pipeline.intake.rows import PASSED_OVER, Origin, Row, take
from pipeline.store.cells import named
from pipeline.store.engine.dialect import PAGE_BYTES, encode
from pipeline.store.views.row_columns import Kinds, declared_kind, kind_of, widened

log = logging.getLogger("pipeline")

PAGE_ROWS = 5_000
MAX_REPORTED = 100
KEEP_APART = (
    "keep the files' ids apart with --id-prefix '{file}-', or '{path}-' if their names are equal"
)
_OWN_IDS = "give each text its own id, or choose another column with --id-field"
# Rows are stored in blocks much smaller than a page, so that a page's true size is known.
_BLOCK_ROWS = 250
_BLOCK_CHARS = 500_000

_TABLES = """
    PRAGMA journal_mode = OFF;
    PRAGMA cache_size = -2000;
    CREATE TABLE ids (id TEXT PRIMARY KEY, ordinal INT) WITHOUT ROWID;
    CREATE TABLE other_ids (id TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE equal_rows (key TEXT, id TEXT, count INT, PRIMARY KEY (key, id)) WITHOUT ROWID;
    CREATE TABLE amended (key TEXT PRIMARY KEY, id TEXT, text TEXT, text_hash TEXT);
    BEGIN;
"""
_LISTED = "(SELECT value FROM json_each(?))"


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
        self.files: set[str] = set()
        self.damaged: set[str] = set()
        """The inputs with a row so broken that its id is unknown."""
        self._shared_ids: Counter[tuple[str, str]] = Counter()
        self._clashing_ids: Counter[tuple[str, str]] = Counter()
        self._is_amended = False
        self._columns: dict[str, None] = {}
        self._blocks: list[tuple[int, int]] = []  # Offset and size in the file.
        self._end = 0
        self._recent: tuple[int, list[Row]] = -1, []  # Ids tend to clash in runs.
        self._file = TemporaryFile()  # noqa: SIM115
        # An empty name is a database on disk that disappears with the process.
        self.scratch = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        """A database for what is too large for memory."""
        self.scratch.executescript(_TABLES)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.scratch.close()
        self._file.close()

    @property
    def columns(self) -> list[str]:
        """The rows' own columns, in the order of their first appearance."""
        return list(self._columns)

    def add(self, rows: Iterable[Row]) -> None:
        rows = iter(rows)
        while block := take(rows, _BLOCK_ROWS, _BLOCK_CHARS, lambda row: len(row.text)):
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

    def bad_pages(self) -> Iterator[list[Row]]:
        """The rows that were left out, and that have an id which no good row has."""
        query = f"SELECT id FROM ids WHERE id IN {_LISTED}"
        for page in self.row_pages() if self.bad_rows or self.empty_rows else ():
            bad = {row.id: row for row in page if row.problem and row.id}
            for (id,) in self.scratch.execute(query, [encode(list(bad))]):
                del bad[id]
            if bad:
                yield list(bad.values())

    @property
    def clash(self) -> tuple[str, str] | None:
        """Two files in which most of the ids that they share have different texts."""
        counts = self._clashing_ids.items()
        return next((pair for pair, n in counts if n > self._shared_ids[pair] / 2), None)

    def amend(self, rows: Mapping[str, Row]) -> None:
        """From now on, give the documents that have these ids the id and text of these rows."""
        entries = [(key, row.id, row.text, row.text_hash) for key, row in rows.items()]
        self.scratch.executemany("INSERT INTO amended VALUES (?, ?, ?, ?)", entries)
        self.note_present(row.id for row in rows.values())
        self._is_amended |= bool(rows)

    def note_present(self, ids: Iterable[str]) -> None:
        """Note ids that the input has, although no good row here bears them."""
        self.scratch.executemany("INSERT OR IGNORE INTO other_ids VALUES (?)", zip(ids))

    def absent(self, ids: Collection[str]) -> list[str]:
        """Choose those of the ids that no row has, good or bad."""
        query = (
            "SELECT value FROM json_each(?) "
            "WHERE value NOT IN (SELECT id FROM ids) AND value NOT IN (SELECT id FROM other_ids)"
        )
        return [id for (id,) in self.scratch.execute(query, [encode(list(ids))])]

    def _number_equal_rows(self, block: list[Row]) -> None:
        """Tell apart rows that have no id and are equal, by their number among those."""
        if not (keys := [row.undated_key for row in block if row.undated_key]):
            return
        query = f"SELECT key, id, count FROM equal_rows WHERE key IN {_LISTED}"
        dated, undated = defaultdict[str, int](int), defaultdict[str, int](int)
        for key, id, count in self.scratch.execute(query, [encode(keys)]):
            dated[id], undated[key] = count, undated[key] + count
        counts = []
        for position, row in enumerate(block):
            if key := row.undated_key:
                id = row.id
                dated[id] += 1
                undated[key] += 1
                counts.append((key, id, dated[id]))
                if undated[key] > 1:
                    id += f"-{dated[id]}" if dated[id] > 1 else ""
                    block[position] = row._replace(id=id, undated_key=f"{key}-{undated[key]}")
        self.scratch.executemany("REPLACE INTO equal_rows VALUES (?, ?, ?)", counts)

    def _add_block(self, block: list[Row]) -> None:
        self._number_equal_rows(block)
        first = len(self._blocks) * _BLOCK_ROWS
        entries = [
            (row.id, ordinal) for ordinal, row in enumerate(block, first) if row.problem is None
        ]
        new = self.scratch.executemany("INSERT OR IGNORE INTO ids VALUES (?, ?)", entries).rowcount
        self.documents += new
        left_out = set() if new == len(block) else self._find_left_out(block, first)
        for origin, (*rows,) in groupby(block, attrgetter("origin")):
            self._note_kinds(origin, rows)
            if origin.input:
                self.files.add(origin.name)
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
        """Count and report the rows that are not new documents, and return their positions."""
        ids = [row.id for row in block if row.problem is None]
        query = f"SELECT id, ordinal FROM ids WHERE id IN {_LISTED}"
        known = dict(self.scratch.execute(query, [encode(ids)]))
        left_out = set()
        for position, row in enumerate(block):
            if row.problem is None:
                ordinal = known[row.id]
                if ordinal == first + position:
                    continue
                row = block[position] = self._repeated(row, self._row_at(ordinal, block))
            elif row.id:
                self.note_present([row.id])
            elif not row.cells:
                self.damaged.add(row.origin.input)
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

    def _repeated(self, row: Row, earlier: Row) -> Row:
        """Count a row that has an earlier row's id. With another text it becomes a bad row."""
        is_same = (trimmed(row.text), row.context) == (trimmed(earlier.text), earlier.context)
        files = earlier.origin.name, row.origin.name
        if files[0] != files[1]:
            self._shared_ids[files] += 1
            self._clashing_ids[files] += not is_same
        if is_same:
            self.repeats += 1
            return row._replace(text_hash=earlier.text_hash)
        what = "context" if trimmed(row.text) == trimmed(earlier.text) else "text"
        remedy = _OWN_IDS if files[0] == files[1] else KEEP_APART
        problem = f"the id {row.id!r} has another {what} at {earlier.where}; {remedy}"
        return row._replace(problem=problem)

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

    def _amended(self, rows: list[Row]) -> list[Row]:
        ids = encode([row.id for row in rows if row.problem is None])
        found = self.scratch.execute(f"SELECT * FROM amended WHERE key IN {_LISTED}", [ids])
        new = {key: {"id": id, "text": text, "text_hash": hash} for key, id, text, hash in found}
        return [row._replace(**new[row.id]) if row.id in new else row for row in rows]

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
            page += self._amended(rows) if self._is_amended else rows
            page_bytes += size
        if page:
            yield page
