"""Cancelling, and changing documents or the job while a batch is pending."""

import asyncio

import pytest

from pipeline import Job
from pipeline.store.database import Database
from pipeline.store.queue import deleting
from tests.support.helpers import ECHO, Echo, rows

EDITED = Job("echo", Echo, instructions="Be brief.")
PRICE = (100, 100)


def test_cancel_keeps_the_finished_part_and_frees_the_rest(anyone):
    anyone.sim.hold_batches = True
    anyone.submit(5, batch_size=3)
    anyone.sim.batches[0].cancel(after=2)
    summary = anyone.work(cancel=True)
    assert (summary.succeeded, summary.remaining, summary.stopped) == (2, 3, None)
    assert [batch.state for batch in anyone.sim.batches] == ["cancelled"] * 2
    anyone.assert_tidy()
    assert anyone.work(batch=False).calls == 3
    anyone.assert_done_once(5)


@pytest.mark.parametrize("lost", ["batch", "results"])
def test_what_the_provider_has_lost_is_freed_only_by_cancel(openai, lost):
    batch = openai.submit(2)
    batch.deleted = lost == "batch"
    openai.sim.on_batch_step = lambda step: openai.sim.files.clear()
    summary = openai.work()
    assert (summary.stopped, openai.status().running) == ("not_found", 2)
    assert "--cancel" in summary.message
    assert openai.work(cancel=True).stopped is None
    assert openai.status().queued == 2


def test_a_forgotten_documents_reply_is_paid_for_but_not_stored(anyone):
    async def forget():
        async with Database(anyone.db) as database:
            await database.write(deleting.delete_documents, "echo", ["d2"])

    anyone.submit(3, price=PRICE)
    asyncio.run(forget())
    summary = anyone.work(price=PRICE)
    billed = sum(sum(call.usage) for call in anyone.sim.calls) * 50 / 1e6
    assert summary.cost == anyone.status().cost == pytest.approx(billed)
    assert len(anyone.column("SELECT reply FROM pipeline_attempts")) == 2
    anyone.assert_done_once(2)


def test_a_changed_document_gets_the_record_of_its_new_text(anthropic):
    anthropic.submit([*rows(1), {"id": "d1", "text": "outdated"}])
    assert anthropic.run(2).stopped is None
    assert anthropic.sizes == [2, 1]
    anthropic.assert_done_once(2)


def test_an_edited_job_leaves_the_batch_to_the_job_that_made_it(anthropic, caplog):
    anthropic.submit(2)
    summary = anthropic.run(rows(1, start=2), EDITED)
    assert (summary.succeeded, anthropic.status().pending_batches) == (1, 1)
    assert "collect it with that job file" in caplog.text
    anthropic.run(2, ECHO)
    assert anthropic.sizes == [2, 1]
    anthropic.assert_done_once(3)


def test_a_batch_that_an_edit_has_made_useless_is_closed_and_its_cost_counted(openai):
    openai.submit(2, price=PRICE)
    summary = openai.run(2, EDITED, price=PRICE, yes=True)
    assert summary.cost == pytest.approx(sum(sum(c.usage) for c in openai.sim.calls) * 50 / 1e6)
    assert openai.column("SELECT DISTINCT job_version FROM pipeline_results") == [EDITED.version]
    openai.assert_done_once(2)


def test_cancel_ends_the_batches_of_every_version(openai):
    openai.sim.hold_batches = True
    batch = openai.submit(2)
    openai.work(EDITED, cancel=True)
    assert batch.state == "cancelled"
    openai.assert_tidy()


def cancel_half_done_under_the_edited_job(user):
    user.sim.hold_batches = True
    user.submit(3).cancel(after=2)
    summary = user.work(EDITED, cancel=True)
    assert summary.stopped == "batches_pending"
    assert "collect it with that job file" in summary.message
    user.sim.hold_batches = False


def test_cancel_under_an_edited_job_keeps_the_finished_part_for_the_old_one(anyone):
    cancel_half_done_under_the_edited_job(anyone)
    assert anyone.work(ECHO).stopped is None
    assert anyone.sizes == [3, 1]
    anyone.assert_done_once(3)


def test_backfill_gives_up_what_cancel_has_kept(openai):
    cancel_half_done_under_the_edited_job(openai)
    openai.do(lambda pipeline: pipeline.backfill(EDITED))
    assert openai.work(EDITED).stopped is None
    openai.assert_done_once(3)
