"""The commands that change what is stored, and call no model."""

import re
import sys
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

import typer

from pipeline.cli.options import (
    Common,
    DocumentId,
    JobFile,
    JobName,
    flag_only,
    job_name,
    load_rules,
    setting,
)
from pipeline.cli.terminal import print_json, say
from pipeline.display import counted
from pipeline.errors import ParseError, UsageError

_PRUNE_PAGE = 5000
_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86400, "": 86400, "w": 7 * 86400}


async def resolve(
    job: JobFile,
    id: DocumentId,
    record_file: Annotated[Path, typer.Argument(help="The record as JSON; - is standard input.")],
    *,
    common: Common,
) -> None:
    """Store a person's record for a document. It holds until the text changes."""
    from pipeline.api import rework
    from pipeline.contract.parsing.strict import loads_strict
    from pipeline.store.engine.database import Database

    rules = load_rules(job)
    try:
        data = sys.stdin.buffer.read() if str(record_file) == "-" else record_file.read_bytes()
        record = loads_strict(data.decode("utf-8-sig"))
    except (OSError, UnicodeError, ParseError) as error:
        raise UsageError(f"Cannot read {record_file} ({error}): give a UTF-8 JSON file.") from None
    async with Database(common.db, create=False) as database:
        await rework.resolve(database, rules, id, record)
    _tell(common, f"Resolved {id}.", resolved=id)


async def revalidate(
    job: JobFile,
    successes: Annotated[bool, flag_only("--successes", "Also judge records again.")] = False,
    *,
    common: Common,
) -> None:
    """Run stored replies through today's parser and checks, with no calls."""
    from pipeline.api.rework import require_current
    from pipeline.store.engine.database import Database
    from pipeline.worker import revalidation

    rules = load_rules(job)
    async with Database(common.db, create=False) as database:
        await require_current(database, rules)
        tally = await revalidation.revalidate(database, rules, successes=successes)
    words = ", ".join(f"{count} {what.replace('_', ' ')}" for what, count in tally.items())
    _tell(common, f"{words}.", **tally)


async def settle(
    job: JobName,
    id: DocumentId,
    happened: Annotated[bool, typer.Option("--happened/--not-happened", help="What you found.")],
    *,
    common: Common,
) -> None:
    """Say whether a side effect that a crash left unknown took place. Then replay."""
    from pipeline.store.engine.database import Database
    from pipeline.store.queue import effects

    async with Database(common.db, create=False) as database:
        count = await database.write(effects.settle, job_name(job), id, happened)
    words = f"Settled {counted(count, 'side effect')}; `pipeline replay` finishes the document."
    _tell(common, words, settled=count)


async def forget(
    job: JobName, ids: Annotated[list[str], typer.Argument(metavar="ID")], *, common: Common
) -> None:
    """Remove documents with their texts, replies and records, but for what others still use."""
    from pipeline.store.engine.database import Database
    from pipeline.store.queue import retention

    async with Database(common.db, create=False) as database:
        count = await database.write(retention.forget, job_name(job), ids)
    _tell(common, f"Forgot {counted(count, 'document')}.", forgotten=count)


async def prune(
    older_than: Annotated[str, setting("--older-than", "Such as 30d or 12h.", "AGE")],
    job: Annotated[str | None, typer.Argument(metavar="JOB")] = None,
    *,
    common: Common,
) -> None:
    """Drop old raw replies, and keep the lineage."""
    from pipeline.store.engine.database import Database
    from pipeline.store.queue import jobs, retention

    if not (match := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdw]?)", older_than)):
        raise UsageError("Write --older-than as a number and s, m, h, d or w, such as 30d.")
    age = timedelta(seconds=min(float(match[1]) * _SECONDS_IN[match[2]], 1e10))
    name, count, after = job_name(job) if job else None, 0, 0
    async with Database(common.db, create=False) as database:
        if name:
            await database.read(jobs.require, name)
        while ids := await database.write(retention.prune, age, name, after, _PRUNE_PAGE):
            count, after = count + len(ids), ids[-1]
    _tell(common, f"Dropped the raw reply of {counted(count, 'attempt')}.", pruned=count)


async def migrate(*, common: Common) -> None:
    """Create the tables, or bring them up to date. Other commands do so as they need."""
    from pipeline.store.engine.database import Database
    from pipeline.store.engine.migrate import HEAD

    async with Database(common.db) as database:
        _tell(common, f"{database.name} is at format {HEAD}.", format=HEAD)


def _tell(common: Common, words: str, **facts: Any) -> None:
    if common.json:
        print_json(facts)
    else:
        say(words)
