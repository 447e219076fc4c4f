"""An input compared with its job: the documents that it would replace, and those that it lacks."""

import logging
import os
from collections import Counter
from collections.abc import AsyncIterator, Collection, Sequence
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa
from anyio import to_thread

from pipeline.display import counted
from pipeline.errors import UsageError
from pipeline.extraction.hashing import text_hash, value_hash
from pipeline.intake import identity
from pipeline.intake.documents import trimmed
from pipeline.intake.forgotten import has_blocked
from pipeline.intake.reader import Rows, files_of
from pipeline.intake.rows import Origin, Row
from pipeline.intake.spool import Spool
from pipeline.intake.sql.bookmark import Bookmark
from pipeline.intake.sql.query import SqlSource
from pipeline.options.methods import EnqueueOptions, RunOptions
from pipeline.paths import user_path
from pipeline.store import jobs
from pipeline.store.database import Database, batched
from pipeline.store.engine.dialect import PAGE_IDS, Tx
from pipeline.store.queue import deleting
from pipeline.store.tables import IS_WITHDRAWN, documents, input_files, source_rows

log = logging.getLogger("pipeline")

_MOST_WITHDRAWN_UNASKED = 1 / 5


class _Stored(NamedTuple):
    text_hash: str
    origin: str | None
    row_key: str | None
    is_gone: bool


class Origins:
    """The paths or the query of one command. Rows from Python or standard input have none."""

    def __init__(
        self, job: str, rows: Rows, spool: Spool, options: EnqueueOptions | RunOptions
    ) -> None:
        self._job, self._spool, self._options = job, spool, options
        if isinstance(rows, SqlSource):
            places = {"": rows.origin}
        else:
            paths = [user_path(path) for path in files_of(rows) if str(path) != "-"]
            # A pipe has another name each time, or the same name for other rows.
            places = {str(p): str(p.resolve()) for p in paths if p.is_file() or p.is_dir()}
        part = [options.sheet, options.rows, options.id_prefix]
        self._keys = {name: value_hash([job, at, part])[:16] for name, at in places.items()}
        self._shared: Counter[str] = Counter()
        self._clashing: Counter[str] = Counter()
        self._of_unknown_origin: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def key_of(self, origin: Origin) -> str:
        """What the documents of a file or a query remember as their origin."""
        key = self._keys.get(origin.input, "")
        if key and origin.input and origin.input != origin.name and origin.is_table:
            return key + _file_number(origin.input, origin.name)
        return key

    async def compare(self, database: Database) -> None:
        """Give the rows their stored ids and spellings, and refuse ids that mean other rows."""
        if not await database.read(_has_history, self._job):
            return
        pages, options = self._spool.document_pages(), self._options
        while page := await to_thread.run_sync(next, pages, None):
            ids, amended = await database.read(self._compare, page)
            self._spool.amend(amended)
            if ids and not options.dry_run:
                await database.write(identity.remember_keys, self._job, ids)
        for name, shared in self._shared.items():
            # One edited document of an earlier release is no sign of another input.
            unknown = self._of_unknown_origin[name]
            clashing = self._clashing[name] + (unknown if unknown > 1 else 0)
            if clashing > shared / 2:
                prefix = "{path}-" if name else "new-"
                require_yes(
                    f"{name or 'The query'} would replace {counted(clashing, 'document')} that "
                    f"another input brought, such as the id {self._examples[name]!r}: if these are "
                    "other documents, keep them apart with an --id-prefix of their own, such as "
                    f"{prefix!r}; to replace them, add --yes.",
                    options,
                )

    def _compare(self, tx: Tx, page: list[Row]) -> tuple[dict[str, str], dict[str, Row]]:
        """Return the stored ids by the rows' keys, and the rows whose id or spelling changes."""
        job, stored = self._job, _stored(tx, self._job, [row.id for row in page])
        unknown = [
            r for r in page if r.undated_key and (r.id not in stored or stored[r.id].row_key)
        ]
        ids = identity.stored_ids(tx, job, unknown)
        stored |= _stored(tx, job, ids.values())
        rows = {row.id: row._replace(id=ids[row.id]) if row.id in ids else row for row in page}
        new = [row for row in rows.values() if row.id not in stored]
        forgotten = identity.forgotten_ids(tx, job, new)
        amended = {key: rows[key]._replace(id=id) for key, id in (ids | forgotten).items()}
        known = [(key, row, stored[row.id]) for key, row in rows.items() if row.id in stored]
        changed = [row.id for _, row, before in known if before.text_hash != row.text_hash]
        texts = identity.texts_of(tx, job, changed)
        for key, row, before in known:
            name, is_live = row.origin.input, not before.is_gone and row.origin.input in self._keys
            self._shared[name] += is_live
            if row.id not in texts:
                continue
            if (same := identity.as_stored(row, texts[row.id])) is not row:
                amended[key] = same
            is_replaced = trimmed(texts[row.id][0].text) != trimmed(row.text)
            if is_live and is_replaced and before.origin not in (self.key_of(row.origin), ""):
                (self._clashing if before.origin else self._of_unknown_origin)[name] += 1
                self._examples.setdefault(name, row.id)
        return ids, amended

    async def emptied(self, database: Database) -> list[str]:
        """Find the documents whose rows are bad now, and no longer have the stored text."""
        found: dict[str, None] = {}
        pages = self._spool.bad_pages()
        while page := await to_thread.run_sync(next, pages, None):
            found |= dict.fromkeys(await database.read(_with_another_text, self._job, page))
        return list(found)

    async def missing(
        self, database: Database, bookmark: Bookmark | None, began: datetime
    ) -> dict[str, list[str]]:
        """Find, for each input, the documents that it brought before and did not have now.

        One that came after the reading `began` is from another command's later reading.
        """
        found: dict[str, list[str]] = {}
        for name, key in self._keys.items():
            is_folder = name and Path(name).is_dir()
            for origin in await database.read(_origins_in, key) if is_folder else [key]:
                async for page in self._ids_to_look_for(database, origin, bookmark):
                    if absent := self._spool.absent(page):
                        ids = await database.read(_stored_before, self._job, origin, absent, began)
                        found.setdefault(name, []).extend(ids)
        return found

    async def _ids_to_look_for(
        self, database: Database, origin: str, bookmark: Bookmark | None
    ) -> AsyncIterator[list[str]]:
        unread = bookmark.source if bookmark and not bookmark.reads_all else None
        async for page in database.pages(_ids_from, self._job, origin, unread, after=""):
            yield page
        for page in bookmark.stale_ids() if bookmark and unread else ():
            yield page

    def to_withdraw(self, missing: dict[str, list[str]], stored: int) -> list[str]:
        """Choose the missing documents that are surely gone, and refuse to lose too many."""
        gone: list[str] = []
        for name, ids in missing.items():
            if ids and name in self._spool.damaged and not self._options.yes:
                log.warning(
                    "Nothing of %s is withdrawn, since its unreadable rows may be the missing "
                    "ones: mend them, or add --yes.",
                    name,
                )
            else:
                gone += ids
        if len(gone) > stored * _MOST_WITHDRAWN_UNASKED:
            require_yes(
                f"--sync would withdraw {len(gone):,} of the job's {counted(stored, 'document')}: "
                "check that the input is whole, then add --yes, or --no-sync to keep them.",
                self._options,
            )
        return gone

    def remember_files(self, tx: Tx) -> None:
        files = [(path_hash(Path(name)),) for name in self._spool.files]
        tx.insert(input_files, "path_hash", files, on_conflict=(), job=self._job)


def require_yes(message: str, options: EnqueueOptions | RunOptions) -> None:
    """Stop a command that lacks --yes. A dry run only says that it would stop."""
    if options.yes:
        return
    if not options.dry_run:
        raise UsageError(message)
    log.warning("%s", message)


async def withdraw(database: Database, job: str, ids: list[str]) -> int:
    def write(tx: Tx, page: Sequence[str]) -> int:
        count = deleting.withdraw_documents(tx, job, page)
        # Any other query that has these rows must bring them back.
        of_page = tx.among(source_rows.c.document_id, page)
        tx.run(source_rows.delete().filter_by(job=job).where(of_page))
        return count

    return sum([await database.write(write, page) for page in batched(ids, 1000)])


def count_and_time(tx: Tx, job: str) -> tuple[int, datetime]:
    """How many documents the job has, and the time by the database's clock."""
    return stored.documents if (stored := jobs.find(tx, job)) else 0, tx.now


def path_hash(path: Path) -> str:
    """A path may name a person, whom `forget` could not find in it."""
    return text_hash(str(path.resolve()))


@lru_cache(maxsize=16)
def _file_number(folder: str, file: str) -> str:
    """What follows a folder's origin in that of one of its tables, whose ids are their own.

    It is digits, because those sort alike in every collation.
    """
    return str(int(text_hash(os.path.relpath(file, folder)), 16))[-12:]


def _has_history(tx: Tx, job: str) -> bool:
    """Whether any row could have been stored or forgotten before."""
    return has_blocked(tx) or bool(
        tx.run(sa.select(documents.c.id).filter_by(job=job).limit(1)).first()
    )


def _stored(tx: Tx, job: str, ids: Collection[str]) -> dict[str, _Stored]:
    query = sa.select(*documents.c["id", "text_hash", "origin", "row_key"], IS_WITHDRAWN)
    query = query.where(documents.c.job == job, tx.among(documents.c.id, ids))
    return {row[0]: _Stored._make(row[1:]) for row in tx.run(query).all()} if ids else {}


def _origins_in(tx: Tx, folder: str) -> list[str]:
    within = documents.c.origin.between(folder, folder + "9" * 12)
    return list(tx.run(sa.select(documents.c.origin).distinct().where(within)).scalars())


def _ids_from(tx: Tx, job: str, origin: str, source: str | None, after: str) -> list[str]:
    """The next ids of an origin, without those that the last reading of `source` found."""
    query = sa.select(documents.c.id).where(documents.c.origin == origin, documents.c.id > after)
    if source:
        was_found = sa.select(source_rows.c.source).filter_by(job=job, source=source)
        was_found = was_found.where(source_rows.c.document_id == documents.c.id)
        query = query.where(was_found.limit(1).scalar_subquery().is_(None))
    return list(tx.run(query.order_by(documents.c.id).limit(PAGE_IDS)).scalars())


def _with_another_text(tx: Tx, job: str, rows: list[Row]) -> list[str]:
    texts = {row.id: trimmed(row.text) for row in rows}
    query = sa.select(*documents.c["id", "text"]).where(documents.c.job == job, ~IS_WITHDRAWN)
    stored = tx.run(query.where(tx.among(documents.c.id, texts)))
    return [id for id, text in stored if trimmed(text) != texts[id]]


def _stored_before(
    tx: Tx, job: str, origin: str, ids: Collection[str], began: datetime
) -> list[str]:
    query = sa.select(*documents.c["id", "origin"]).where(
        documents.c.job == job,
        tx.among(documents.c.id, ids),
        documents.c.created_at <= began,
        ~IS_WITHDRAWN,
    )
    return [each.id for each in tx.run(query) if each.origin == origin]
