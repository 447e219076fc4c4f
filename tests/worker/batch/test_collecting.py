"""What becomes of each kind of result."""

import asyncio
import logging
import threading

import pytest
from pydantic import BaseModel

from pipeline import Job, SideEffect, UsageError
from tests.support.helpers import ECHO, echo, rows
from tests.support.simulator import CallTools, Disconnect, Error


def test_a_later_command_collects_and_live_workers_leave_the_tasks_alone(anyone):
    anyone.sim.hold_batches = True
    batch = anyone.submit(3)
    live = anyone.run(4, batch=False)
    assert (live.succeeded, live.remaining, live.stopped) == (1, 3, "batches_pending")
    assert anyone.work(no_wait=True).stopped == "batches_pending"
    assert (anyone.status().running, anyone.status().pending_batches) == (3, 1)
    batch.finish()
    assert anyone.work(no_wait=True).stopped is None
    assert anyone.sizes == [3]
    anyone.assert_done_once(4)


def test_missing_errored_and_expired_items_go_into_a_later_batch(anyone):
    batch = anyone.submit(6)
    batch.drop(next(iter(batch.items)))
    batch.expire(after=4)
    anyone.sim.script(Error(500))
    assert anyone.work(repairs=0).stopped is None
    assert anyone.sizes == [6, 4]
    anyone.assert_done_once(6)


def test_a_repair_goes_into_a_later_batch_and_names_its_parent(user):
    user.sim.script({"wrong": 1})
    user.submit(3)
    user.work_by_cron()
    assert user.sizes == [3, 1]
    assert user.sql("""
        SELECT p.outcome, a.reason, a.batch_id > p.batch_id
        FROM pipeline_attempts a JOIN pipeline_attempts p ON p.id = a.parent_id
    """) == [("contract_error", "repair", True)]
    user.assert_done_once(3)


@pytest.mark.parametrize(("answer", "tries"), [({}, 2), (Error(400, "No"), 1), (Error(500), 3)])
def test_a_document_that_never_passes_fails_alone(user, answer, tries):
    user.sim.respond = lambda call: answer if call.document == "text 1" else echo(call)
    summary = user.run(3)
    assert (summary.succeeded, summary.failed, summary.stopped) == (2, 1, None)
    assert len(user.sizes) == tries
    user.assert_tidy()


def test_errors_for_everything_stop_the_run_and_fail_no_document(anthropic):
    anthropic.sim.respond = lambda call: Error(500, "Broken")
    summary = anthropic.run(2)
    assert (summary.stopped, summary.failed, summary.remaining) == ("outage", 0, 2)
    assert "Broken" in summary.message


def test_a_rejected_strategy_steps_down_and_later_commands_remember(user):
    refusal = Error(400, "response_format json_schema is not supported")
    user.sim.respond = lambda call: refusal if call.strategy == "native" else echo(call)
    user.submit(2)
    assert user.work_by_cron().stopped is None
    user.run(3)
    assert [call.strategy for call in user.sim.calls] == ["native"] * 2 + ["tool"] * 3
    user.assert_done_once(3)


def test_a_named_strategy_that_is_rejected_stops_the_run(openai):
    openai.sim.respond = lambda call: Error(400, "response_format is not supported")
    summary = openai.run(2, strategy="native")
    assert (summary.stopped, summary.failed, openai.sizes) == ("strategy_rejected", 0, [2])


def test_a_model_that_rejects_forced_tools_is_asked_without_force(anthropic):
    refusal = Error(400, 'tool_choice: type "tool" and "any" are not supported')
    anthropic.sim.respond = lambda call: (
        refusal if call.tool_forced else CallTools((call.tool_names[-1], echo(call)))
    )
    anthropic.submit(2, strategy="tool")
    assert anthropic.work_by_cron(strategy="tool").stopped is None
    anthropic.assert_done_once(2)


@pytest.mark.parametrize("repairs", [0, 1])
def test_an_ignored_strategy_fails_no_document(openai, repairs):
    openai.sim.respond = lambda call: "Hello!" if call.strategy == "native" else echo(call)
    openai.submit(3, repairs=repairs)
    assert openai.work_by_cron(repairs=repairs).stopped is None
    openai.assert_done_once(3)


class Words(BaseModel):
    words: list[str]


@pytest.mark.parametrize("batch_size", [None, 3])
def test_a_long_documents_chunks_may_be_spread_over_batches(anthropic, batch_size):
    words = [f"word{n}." for n in range(200)]
    anthropic.sim.respond = lambda call: {"words": call.document.split()}
    job = Job("words", Words, chunk_size=400)
    anthropic.run([("long", " ".join(words))], job, batch_size=batch_size)
    assert set(anthropic.records("words")["long"]["words"]) == set(words)
    assert len({call.document for call in anthropic.sim.calls}) == sum(anthropic.sizes) > 3
    assert max(anthropic.sizes) == (batch_size or sum(anthropic.sizes))


def with_tool(sim, tool):
    def respond(call):
        if call.tool_results:
            return {"said": call.tool_results[0]}
        return CallTools(("note", {"text": call.document}))

    sim.respond = respond
    return Job("echo", ECHO.schema, tools=[SideEffect(tool)])


def test_tools_run_between_batches(user):
    noted = []

    def note(text: str) -> str:
        """Take a note."""
        noted.append(text)
        return text

    job = with_tool(user.sim, note)
    user.submit(2, job)
    user.work_by_cron(job)
    assert (sorted(noted), user.sizes) == (["text 0", "text 1"], [2, 2])
    user.assert_done_once(2)


def test_of_two_overlapping_collectors_one_reads_each_batch(anyone, caplog):
    caplog.set_level(logging.INFO, "pipeline")
    anyone.submit(5)
    downloading, may_go_on = threading.Event(), threading.Event()

    def stall(step):
        if step == "results":
            downloading.set()
            may_go_on.wait(60)

    async def overlap():
        first = asyncio.create_task(asyncio.to_thread(anyone.work))
        await asyncio.to_thread(downloading.wait, 60)
        second = await asyncio.to_thread(anyone.work, no_wait=True)
        may_go_on.set()
        return await first, second

    anyone.sim.on_batch_step = stall
    first, second = asyncio.run(overlap())
    assert (first.calls, second.calls, second.stopped) == (5, 0, "batches_pending")
    assert "another command is collecting it" in caplog.text
    anyone.assert_done_once(5)


def test_commands_that_race_submit_and_store_nothing_twice(anyone):
    anyone.do(lambda pipeline: pipeline.enqueue(ECHO, rows(30)))

    async def race():
        return await asyncio.gather(
            *(asyncio.to_thread(anyone.work, batch_size=4) for _ in range(3))
        )

    assert [summary.stopped for summary in asyncio.run(race())] == [None] * 3
    assert sum(anyone.sizes) == 30
    anyone.assert_done_once(30)


@pytest.mark.parametrize("step", ["upload", "create", "poll", "results", "delete"])
def test_a_lost_connection_at_any_step_is_got_over(openai, step):
    faults = {step: Disconnect()}
    openai.sim.on_batch_step = lambda now: faults.pop(now, None)
    assert openai.run(3).stopped is None
    assert (faults, openai.sizes) == ({}, [3])
    openai.assert_done_once(3)


def test_an_outage_is_waited_out_but_not_with_no_wait(openai):
    openai.submit(2)
    faults = [Error(503, "Back soon")] * 8
    openai.sim.on_batch_step = lambda step: faults.pop() if faults else None
    summary = openai.work(no_wait=True)
    assert summary.stopped == "outage"
    assert "Back soon" in summary.message
    assert openai.work(max_outage=0).stopped == "outage"
    assert openai.work().stopped is None
    openai.assert_done_once(2)


def test_a_key_that_may_not_delete_files_only_causes_a_warning(openai, caplog):
    openai.sim.on_batch_step = lambda step: Error(403) if step == "delete" else None
    assert openai.run(2).stopped is None
    assert "could not be deleted" in caplog.text


def test_a_deadline_ends_the_wait_and_leaves_the_batch_pending(openai):
    openai.sim.hold_batches = True
    openai.submit(2)
    assert openai.work(deadline=0.05).stopped == "deadline"
    assert openai.status().pending_batches == 1


def test_a_batch_can_be_collected_only_by_its_own_model(openai):
    openai.submit(2)
    with pytest.raises(UsageError, match="pending on openai:sim"):
        openai.work(model="openai:other")
