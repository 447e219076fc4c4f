"""Stops that the user asks for: money, time, a count, and too many failures."""

import pytest

from tests.support.helpers import assert_consistent, column
from tests.support.processes import wait_until

# An output token costs a cent, so a reply costs 5 cents and could cost 20.
PRICED = ["--price", "0,10000", "--max-output-tokens", 20]
WORST_CALL = 0.2


def billed(sim):
    return sum(call.usage.output_tokens for call in sim.calls if call.usage) / 100


def test_max_cost_is_nearly_used_and_never_passed(site, sim):
    site.write_input(100)
    process = site.run(*PRICED, "--max-cost", 2)
    summary = process.ends_with(3)
    assert summary["stopped"] == "max_cost"
    assert "raise --max-cost" in process.log
    assert 2 - WORST_CALL - 0.01 <= billed(sim) <= 2
    assert summary["cost"] == pytest.approx(billed(sim))
    assert site.states().keys() == {"succeeded", "queued"}
    site.run().ends_with(0)
    site.assert_finished(100)


def test_max_cost_without_a_price_refuses_to_start(sqlite_site, sim):
    sqlite_site.write_input(1)
    assert "--price" in sqlite_site.run("--max-cost", 1).ends_with(2)["message"]
    assert not sim.calls


def test_a_named_budget_holds_across_workers_and_restarts(site, sim):
    site.enqueue(100)
    sim.latency_seconds = 0.01
    budget = [*PRICED, "--budget", "march", "--concurrency", 4]
    for worker in [site.work(*budget, "--max-cost", 4) for _ in range(2)]:
        assert worker.ends_with(3)["stopped"] == "max_cost"
    site.work(*budget, "--max-cost", 4).ends_with(3)
    assert 4 - WORST_CALL - 0.01 <= billed(sim) <= 4
    assert column(site.db, "SELECT used FROM pipeline_budgets") == [pytest.approx(billed(sim))]
    site.work(*budget, "--max-cost", 20).ends_with(0)
    site.assert_finished(100)


def test_a_named_budget_still_counts_the_calls_of_a_killed_worker(sqlite_site, sim):
    site = sqlite_site
    site.enqueue(100)
    budget = [*PRICED, "--budget", "march", "--max-cost", 4, "--concurrency", 4]
    site.hold_after(1)
    killed = site.work(*budget)
    sim.wait_for_calls(5)
    killed.kill()
    wait_until(lambda: not sim.stats.in_flight)
    sim.release()
    site.work(*budget).ends_with(3)
    assert 4 / 2 <= billed(sim) <= 4 - 4 * WORST_CALL


def test_a_deadline_leaves_the_rest_queued(site):
    site.write_input(50)
    assert site.run("--deadline", 0.3, "--rpm", 60).ends_with(3)["stopped"] == "deadline"
    assert site.states().keys() <= {"succeeded", "queued"}
    site.run().ends_with(0)
    site.assert_finished(50)


def test_a_limit_takes_that_many_and_the_last_run_is_done(site, sim):
    site.write_input(20)
    process = site.run("--limit", 10)
    assert process.ends_with(3)["stopped"] == "limit"
    assert "The same command goes on" in process.log
    assert site.states() == {"succeeded": 10, "queued": 10}
    site.run("--limit", 10).ends_with(0)
    site.assert_finished(20)


def test_a_run_in_which_most_fail_stops_unless_told_to_keep_going(site, sim):
    site.write_input(260)
    sim.respond = lambda call: {"wrong": 1}
    options = ["--repairs", 0, "--concurrency", 16, "--strategy", "prompt"]
    assert site.run(*options).ends_with(3)["stopped"] == "too_many_failures"
    assert 100 < site.states()["failed"] <= 100 + 2 * 16
    assert site.run(*options, "--keep-going").ends_with(4)["stopped"] is None
    assert site.states() == {"failed": 260}
    assert len(sim.calls) == 260
    assert_consistent(site.db)
