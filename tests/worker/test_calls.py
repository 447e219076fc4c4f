"""Retries, fallbacks and strategies, over real HTTP and in virtual time."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from pipeline import Model, Stopped, run
from pipeline.extraction.attempts import History
from pipeline.extraction.job.job import compiled_job
from pipeline.extraction.masking.mask import Mask
from pipeline.extraction.messages import Reply
from pipeline.extraction.subject import Subject
from pipeline.options.methods import WorkOptions
from pipeline.providers.endpoint import Endpoint
from pipeline.providers.response import Fault, Remedy, Response
from pipeline.worker.caller import Caller
from pipeline.worker.driver import extract_document
from pipeline.worker.journal import Journal
from pipeline.worker.route import Route
from pipeline.worker.stopping import Stop
from tests.support.clocks import VirtualClock
from tests.support.helpers import ECHO, column, echo, on, rows, sql
from tests.support.simulator import Disconnect, Error, Raw, Refusal, Say

REJECTION = Error(400, "'json_schema' is not supported with this model")


async def converse(sim, models=("sim",), **options):
    clock, history, settings, ready = (
        VirtualClock(),
        History(),
        WorkOptions(**options),
        asyncio.Event(),
    )
    ready.set()
    async with AsyncExitStack() as stack:
        routes = []
        for name in models:
            endpoint = Endpoint(Model(f"openai:{name}", base_url=sim.base_url("openai")))
            routes.append(
                Route(name, await stack.enter_async_context(endpoint), settings, 8, clock)
            )
        caller = Caller(routes, settings, None, Stop(), ready, clock)
        ending = await extract_document(
            compiled_job(ECHO), Subject("hello", None, Mask()), history, caller, Journal()
        )
    return ending, [(a.reason, a.outcome) for a in history.attempts], clock.seconds


@pytest.mark.parametrize("status", [429, 503])
async def test_retry_after_is_honoured(sim, status):
    sim.script(Error(status, retry_after=42))
    _, lineage, waited = await converse(sim)
    assert lineage == [("first", "transport_error"), ("retry", "ok")]
    assert 42 <= waited < 43


async def test_transport_faults_use_up_no_repair(sim):
    sim.script(Error(500), {"said": 1}, Disconnect(), Raw(502, "<html>Bad gateway</html>", {}))
    ending, lineage, _ = await converse(sim)
    assert [reason for reason, _ in lineage] == ["first", "retry", "repair", "retry", "retry"]
    assert ending.verdict.record == {"said": "hello"}


async def test_any_number_of_429s_fails_no_document(sim):
    sim.script(*[Error(429, retry_after=1)] * 40)
    ending, lineage, _ = await converse(sim)
    assert (ending.verdict.record, len(lineage)) == ({"said": "hello"}, 41)


async def test_a_lone_document_that_draws_500s_fails_once_the_provider_proves_well(sim):
    sim.respond = lambda call: Error(500) if call.document == "hello" else echo(call)
    ending, lineage, _ = await converse(sim)
    assert ending.error.code == "server_error"
    assert ("health_check", "alive") in lineage


async def test_a_short_document_that_alone_draws_429s_fails_in_the_end(sim):
    sim.respond = lambda call: Error(429) if call.document == "hello" else echo(call)
    ending, lineage, _ = await converse(sim)
    assert (ending.error.code, lineage.count(("health_check", "alive"))) == ("rate_limited", 4)


async def test_an_outage_stops_the_run_and_fails_nothing(sim):
    sim.respond = lambda call: Error(500)
    with pytest.raises(Stopped, match="--max-outage"):
        await converse(sim, max_outage=60)
    assert len(sim.calls) < 40


async def test_an_outage_leaves_no_slow_pace_behind(sim):
    clock = VirtualClock()
    endpoint = Endpoint(Model("openai:sim", base_url=sim.base_url("openai")))
    route = Route("sim", endpoint, WorkOptions(), 8, clock)
    answered, overloaded = Response(Reply("{}")), Response(Fault(Remedy.WAIT, "overloaded", ""))
    for response in [answered] * 20 + [overloaded] * 10 + [answered]:
        await clock.sleep(1)
        route.note_response(await route.limiter.acquire(1, 1), response)
    recovered_at = clock.seconds
    assert [(await route.limiter.acquire(1, 1)).sent_at for _ in range(50)] == [recovered_at] * 50


async def test_an_unknown_400_is_the_documents_fault_only_if_others_pass(sim):
    sim.script(Error(400, "no"))
    ending, _, _ = await converse(sim)
    assert ending.error.code == "request_rejected"
    sim.respond = lambda call: Error(400, "no")
    with pytest.raises(Stopped, match="Every request"):
        await converse(sim)


async def test_each_model_gets_its_call_and_its_repair(sim):
    sim.respond = lambda call: {"said": 1}
    ending, lineage, _ = await converse(sim, models=("a", "b"))
    assert [call.model for call in sim.calls] == ["a", "a", "b", "b"]
    assert [reason for reason, _ in lineage] == ["first", "repair", "fallback", "repair"]
    assert ending.error.issues[0].path == "/said"


async def test_a_refusal_is_not_repaired(sim):
    sim.script(Refusal("No."))
    ending, lineage, _ = await converse(sim)
    assert (ending.error.code, lineage) == ("refused", [("first", "refused")])


async def test_a_cut_reply_is_not_shown_back_and_the_cap_is_raised(sim):
    sim.script(Say('{"said": "hel', finish="length"))
    await converse(sim)
    first, second = sim.calls
    assert second.body["messages"] == first.body["messages"]
    assert second.max_output_tokens > first.max_output_tokens


@pytest.mark.parametrize("answer", [REJECTION, "It is a greeting."])
@pytest.mark.parametrize("works", ["tool", "prompt"])
@pytest.mark.parametrize("repairs", [0, 1])
def test_auto_wastes_a_handful_of_calls_and_no_document(sim, tmp_path, answer, works, repairs):
    def respond(call):
        if call.strategy in (works, "prompt"):
            return echo(call)
        is_tool_rejection = call.strategy == "tool" and answer is REJECTION
        return Error(400, "does not support tools") if is_tool_rejection else answer

    sim.respond = respond
    summary = run(ECHO, rows(200), db=tmp_path / "p.db", repairs=repairs, **on(sim))
    assert (summary.succeeded, summary.failed) == (200, 0)
    assert len(sim.calls) <= 206
    assert sum(call.strategy == works for call in sim.calls) >= 194


@pytest.mark.parametrize("answer", [REJECTION, "It is a greeting."])
def test_a_named_strategy_is_never_swapped(sim, tmp_path, answer):
    sim.respond = lambda call: answer
    summary = run(ECHO, rows(100), db=tmp_path / "p.db", strategy="native", **on(sim))
    assert summary.stopped == "strategy_rejected"
    assert {call.strategy for call in sim.calls} == {"native"}
    assert summary.remaining > 90


def test_concurrency_is_a_ceiling_that_is_reached(sim, tmp_path):
    eighth_has_arrived = asyncio.Event()

    async def respond(call):
        if len(sim.calls) > 8:
            eighth_has_arrived.set()
        if len(sim.calls) > 1:
            await eighth_has_arrived.wait()
        return echo(call)

    sim.respond = respond
    run(ECHO, rows(60), db=tmp_path / "p.db", concurrency=8, **on(sim))
    assert sim.peak_in_flight == 8


def test_every_call_is_a_row_linked_to_its_parent(sim, db_url):
    sim.script(Error(500), {"said": 1}, '```json\n{"said": "ok"}\n```')
    run(ECHO, ["hello"], db=db_url, price=(1, 2), **on(sim))
    assert sql(
        db_url, "SELECT id, parent_id, reason, outcome FROM pipeline_attempts ORDER BY 1"
    ) == [
        (1, None, "first", "transport_error"),
        (2, 1, "retry", "contract_error"),
        (3, 2, "repair", "ok"),
    ]
    assert "/said" in sim.calls[2].last_user_text
    priced = "SELECT input_tokens, output_tokens, cost, mends FROM pipeline_attempts WHERE id = 3"
    [(tokens_in, tokens_out, cost, mends)] = sql(db_url, priced)
    assert (cost, mends) == (pytest.approx((tokens_in + 2 * tokens_out) / 1e6), '["fence"]')


def test_a_reply_that_a_database_would_refuse_takes_no_other_with_it(sim, db_url):
    odd = {"text 1": '{"said": "a\\u0000b"}', "text 2": "\x00 \ud800", "text 3": '{"\\ud800": 1}'}
    sim.respond = lambda call: odd.get(call.document) or echo(call)
    summary = run(ECHO, rows(10), db=db_url, **on(sim))
    assert (summary.succeeded, summary.failed) == (7, 3)


def test_a_key_that_the_server_echoes_reaches_no_table(sim, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    sim.respond = lambda call: Error(401, "Incorrect API key provided: sk-very-secret")
    summary = run(ECHO, rows(3), db=tmp_path / "p.db", **on(sim))
    assert summary.stopped == "bad_key"
    assert column(tmp_path / "p.db", "SELECT code FROM pipeline_attempts") == ["bad_key"]
    assert b"very-secret" not in (tmp_path / "p.db").read_bytes() + summary.message.encode()
