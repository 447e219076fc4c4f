"""How long `top` takes among a million records: `python -m benchmarks.top DATABASE`.

A thousand reviews are extracted and grouped, and their rows are then copied a thousand times.
The database must be a new one.
"""

import asyncio
import random
import sys
import time
from datetime import date, timedelta

from pipeline import Pipeline, load_job
from tests.support.helpers import on, sql
from tests.support.simulator import FEEDBACK, Simulator

SIZE = COPIES = 1000
NUMBERS = (
    f"WITH RECURSIVE copy(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copy WHERE n < {COPIES - 1})"
)
DOCUMENT = 'task_id, text_hash, created_at, fields, text, "columns"'
RESULT = "task_id, job, job_version, created_at, record, warnings, spans"
COPY = (
    f"INSERT INTO pipeline_documents (job, id, {DOCUMENT}) "
    f"SELECT job, n || '-' || id, {DOCUMENT} FROM copy CROSS JOIN pipeline_documents",
    f"INSERT INTO pipeline_results (id, round, {RESULT}) "
    f"SELECT id + n * {SIZE}, n + 1, {RESULT} FROM copy CROSS JOIN pipeline_results",
    "INSERT INTO pipeline_records (job, document_id, result_id, seq, job_version) SELECT job, "
    f"n || '-' || document_id, result_id + n * {SIZE}, seq + n * {SIZE}, job_version "
    "FROM copy CROSS JOIN pipeline_records",
)


async def main(db):
    chance = random.Random(0)
    rows = [
        {
            "id": n,
            "text": f"Review {n}.",
            "day": date(2026, 1, 5) + timedelta(n % 70),
            "shop": n % 7,
        }
        for n in range(SIZE)
    ]

    def respond(call):
        return FEEDBACK | {"key_issues": [f"issue {chance.randrange(200)}" for _ in range(2)]}

    async with Pipeline(db) as pipeline:
        with Simulator(respond=respond) as sim:
            await pipeline.run(
                load_job("feedback"), rows, date_field="day", column="shop", **on(sim)
            )
        await pipeline.group("feedback", "key_issues", as_="names")
        for statement in COPY:
            sql(db, f"{NUMBERS} {statement}")
        for options in ({}, {"period": "week"}, {"period": "week", "by": "shop"}):
            began = time.monotonic()
            found = await pipeline.top("feedback", "key_issues", **options)
            print(f"{options}: {time.monotonic() - began:.1f} s, {sum(found.history):,} records")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
