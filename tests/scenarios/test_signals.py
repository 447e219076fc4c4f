"""Asking a process to stop, and a worker that otherwise never does."""

import json
import signal

import pytest

from tests.support.helpers import column
from tests.support.processes import wait_until


def start_with_calls_in_flight(site, *options):
    site.write_input(30)
    site.hold_after(1)
    process = site.run("--concurrency", 4, *options)
    site.sim.wait_for_calls(5)
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["INT", "TERM"])
def test_a_signal_commits_the_calls_in_flight_and_hands_back_the_rest(site, sim, number):
    process = start_with_calls_in_flight(site)
    process.send(number)
    process.wait_for_log("a second signal")
    sim.release()
    summary = process.ends_with(3)
    assert (summary["stopped"], summary["succeeded"], summary["remaining"]) == ("signal", 5, 25)
    assert site.states() == {"succeeded": 5, "queued": 25}
    site.run().ends_with(0)
    site.assert_finished(30)


def test_calls_that_outlast_the_drain_are_noted_and_their_documents_handed_back(sqlite_site, sim):
    site = sqlite_site
    site.write_job("live.DRAIN_SECONDS = 0.1")
    process = start_with_calls_in_flight(site)
    process.send(signal.SIGTERM)
    process.ends_with(3)
    assert site.states() == {"succeeded": 1, "queued": 29}
    assert site.count("pipeline_attempts WHERE code = 'abandoned'") == 4
    sim.release()
    site.run().ends_with(0)
    site.assert_finished(30, paid_twice=4)


def test_a_second_signal_exits_without_waiting(site, sim):
    process = start_with_calls_in_flight(site)
    process.send(signal.SIGINT)
    process.wait_for_log("a second signal")
    process.send(signal.SIGINT)
    assert process.wait() == 3
    assert site.states()["running"] >= 4
    sim.release()
    site.run().ends_with(0)
    site.assert_finished(30, paid_twice=5)


def test_a_signal_during_enqueue_ends_it_cleanly(site):
    site.enqueue(1)
    site.write_input(2)
    with site.write_lock():
        process = site.run()
        process.wait_for_log("locked by another program")
        process.send(signal.SIGTERM)
        assert process.ends_with(3)["stopped"] == "signal"
    site.run().ends_with(0)
    site.assert_finished(2)


def test_a_signal_ends_a_wait_for_the_database(site, sim):
    process = start_with_calls_in_flight(site)
    with site.write_lock():
        sim.release()
        process.send(signal.SIGTERM)
        assert process.ends_with(3)["stopped"] == "database"
    site.run().ends_with(0)
    site.assert_finished(30, paid_twice=8)


def test_a_follower_takes_new_documents_shows_in_status_and_logs_json(site):
    site.enqueue(3)
    follower = site.work("--follow", "--log-format", "json")
    follower.wait_for_log("Waiting for new documents")
    site.enqueue(10)
    wait_until(lambda: site.count("pipeline_results") == 10)
    assert [worker["pid"] for worker in site.status()["workers"]] == [follower.pid]

    follower.send(signal.SIGTERM)
    assert follower.ends_with(0)["succeeded"] == 10
    status = site.status()
    assert (status["workers"], status["last_run"]["stopped"]) == ([], None)
    assert status["last_success_at"]
    assert column(site.db, "SELECT stopped FROM pipeline_runs") == ["signal"]
    for line in follower.log.splitlines():
        assert json.loads(line).keys() >= {"time", "level", "message"}
    site.assert_finished(10)


def test_a_follower_can_start_before_its_job_has_any_documents(sqlite_site):
    site = sqlite_site
    follower = site.work("--follow")
    follower.wait_for_log("Waiting for new documents")
    site.enqueue(3)
    wait_until(lambda: site.count("pipeline_results") == 3)
    follower.send(signal.SIGINT)
    follower.ends_with(0)
    site.assert_finished(3)
