"""Slots, pauses, deadlines and budgets, and the line that explains each."""

import asyncio
import logging

import pytest

from pipeline import Model, Pipeline, run
from pipeline.concurrency import Gate
from pipeline.extraction.messages import Reply
from pipeline.options.methods import WorkOptions
from pipeline.providers.response import Limits, Response
from pipeline.worker.caller import Caller
from pipeline.worker.route import MOST_SLOTS, Route
from pipeline.worker.session import open_session
from pipeline.worker.stopping import Stop
from tests.providers.support import endpoint_at, prompt, request
from tests.support.clocks import VirtualClock
from tests.support.helpers import ECHO, echo, flags, on, rows, run_process, sql, write_jsonl
from tests.support.simulator import Error, Raw, Say

PER_DAY = {"error": {"message": "Quota.", "details": [{"quotaId": "RequestsPerDay"}]}}


async def route_after_a_slow_reply(sim, rpm, **options):
    clock = VirtualClock()
    route = Route("sim", endpoint_at(sim), WorkOptions(**options), 64, clock)
    ticket, number = await route.limiter.acquire(1, 1), route.traffic.begin()
    await clock.sleep(6)
    route.traffic.end(number, prompt())
    route.note_response(ticket, Response(Reply("{}"), limits=Limits(requests=rpm)))
    return route


@pytest.mark.parametrize(
    ("rpm", "least", "most"),
    [(None, 64, 64), (60, 64, 64), (3000, 300, 400), (1e6, 900, MOST_SLOTS)],
)
async def test_slots_grow_to_what_the_quota_needs(sim, rpm, least, most):
    assert least <= (await route_after_a_slow_reply(sim, rpm)).concurrency <= most


async def test_a_given_concurrency_stays_and_is_named_as_the_cause(sim):
    route = await route_after_a_slow_reply(sim, 3000, concurrency=64)
    for _ in range(route.concurrency):
        route.traffic.begin()
    assert route.concurrency == 64
    assert "22% of its quota: --concurrency 297" in route.explain().message


def test_the_command_line_passes_on_only_a_concurrency_that_was_typed(sim, tmp_path):
    crowd = asyncio.Event()

    async def respond(call):
        if len(sim.calls) > 70:
            crowd.set()
        await (asyncio.sleep(0.3) if len(sim.calls) == 1 else crowd.wait())
        return echo(call)

    sim.respond = respond
    (job := tmp_path / "job.py").write_text("from tests.support.helpers import ECHO as job\n")
    inputs = write_jsonl(tmp_path / "in.jsonl", rows(80))
    options = [*flags(sim), "--rpm", 60_000, "--db", tmp_path / "p.db", "--timeout", 20]
    assert run_process("run", job, inputs, *options).returncode == 0
    assert 70 <= sim.peak_in_flight < len(sim.calls) == 80


@pytest.mark.parametrize(
    "refusal", [Error(429, retry_after=3600), Error(503, retry_after=3600), Raw(429, PER_DAY)]
)
def test_a_paused_model_gives_way_to_its_fallback(sim, tmp_path, caplog, refusal):
    sim.respond = lambda c: refusal if c.model == "main" and len(sim.calls) > 5 else echo(c)
    models = [Model(f"openai:{name}", base_url=sim.base_url()) for name in ("main", "spare")]
    summary = run(ECHO, rows(40), db=tmp_path / "p.db", model=models, concurrency=4)
    assert (summary.succeeded, summary.stopped) == (40, None)
    assert sum(call.model == "main" for call in sim.calls) <= 9
    assert caplog.text.count("openai:main is throttled, and gets no call for 1 h") == 1


async def test_status_tells_of_a_long_pause(sim, db_url):
    sim.respond = lambda call: Error(429, "Come back later.", retry_after=3500)
    async with Pipeline(db_url) as pipeline:
        await pipeline.enqueue(ECHO, rows(3))
        working = asyncio.create_task(pipeline.work(ECHO, max_outage=7200, **on(sim)))
        async with asyncio.timeout(30):
            status = await pipeline.status(ECHO)
            while not any(worker.hindrance for worker in status.workers):
                await asyncio.sleep(0.05)
                status = await pipeline.status(ECHO)
        working.cancel()
        await asyncio.wait([working])
    assert "gets no call for 58" in status.workers[0].hindrance
    assert "Come back later" in status.workers[0].hindrance


async def test_the_rate_holds_after_a_wait_for_the_database(sim):
    clock, writable, settings = VirtualClock(), Gate(), WorkOptions(rpm=120)
    sent_at = []
    async with endpoint_at(sim) as endpoint, asyncio.TaskGroup() as group:
        route = Route("sim", endpoint, settings, 64, clock)
        caller, begin = (
            Caller([route], settings, None, Stop(), writable, clock),
            route.traffic.begin,
        )
        route.traffic.begin = lambda: sent_at.append(clock.seconds) or begin()
        for _ in range(20):
            group.create_task(caller.send(route, request()))
        for _ in range(500):
            await asyncio.sleep(0)
        await clock.sleep(10)
        writable.set()
    assert sent_at[-1] - sent_at[0] > 9


async def test_no_call_starts_that_the_deadline_would_cut_short(sim):
    models = [Model("openai:sim", base_url=sim.base_url())]
    async with open_session(models, WorkOptions(deadline=40), None, command="work") as session:
        traffic = session.route_at_work.traffic
        traffic.in_flight[number := traffic.begin()] -= 60
        traffic.end(number, prompt())
        await asyncio.sleep(0.01)
        assert "leaves no time for more calls, which take up to 60 s" in str(session.stop.reason)


@pytest.mark.parametrize("usual_calls", [0, 1, 30])
def test_reasoning_beyond_the_cap_oversteps_a_budget_by_one_call_at_most(
    sim, tmp_path, caplog, usual_calls
):
    caplog.set_level(logging.INFO)
    sim.latency_seconds = 0.02
    sim.respond = lambda call: Say(
        '{"said": ""}', output_tokens=50 if len(sim.calls) <= usual_calls else 15_000
    )
    limits = {"price": (1, 10), "max_cost": 1, "max_output_tokens": 200}
    summary = run(ECHO, rows(200), db=tmp_path / "p.db", **limits, **on(sim))
    assert summary.stopped == "max_cost"
    assert 0.8 < summary.cost < 1.15
    assert caplog.text.count("allows few calls at once") == 1


@pytest.mark.parametrize("name", [None, "march"])
def test_a_first_overrun_near_the_end_of_a_budget_is_the_only_one(sim, tmp_path, name):
    limits = {"price": (1, 10), "max_cost": 1, "max_output_tokens": 200, "budget": name}
    options = {"db": tmp_path / "p.db", **limits, **on(sim)}
    sim.script(Say('{"said": ""}', output_tokens=100, input_tokens=1))
    if name:
        run(ECHO, rows(1), **options)
        sql(options["db"], "UPDATE pipeline_budgets SET used = 0.9")
    else:
        options["max_cost"] = 0.35
    sim.script(*[Say('{"said": ""}', output_tokens=100)] * (1 if name else 39))
    sim.latency_seconds = 0.02
    sim.respond = lambda call: Say('{"said": ""}', output_tokens=32_000)
    assert run(ECHO, rows(80), **options).stopped == "max_cost"
    assert sum(call.usage.output_tokens == 32_000 for call in sim.calls) == 1
