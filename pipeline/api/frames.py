"""Data frames in and out. Their libraries load only for those who use them."""

import json
from importlib.util import find_spec
from typing import Any

from anyio import to_thread

from pipeline.errors import UsageError, missing_extra
from pipeline.options import FrameOptions
from pipeline.store import jobs
from pipeline.store.engine.database import Database
from pipeline.store.queries import reads
from pipeline.store.queue import enqueue
from pipeline.store.views import row_columns

# A job remembers its last frame as it does a query's position, under this key.
_SOURCE = "data frame"
_PAGE = 500


async def remember(database: Database, job: str, layout: str) -> None:
    await database.write(enqueue.save_position, job, _SOURCE, _SOURCE, layout)


async def frame(database: Database, job: str, options: FrameOptions) -> Any:
    if not find_spec("pyarrow"):
        raise missing_extra("A data frame of records", "frames")
    if options.backend and not find_spec(options.backend):
        raise UsageError(f"{options.backend} is not installed: run pip install {options.backend}.")
    await database.read(jobs.require, job)
    items: list[reads.Item] = []
    own: dict[str, dict[str, str | None]] = {}
    while page := await database.read(reads.items_after, job, items[-1].seq if items else 0, _PAGE):
        items += page
        own |= await database.read(row_columns.of_documents, job, [item.id for item in page])
    schema = await database.read(jobs.current_schema, job)
    kinds = await database.read(row_columns.kinds_of, job)
    saved = await database.read(enqueue.position, job, _SOURCE, _SOURCE)

    def build() -> Any:
        from pipeline.exports.frames import records_frame
        from pipeline.sources.frames import Layout

        # A record that was replaced during the reading has come twice.
        latest = list({item.id: item for item in items}.values())
        columns = [own.get(item.id, {}) for item in latest]
        layout = Layout(*json.loads(saved)) if saved else None
        return records_frame(latest, schema, columns, kinds, layout, options.backend)

    return await to_thread.run_sync(build)
