"""What each release left in `data/VERSION`, and how to bring it back to life."""

import asyncio
import http.client
import json
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import asyncpg

from tests.release import scenario, second_scenario
from tests.release.scenario import source_key
from tests.support.simulator.openai_batches import File

DATA = Path(__file__).parent / "data"
RELEASES = sorted(folder.name for folder in DATA.glob("*"))
SOURCE_KEY = "SOURCE-KEY"
PROVIDER = "PROVIDER-ADDRESS"


def user_of(release):
    return scenario.User if release == "0.1.0" else second_scenario.User


def kind_of(db):
    return "postgresql" if db.startswith("postgres") else "sqlite"


def read_json(release, name):
    return json.loads((DATA / release / f"{name}.json").read_text("utf-8"))


def load_dump(release, db, sim):
    script = (DATA / release / f"{kind_of(db)}.sql").read_text("utf-8")
    script = script.replace(SOURCE_KEY, source_key()).replace(PROVIDER, sim.base_url("openai"))
    if kind_of(db) == "postgresql":
        asyncio.run(_execute(db, script))
        return
    with closing(sqlite3.connect(db)) as connection:
        connection.executescript(f"PRAGMA journal_mode = WAL; {script}")


async def _execute(url, script):
    connection = await asyncpg.connect(url)
    try:
        await connection.execute(script)
    finally:
        await connection.close()


def restore_batch(sim, saved):
    """Gives a new simulator the very requests that the release submitted."""
    file = File("batch.jsonl", "batch", saved["file"].encode(), saved["body"]["input_file_id"])
    sim.files[file.id] = file
    with closing(http.client.HTTPConnection(urlsplit(sim.base_url("openai")).netloc)) as provider:
        provider.request("POST", "/v1/batches", json.dumps(saved["body"]))
        assert provider.getresponse().status == 200
    sim.batches[-1].id = saved["id"]


def part_like(released, now):
    """`now` without the keys that were added since, so that the two can be compared."""
    if isinstance(released, dict) and isinstance(now, dict):
        return {key: part_like(released[key], now[key]) for key in released if key in now}
    if isinstance(released, list) and isinstance(now, list) and len(released) == len(now):
        return list(map(part_like, released, now))
    return now


QUEUE_KEYWORDS = {
    *("budget", "lease_seconds", "limit", "keep_going", "follow", "pack", "pack_by"),
    *("batch", "no_wait", "batch_size", "batch_tokens", "cancel", "adopt"),
}
_WORK_KEYWORDS = QUEUE_KEYWORDS - {"pack", "pack_by", "batch"} | {
    *("strategy", "repairs", "concurrency", "rpm", "tpm", "timeout", "max_outage", "max_cost"),
    "deadline",
}
WITHDRAWN_KEYWORDS = {
    "extract": QUEUE_KEYWORDS,
    "Pipeline.enqueue": _WORK_KEYWORDS,
    "Pipeline.backfill": _WORK_KEYWORDS - {"limit"},
}
"""Keywords that a release took and ignored. CHANGELOG.md tells their users to remove them."""
