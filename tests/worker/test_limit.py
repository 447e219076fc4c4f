from pipeline import Pipeline
from tests.support.helpers import ECHO, on, rows, sql


async def test_a_limit_is_no_clean_end_while_another_worker_holds_documents(sim, db_url):
    """That worker may be dead, and then nobody finishes them."""
    async with Pipeline(db_url) as pipeline:
        await pipeline.enqueue(ECHO, rows(3))
        held = "state = 'running', lease_expires_at = '2999-01-01 00:00:00.000000'"
        last = "SELECT max(id) FROM pipeline_tasks"
        sql(db_url, f"UPDATE pipeline_tasks SET {held} WHERE id = ({last})")
        summary = await pipeline.work(ECHO, limit=2, **on(sim))
    assert (summary.succeeded, summary.remaining, summary.stopped) == (2, 1, "limit")
