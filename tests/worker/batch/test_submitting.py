"""How the queue is cut into batches, and what a refusal leads to."""

from dataclasses import replace

import anyio
import pytest

from pipeline import Job, Model, UsageError
from pipeline.providers.batch.openai_batches import OpenAIBatches
from pipeline.providers.presets import PRESETS
from tests.support.helpers import ECHO, Echo, echo, rows
from tests.support.simulator import Error


def limit_batches(monkeypatch, provider, **limits):
    preset = PRESETS[provider]
    changed = replace(preset, batches=preset.batches._replace(**limits))
    monkeypatch.setitem(PRESETS, provider, changed)


def test_batches_are_split_by_count_and_shuffled_results_find_their_documents(anyone):
    summary = anyone.run(10, batch_size=4)
    assert (summary.succeeded, summary.calls, summary.stopped) == (10, 10, None)
    assert anyone.sizes == [4, 4, 2]
    assert all(call.in_batch for call in anyone.sim.calls)
    anyone.assert_done_once(10)


def test_the_providers_own_count_beats_a_larger_batch_size(openai, monkeypatch):
    limit_batches(monkeypatch, "openai", max_requests=3)
    openai.run(5, batch_size=100)
    assert openai.sizes == [3, 2]


def test_batches_are_split_by_bytes(user, monkeypatch):
    limit_batches(monkeypatch, user.wire, max_bytes=26_000)
    summary = user.run([f"{n} " + "x" * 10_000 for n in range(5)])
    assert (summary.succeeded, user.sizes) == (5, [2, 2, 1])


def test_batch_tokens_caps_what_is_pending_for_all_jobs_together(openai):
    other = Job("other", Echo)
    openai.sim.max_queued_tokens = 750
    openai.do(lambda pipeline: pipeline.enqueue(other, rows(10)))
    openai.do(lambda pipeline: pipeline.enqueue(ECHO, rows(10)))
    assert openai.work([ECHO, other], batch_tokens=500).succeeded == 20
    assert len(openai.sizes) > 2
    assert set(openai.column("SELECT outcome FROM pipeline_batches")) == {"answered"}
    assert max(openai.column("SELECT tokens + tokens_ahead FROM pipeline_batches")) <= 500


def test_a_request_larger_than_batch_tokens_goes_alone(openai):
    assert openai.run(2, batch_tokens=1).succeeded == 2
    assert openai.sizes == [1, 1]


def test_a_queue_filled_by_another_job_is_not_waited_for(openai):
    openai.submit(3, Job("other", Echo))
    summary = openai.run(3, batch_tokens=10)
    assert (summary.stopped, openai.sizes) == ("batches_pending", [3])
    assert "another job" in summary.message


@pytest.mark.parametrize("batch_size", [None, 1])
def test_the_size_of_the_queue_is_learnt(user, batch_size):
    user.sim.max_queued_tokens = 300
    assert user.run(6, batch_size=batch_size).stopped is None
    assert "queue_full" in user.column("SELECT outcome FROM pipeline_batches")
    user.assert_done_once(6)


def test_the_size_of_the_queue_is_learnt_across_commands(openai):
    openai.sim.max_queued_tokens = 400
    openai.submit(8)
    assert openai.work_by_cron().stopped is None
    openai.assert_done_once(8)


def test_a_queue_with_no_room_at_all_stops_the_run_and_teaches_nothing(user):
    user.sim.max_queued_tokens = 1
    summary = user.run(4)
    assert (summary.stopped, summary.remaining) == ("batch_rejected", 4)
    assert "queue" in summary.message
    user.sim.max_queued_tokens = None
    assert user.work().succeeded == user.sizes[-1] == 4


def test_a_rejected_batch_stops_the_run_with_the_reason_and_fails_no_document(user):
    user.submit(3).fail("This project may not use batches")
    summary = user.work()
    assert (summary.stopped, summary.failed, summary.remaining) == ("batch_rejected", 0, 3)
    assert "This project may not use batches" in summary.message
    user.assert_tidy()
    user.work()
    user.assert_done_once(3)


def test_a_refusal_to_create_stops_the_run_with_the_reason(user):
    user.sim.on_batch_step = lambda step: Error(400, "No thanks") if step == "create" else None
    summary = user.run(3)
    assert (summary.stopped, user.status().queued) == ("batch_rejected", 3)
    assert "No thanks" in summary.message
    user.assert_tidy()


def test_cancelling_from_a_hosts_scope_frees_a_half_prepared_batch(openai, monkeypatch):
    upload = OpenAIBatches.upload

    async def cancel_after_the_upload(pipeline):
        async def stall(*arguments):
            await upload(*arguments)
            assert (len(openai.sim.files), (await pipeline.status("echo")).queued) == (1, 0)
            host.cancel()
            await anyio.sleep_forever()

        with monkeypatch.context() as patch, anyio.CancelScope() as host:
            patch.setattr(OpenAIBatches, "upload", stall)
            await pipeline.run(ECHO, rows(3), **openai.options())
        return host.cancelled_caught

    assert openai.do(cancel_after_the_upload)
    assert (openai.status().queued, openai.sizes) == (3, [])
    openai.assert_tidy()


def test_a_wrong_key_leaves_everything_queued(user):
    user.sim.api_key = "another"
    assert (user.run(3).stopped, user.status().queued) == ("bad_key", 3)
    user.assert_tidy()


def test_a_server_without_the_batch_endpoints_is_a_usage_error(user):
    with pytest.raises(UsageError, match="no batch API at this address"):
        user.run(3, base_url=user.sim.url + "/elsewhere")
    assert user.status().queued == 3
    user.assert_tidy()


def test_limit_counts_documents_and_not_their_repairs(anthropic):
    anthropic.sim.script({"wrong": 1})
    summary = anthropic.run(6, limit=3)
    assert (summary.stopped, summary.succeeded, summary.remaining) == ("limit", 3, 3)
    assert anthropic.sizes == [3, 1]
    anthropic.assert_tidy()


def test_limit_is_for_all_jobs_together(openai):
    other = Job("other", Echo)
    openai.do(lambda pipeline: pipeline.enqueue(other, rows(3)))
    openai.do(lambda pipeline: pipeline.enqueue(ECHO, rows(3)))
    assert openai.work([ECHO, other], limit=4).succeeded == 4


def test_a_fallback_model_gets_a_batch_of_its_own(openai):
    sim = openai.sim
    sim.respond = lambda c: {} if (c.wire, c.document) == ("openai", "text 1") else echo(c)
    fallback = Model("anthropic:sim", base_url=sim.base_url("anthropic"))
    openai.run(3, model=["openai:sim", fallback], repairs=0)
    assert [(b.wire, len(b.items)) for b in sim.batches] == [("openai", 3), ("anthropic", 1)]
    openai.assert_done_once(3)


def test_the_tasks_of_a_dead_live_worker_are_taken_over(openai):
    openai.do(lambda pipeline: pipeline.enqueue(ECHO, rows(2)))
    openai.sql("UPDATE pipeline_tasks SET state = 'running', lease_expires_at = queued_at")
    openai.work()
    openai.assert_done_once(2)
