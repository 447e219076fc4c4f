"""What a job has read of a query with a cursor: a checksum for each row.

A reading compares the source's checksums with these, so it finds every row that is new, changed or
gone, in whatever order the rows were committed.
"""

import json
import secrets
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import sqlalchemy as sa

from pipeline.store.database import Database
from pipeline.store.engine.dialect import PAGE_IDS, Tx
from pipeline.store.jobs import LockedJob
from pipeline.store.tables import IS_WAITING, cursors, documents, source_rows, tasks

BUCKET = "(checksum & 16383)"
TOTALS = f"{BUCKET}, count(*), sum((checksum >> 14) & 4294967295)"
"""SQL for the totals of a bucket of rows. They are equal wherever its checksums are."""

_MOST_WANTED_AT_ONCE = 100_000
_NOTES = """
    CREATE TABLE found (checksum INTEGER PRIMARY KEY, is_known INT DEFAULT 0);
    CREATE TABLE stale (id TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE read (id TEXT, checksum INT, PRIMARY KEY (id, checksum)) WITHOUT ROWID;
    BEGIN;
"""


class Bookmark:
    """One reading's view of the stored checksums. It keeps its notes in a scratch database."""

    def __init__(
        self,
        database: Database,
        job: str,
        key: str,
        position: str | None,
        notes: sqlite3.Connection,
    ) -> None:
        self._database, self._job, self._key, self._position = database, job, key, position
        self.source = key[:12]
        saved = json.loads(position or "{}")
        self.since: str | None = saved.get("since")
        self.reading: str | None = saved.get("reading")
        """A hash of the options by which the rows were read. With others, all are read again."""
        self.reads_all = True
        self.id_column = ""
        self._notes = notes
        self._notes.executescript(_NOTES)

    def begin(self, reading: str, since: str | None) -> None:
        self.reads_all = reading != self.reading
        self.reading, self.since = reading, since

    async def differing(self, totals: Iterable[Any]) -> list[int]:
        """Name the buckets whose totals at the source are not the stored ones."""
        query = sa.select(sa.text(TOTALS)).where(self._own).group_by(sa.text(BUCKET))
        stored = await self._database.read(lambda tx: set(map(tuple, tx.run(query))))
        return sorted({bucket for bucket, *_ in stored ^ set(map(tuple, totals))})

    def note_found(self, checksums: Iterable[Any]) -> None:
        """Note checksums that the source has now in the differing buckets."""
        self._notes.executemany("INSERT OR IGNORE INTO found (checksum) VALUES (?)", checksums)

    async def compare(self, buckets: Collection[int]) -> None:
        """Work out which rows to read, once all that the source has in the buckets is noted."""
        notes = self._notes
        pages = self._database.pages(self._stored_in, buckets, after=None, key=tuple)
        async for page in pages:
            for id, checksum in page:
                known = "UPDATE found SET is_known = 1 WHERE checksum = ?"
                if not notes.execute(known, [checksum]).rowcount:
                    notes.execute("INSERT OR IGNORE INTO stale VALUES (?)", [id])
        # A document may have several rows, and it is read again from all that are left.
        for ids in self.stale_ids():
            others = await self._database.read(self._checksums_of, ids)
            notes.executemany("REPLACE INTO found (checksum) VALUES (?)", others)

    def wanted(self) -> Iterator[list[int]]:
        return self._column("SELECT checksum FROM found WHERE NOT is_known", _MOST_WANTED_AT_ONCE)

    def stale_ids(self) -> Iterator[list[str]]:
        """The documents that had a row which the source has changed or deleted."""
        return self._column("SELECT id FROM stale", PAGE_IDS)

    def note_read(self, rows: Iterable[tuple[str, int]]) -> None:
        self._notes.executemany("INSERT OR IGNORE INTO read VALUES (?, ?)", rows)

    def is_overtaken(self, tx: Tx) -> bool:
        """Whether another command has saved a reading since this one began. It locks the job."""
        LockedJob(tx, self._job)
        return position(tx, self._job, self._key) != self._position

    async def save(self) -> None:
        """Store the checksums of what was read. Call it once the documents are stored.

        After another command's reading, it is unknown whose texts are the newer. Then these rows
        lose their checksums, and the next reading settles it.
        """
        write = self._database.write
        if self.reads_all:
            await write(self._delete, None)
        for ids in self.stale_ids():
            await write(self._delete, ids)
        read = self._notes.execute("SELECT id, checksum FROM read")
        while page := read.fetchmany(PAGE_IDS):
            await write(self._store, page)
        await write(self._save_reading)

    @property
    def _own(self) -> Any:
        return (source_rows.c.job == self._job) & (source_rows.c.source == self.source)

    def _column(self, query: str, size: int) -> Iterator[list[Any]]:
        rows = self._notes.execute(query)
        while page := rows.fetchmany(size):
            yield [value for (value,) in page]

    def _stored_in(self, tx: Tx, buckets: Collection[int], after: Any) -> list[Any]:
        key = source_rows.c["document_id", "checksum"]
        in_buckets = tx.among(sa.literal_column(BUCKET, sa.BigInteger), buckets)
        query = sa.select(*key).where(self._own, in_buckets).order_by(*key).limit(PAGE_IDS)
        if after:
            id, checksum = key
            query = query.where(id >= after[0], (id > after[0]) | (checksum > after[1]))
        return list(tx.run(query))

    def _checksums_of(self, tx: Tx, ids: Collection[str]) -> list[Any]:
        query = sa.select(source_rows.c.checksum).where(self._own)
        return list(map(tuple, tx.run(query.where(tx.among(source_rows.c.document_id, ids)))))

    def _delete(self, tx: Tx, ids: Collection[str] | None) -> None:
        LockedJob(tx, self._job)
        chosen = sa.true() if ids is None else tx.among(source_rows.c.document_id, ids)
        tx.run(source_rows.delete().where(self._own, chosen))

    def _store(self, tx: Tx, rows: list[tuple[str, int]]) -> None:
        if self.is_overtaken(tx):
            self._delete(tx, [id for id, _ in rows])
        else:
            own = {"job": self._job, "source": self.source}
            tx.insert(source_rows, "document_id checksum", rows, on_conflict=(), **own)

    def _save_reading(self, tx: Tx) -> None:
        LockedJob(tx, self._job)
        tx.send(cursors.delete().filter_by(job=self._job, source=""))
        _save_position(tx, self._job, self._key, {"since": self.since, "reading": self.reading})


def position(tx: Tx, job: str, key: str) -> str | None:
    """Read how a source was last read. A new one may find a `since` left for it."""
    query = sa.select(cursors.c.position).filter_by(job=job).order_by(cursors.c.source.desc())
    return tx.run(query.where(cursors.c.source.in_([key, ""]))).scalar()


def unread_waiting(tx: Tx, job: str) -> None:
    """Have the rows of waiting documents read again, since those are about to leave the queue."""
    LockedJob(tx, job)
    waiting = sa.select(documents.c.id).join(tasks, tasks.c.id == documents.c.task_id)
    of_waiting = source_rows.c.document_id.in_(waiting.where(tasks.c.job == job, IS_WAITING))
    tx.run(source_rows.delete().where(source_rows.c.job == job, of_waiting))
    for key, saved in tx.run(sa.select(*cursors.c["source", "position"]).filter_by(job=job)).all():
        _save_position(tx, job, key, json.loads(saved))


def _save_position(tx: Tx, job: str, key: str, state: dict[str, Any]) -> None:
    # The token tells a reading which is under way that it has been overtaken.
    row = job, key, json.dumps(state | {"token": secrets.token_hex(8)})
    tx.insert(cursors, "job source position", [row], on_conflict=("position",))
