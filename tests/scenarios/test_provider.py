"""A provider that refuses everything, goes down, or chokes on one document."""

import pytest

from tests.support.helpers import column, echo
from tests.support.simulator import Error

REFUSALS = {
    "bad_key": Error(401, "Incorrect API key provided.", "invalid_api_key"),
    "no_credit": Error(429, "You exceeded your current quota.", "insufficient_quota"),
    "unknown_model": Error(404, "The model `sim` does not exist.", "model_not_found"),
}


@pytest.mark.parametrize("code", REFUSALS)
def test_a_refusal_of_everything_stops_the_run_and_fails_no_document(site, sim, code):
    site.write_input(100)
    sim.respond = lambda call: REFUSALS[code]
    process = site.run()
    assert process.ends_with(3)["stopped"] == code
    assert REFUSALS[code].message.rstrip(".") in process.log
    assert len(sim.calls) <= 3
    assert site.states() == {"queued": 100}
    sim.respond = echo
    site.run().ends_with(0)
    site.assert_finished(100)


def test_credit_that_runs_out_midway_fails_no_document(sqlite_site, sim):
    site = sqlite_site
    site.write_input(100)
    sim.respond = lambda call: echo(call) if len(sim.calls) <= 30 else REFUSALS["no_credit"]
    assert site.run("--concurrency", 8).ends_with(3)["stopped"] == "no_credit"
    assert site.states().keys() == {"succeeded", "queued"}
    sim.respond = echo
    site.run().ends_with(0)
    site.assert_finished(100)


def test_an_outage_pauses_the_run_until_a_probe_is_answered(site, sim):
    site.write_input(20)
    sim.respond = lambda call: echo(call) if len(sim.calls) <= 3 else Error(503)
    process = site.run("--concurrency", 4)
    process.wait_for_log("is down")
    sim.wait_for_calls(len(sim.calls) + 1)
    # Until the outage is known, each of the 4 slots may be lent while its call waits for a retry.
    assert len({call.document for call in sim.calls} - {"Hello."}) <= 3 + 2 * 4
    sim.respond = echo
    process.ends_with(0)
    assert "answers again" in process.log
    site.assert_finished(20)


def test_an_outage_beyond_its_limit_stops_the_run(sqlite_site, sim):
    site = sqlite_site
    site.write_input(20)
    sim.respond = lambda call: Error(503)
    assert site.run("--max-outage", 0.2).ends_with(3)["stopped"] == "outage"
    assert site.states() == {"queued": 20}


def test_an_outage_moves_the_work_to_the_fallback(site, sim):
    models = [f"Model('openai:{name}', base_url='{sim.base_url()}')" for name in ("main", "spare")]
    site.write_job(options=f"models=[{', '.join(models)}]")
    site.write_input(60)
    sim.respond = lambda call: (
        Error(503) if call.model == "main" and len(sim.calls) > 10 else echo(call)
    )
    site.start("run", "job.py", "input.jsonl", "--concurrency", 8).ends_with(0)
    site.assert_finished(60)
    assert column(site.db, "SELECT model FROM pipeline_results").count("openai:spare") >= 50


def test_a_document_that_always_draws_a_500_fails_alone(site, sim):
    site.write_input(30)
    sim.respond = lambda call: Error(500) if call.document == "text 7" else echo(call)
    site.run().ends_with(4)
    site.assert_finished(30, failed=["d7"])
    assert column(site.db, "SELECT code FROM pipeline_failures") == ["server_error"]
