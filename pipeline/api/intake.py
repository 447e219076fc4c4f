"""Queueing documents: from a command's input, or from the database for a backfill."""

import math
import re
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, TypeAlias

from pipeline.api.summary import Summary
from pipeline.errors import UsageError
from pipeline.extraction.job.compiled import CompiledJob
from pipeline.extraction.model import Model
from pipeline.extraction.prompts import prompt_for, prompt_tokens
from pipeline.extraction.tokens import estimate_tokens
from pipeline.providers.endpoint import Endpoint
from pipeline.providers.prices import OwnPrice
from pipeline.providers.response import Usage
from pipeline.sources.inputs import read_inputs
from pipeline.sources.objects import read_objects
from pipeline.sources.rows import ReadOptions
from pipeline.sources.spool import Spool
from pipeline.sources.sql.query import SqlReader, SqlSource
from pipeline.store.engine.database import Database
from pipeline.store.engine.dialect import encode
from pipeline.store.queue import enqueue, jobs, rework
from pipeline.store.queue.enqueue import Document
from pipeline.store.queue.transitions import Priority
from pipeline.worker.settings import Models, choose_models, settings_from

Rows: TypeAlias = Iterable[Any] | str | Path | SqlSource
Pages: TypeAlias = Callable[[], AsyncIterator[list[Document]]]

_MOST_UNASKED_REDOS = 1000
_BACKFILL_PAGE = 1000
_OUTPUT_TOKENS_GUESS = 150


@dataclass(frozen=True, kw_only=True)
class Actions:
    redo: bool = False
    yes: bool = False
    dry_run: bool = False
    model: Model | None = None
    """For a dry run's prices. By default, the one that the job last ran on."""
    batch: bool = False

    def priced_for(self, job: CompiledJob, model: Models, options: dict[str, Any]) -> "Actions":
        """Takes all the options for working, so that a dry run can be made of any command."""
        is_named = model or job.models or options.get("price")
        first = choose_models(model, job.models, options)[0]
        return replace(self, model=first if is_named else None, batch=settings_from(options).batch)


def spool_rows(spool: Spool, rows: Rows, options: ReadOptions) -> None:
    """Read files or Python rows. A SQL source needs the database, and is read by `take_in`."""
    if isinstance(rows, str | Path):
        spool.add(read_inputs([rows], options))
    elif isinstance(rows, list | tuple) and rows and all(isinstance(row, Path) for row in rows):
        spool.add(read_inputs(rows, options))
    elif not isinstance(rows, SqlSource):
        _refuse_file_names(rows)
        spool.add(read_objects(rows, options))


def _refuse_file_names(rows: Any) -> None:
    if not isinstance(rows, Iterable):
        raise UsageError(f"The rows cannot be a {type(rows).__name__}: give a list or an iterator.")
    first = rows[0] if isinstance(rows, list | tuple) and rows else None
    looks_like_one = isinstance(first, str) and re.fullmatch(r"[ -~]{1,200}\.\w{2,7}", first)
    if looks_like_one and Path(str(first)).is_file():
        raise UsageError(f"{first!r} would be extracted as a text: to read the file, give a Path.")


async def take_in(
    database: Database,
    job: CompiledJob,
    spool: Spool,
    rows: Rows,
    options: ReadOptions,
    actions: Actions,
) -> Summary:
    reader = None
    if isinstance(rows, SqlSource):
        position = await database.read(enqueue.position, job.name, rows.key)
        reader = SqlReader(rows, options, None if actions.redo else position)
        async for page in reader.pages():
            spool.add(page)

    async def pages() -> AsyncIterator[list[Document]]:
        for page in spool.document_pages():
            yield [Document(row.id, row.text_hash, encode(row.fields), row.text) for row in page]

    summary = await _queue(database, job, pages, Priority.FRESH, actions, at_most=spool.documents)
    summary.bad_rows, summary.repeated_rows = spool.bad_rows, spool.repeats
    # Only now, so that a crash reads the rows again and never skips them.
    if isinstance(rows, SqlSource) and reader and reader.position and not actions.dry_run:
        await database.write(enqueue.save_position, job.name, rows.key, reader.position)
    return summary


def answered_for(spool: Spool, rows: Rows) -> Spool | None:
    """The documents whose old failures a command reports. A cursor's look-back is no new input."""
    return None if isinstance(rows, SqlSource) and rows.cursor else spool


def moment(given: datetime | date | str | None, flag: str) -> datetime | None:
    """In UTC unless it names a zone."""
    if given is None:
        return None
    try:
        time = datetime.fromisoformat(str(given))
    except ValueError:
        raise UsageError(f"Write {flag} as 2026-03-01 or 2026-03-01T12:00+08:00.") from None
    return time.replace(tzinfo=time.tzinfo or UTC)


async def backfill(
    database: Database,
    job: CompiledJob,
    selection: rework.Selection,
    limit: int | None,
    actions: Actions,
) -> Summary:
    await database.read(jobs.require, job.name)
    if limit is not None and limit < 0:
        raise UsageError(f"--limit must be 0 or more, not {limit}.")
    at_most = math.inf if limit is None else limit

    async def pages() -> AsyncIterator[list[Document]]:
        after, left = "", at_most
        while page := await database.read(
            rework.outdated, job, selection, after, int(min(left, _BACKFILL_PAGE))
        ):
            after, left = page[-1].id, left - len(page)
            yield page

    return await _queue(database, job, pages, Priority.BACKFILL, actions, at_most)


async def _queue(
    database: Database,
    job: CompiledJob,
    pages: Pages,
    priority: Priority,
    actions: Actions,
    at_most: float,
) -> Summary:
    stored = await database.read(jobs.find, job.name)
    if actions.dry_run:
        return _estimate(
            job, await _preview(database, job, pages, priority, actions), stored, actions
        )
    finished = stored.succeeded + stored.failed if stored else 0
    if not actions.yes and min(finished, at_most) > _MOST_UNASKED_REDOS:
        again = (await _preview(database, job, pages, priority, actions))["again"]
        if again > _MOST_UNASKED_REDOS:
            raise UsageError(
                f"This would extract {again} finished documents again: "
                "add --yes to go ahead, or --dry-run to see the likely cost."
            )
    await database.write(jobs.make_current, job)
    tally: Counter[str] = Counter()
    async for page in pages():
        tally += await database.write(enqueue.enqueue, job, page, priority, actions.redo)
    return _summary(tally)


async def _preview(
    database: Database, job: CompiledJob, pages: Pages, priority: Priority, actions: Actions
) -> Counter[str]:
    tally: Counter[str] = Counter()
    async for page in pages():
        changes = await database.read(enqueue.preview, job, page, priority, actions.redo)
        tally += changes.tally
        for document in changes.to_extract:
            chunks = math.ceil(len(document.text) / job.definition.chunk_size)
            tally["calls"] += chunks + (chunks > 1)
            tally["text_tokens"] += estimate_tokens(document.text)
    return tally


def _summary(tally: Counter[str]) -> Summary:
    return Summary(
        documents=tally["done"] + tally["queued"],
        new=tally["new"],
        replaced=tally["replaced"],
        skipped=tally["done"],
        enqueued=tally["queued"],
    )


def _estimate(job: CompiledJob, tally: Counter[str], stored: Any, actions: Actions) -> Summary:
    summary, calls = _summary(tally), tally["calls"]
    has_past = stored and stored.output_tokens
    output = stored.output_tokens // stored.calls if has_past else _OUTPUT_TOKENS_GUESS
    summary.dry_run, summary.calls = True, calls
    summary.input_tokens = tally["text_tokens"] + calls * prompt_tokens(prompt_for(job, "prompt"))
    summary.output_tokens = calls * output
    if calls:
        model = actions.model
        usage = Usage(summary.input_tokens // calls, output)
        if model is None and has_past and stored.cost:
            each = stored.cost / (stored.calls - stored.unpriced_calls)
        else:
            each = _price(
                model or Model((stored and stored.model) or "local"), usage, actions.batch
            )
        summary.cost = None if each is None else each * calls
    return summary


def _price(model: Model, usage: Usage, batch: bool) -> float | None:
    if model.price:
        return OwnPrice(*model.price).cost(usage, batch)
    if model.name.partition(":")[0] == "local":
        return 0
    return Endpoint(model, api_key="not needed for a price").cost(usage, batch=batch)
