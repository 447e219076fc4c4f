"""How long a period takes to read among many records: `python -m benchmarks.top DATABASE [COPIES]`.

A thousand reviews over two years are extracted and grouped, and their rows are then copied, a
thousand times by default. The database must be a new one.
"""

import asyncio
import random
import sys
import time
from datetime import date, timedelta

from pipeline import Pipeline, load_job
from tests.support.helpers import column, on, sql
from tests.support.simulator import FEEDBACK, Simulator

SIZE = 1000
FIRST_DAY, DAYS = date(2024, 1, 1), 728
DOCUMENT = 'task_id, text_hash, created_at, fields, text, "columns"'
RESULT = "task_id, job, job_version, created_at, record, warnings, spans"
# Rows are stored in the order of their days, as those of a daily run are.
COPY = (
    f"INSERT INTO pipeline_documents (job, id, {DOCUMENT}) "
    f"SELECT job, id || '-' || n, {DOCUMENT} FROM copy CROSS JOIN pipeline_documents ORDER BY 2",
    f"INSERT INTO pipeline_results (id, round, {RESULT}) "
    f"SELECT id * 10000 + n, n + 1, {RESULT} FROM copy CROSS JOIN pipeline_results ORDER BY 1",
    "INSERT INTO pipeline_records (job, document_id, result_id, seq, job_version) SELECT job, "
    "document_id || '-' || n, result_id * 10000 + n, seq * 10000 + n, job_version "
    "FROM copy CROSS JOIN pipeline_records ORDER BY 2",
)
LAST_WEEK = (
    "SELECT count(sentiment) FROM extracted_feedback "
    f"WHERE document_date >= '{FIRST_DAY + timedelta(DAYS - 7)}'"
)


async def fill(pipeline, db, copies):
    chance = random.Random(0)
    rows = [
        {
            "id": f"{n:03}",
            "text": f"Review {n}.",
            "day": FIRST_DAY + timedelta(n * DAYS // SIZE),
            "shop": n % 7,
        }
        for n in range(SIZE)
    ]

    def respond(call):
        return FEEDBACK | {"key_issues": [f"issue {chance.randrange(200)}" for _ in range(2)]}

    with Simulator(respond=respond) as sim:
        await pipeline.run(load_job("feedback"), rows, date_field="day", column="shop", **on(sim))
    await pipeline.group("feedback", "key_issues", as_="names")
    numbers = f"SELECT 1 UNION ALL SELECT n + 1 FROM copy WHERE n < {copies - 1}"
    for statement in COPY:
        sql(db, f"WITH RECURSIVE copy(n) AS ({numbers}) {statement}")
    if db.startswith("postgres"):  # As autovacuum soon would.
        sql(db, "VACUUM ANALYZE")


async def report(pipeline, db):
    for options in ({"period": "week"}, {"period": "week", "by": "shop"}, {}):
        began = time.monotonic()
        found = await pipeline.top("feedback", "key_issues", **options)
        print(f"{options}: {time.monotonic() - began:.1f} s, {sum(found.history):,} records")
    began = time.monotonic()
    [count] = column(db, LAST_WEEK)
    print(f"One week from the view: {time.monotonic() - began:.2f} s, {count:,} records")


async def main(db, copies=1000):
    async with Pipeline(db) as pipeline:
        await fill(pipeline, db, int(copies))
        await report(pipeline, db)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
