"""Processes that die, freeze, or are killed by a document."""

import random
import signal
import sqlite3
import time
from contextlib import closing

import pytest

from tests.support.helpers import assert_consistent, column, echo, flags, sql
from tests.support.processes import wait_until
from tests.support.simulator import CallTools


def test_the_same_command_finishes_after_kills_at_random_moments(site, sim):
    chance, kills, concurrency = random.Random(5), 4, 8
    sim.latency_seconds = 0.01
    site.write_input(200)
    for _ in range(kills):
        enough = len(sim.calls) + chance.randint(5, 25)
        process = site.run("--concurrency", concurrency)
        sim.wait_for_calls(enough)
        time.sleep(chance.uniform(0, 0.03))
        process.kill()
        assert_consistent(site.db)
    site.run().ends_with(0)
    # A worker holds its calls in flight, and as many again that wait or are not yet committed.
    site.assert_finished(200, paid_twice=kills * 2 * concurrency)


def test_a_kill_among_packs_pays_again_for_few(sqlite_site, sim):
    site, concurrency, pack = sqlite_site, 2, 5
    site.write_input(120)
    process = site.run("--concurrency", concurrency, "--pack", pack)
    site.hold_after(10)
    sim.wait_for_calls(11)
    process.kill()
    sim.release()
    site.run("--pack", pack).ends_with(0)
    site.assert_finished(120)
    assert 120 < sum(len(call.pack) or 1 for call in sim.calls) <= 120 + 2 * concurrency * pack


KILL_BEFORE_A_STATEMENT = """
from sqlalchemy import Engine, event

awaited = {phrases!r}

@event.listens_for(Engine, "before_cursor_execute")
def watch(connection, cursor, statement, *rest):
    if awaited[0] in statement:
        del awaited[0]
        if not awaited:
            os.kill(os.getpid(), signal.SIGKILL)
"""


def enqueue_until_killed(site, *phrases):
    """Waits for a statement with each phrase in turn, and dies just before the last one."""
    site.write_job(KILL_BEFORE_A_STATEMENT.format(phrases=list(phrases)))
    process = site.start("enqueue", "job.py", "input.jsonl")
    assert process.wait() == -signal.SIGKILL, process.log
    site.write_job()


def test_a_kill_during_enqueue_loses_and_doubles_nothing(site):
    count = 5100  # This is more than one transaction takes.
    site.write_input(count)
    # The first page is committed, and the second is written but not yet counted.
    enqueue_until_killed(site, *["INTO pipeline_documents", "UPDATE pipeline_jobs"] * 2)
    assert_consistent(site.db)
    kept = site.count("pipeline_documents")
    assert 0 < kept < count
    assert site.count("pipeline_tasks") == kept
    assert site.start("enqueue", "job.py", "input.jsonl").ends_with(0)["new"] == count - kept
    assert_consistent(site.db)
    assert site.states() == {"queued": count}
    assert site.count("pipeline_tasks") == count


@pytest.mark.empty_database
def test_a_kill_while_the_tables_are_made_leaves_a_usable_database(site):
    site.write_input(5)
    enqueue_until_killed(site, *["CREATE TABLE"] * 5)
    # Here all the tables are made, but the format is not yet recorded.
    enqueue_until_killed(site, "CREATE VIEW", "INTO pipeline_schema_version")
    site.run().ends_with(0)
    site.assert_finished(5)


def test_a_paid_reply_that_was_committed_is_repaired_and_not_asked_for_again(sqlite_site, sim):
    site = sqlite_site

    def respond(call):
        sim.hold()
        return {"wrong": 1}

    sim.respond = respond
    site.write_input(1)
    process = site.run()
    sim.wait_for_calls(2)
    wait_until(lambda: site.count("pipeline_attempts"))
    process.kill()
    wait_until(lambda: not sim.stats.in_flight)
    sim.respond = lambda call: {"said": "text 0"}
    sim.release()
    site.run().ends_with(0)
    site.assert_finished(1, paid_twice=1)
    assert column(site.db, "SELECT reason FROM pipeline_attempts ORDER BY id") == [
        "first",
        "repair",
    ]


def freeze_between_transactions(site, process):
    """Frozen inside one, it would keep everyone waiting for its locks."""
    while True:
        with site.write_lock():
            process.send(signal.SIGSTOP)
        if not site.is_sqlite or is_unlocked(site.db):
            return
        process.send(signal.SIGCONT)


def is_unlocked(path):
    with closing(sqlite3.connect(path, timeout=0.1)) as connection:
        try:
            connection.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return False
    return True


def test_a_frozen_worker_cannot_overwrite_its_successor(site, sim):
    site.enqueue(12)
    site.hold_after(1)
    sleeper = site.work("--lease-seconds", 1, "--concurrency", 4)
    sim.wait_for_calls(5)
    freeze_between_transactions(site, sleeper)
    sim.respond = lambda call: {"said": "stale"}
    sim.release()
    wait_until(lambda: not sim.stats.in_flight)
    sim.respond = echo
    site.work("--lease-seconds", 1).ends_with(0)

    sleeper.send(signal.SIGCONT)
    sleeper.ends_with(0)
    site.assert_finished(12, paid_twice=4)
    late = column(site.db, "SELECT reply FROM pipeline_attempts WHERE late")
    assert late == ['{"said": "stale"}'] * 4
    assert site.status()["calls"] == len(sim.calls)


def test_a_woken_worker_makes_no_call_for_what_it_has_lost(sqlite_site, sim):
    site = sqlite_site
    site.enqueue(3)
    sleeper = site.work("--lease-seconds", 1, "--rpm", 60)
    wait_until(lambda: site.count("pipeline_results"))
    freeze_between_transactions(site, sleeper)
    site.work("--lease-seconds", 1).ends_with(0)
    calls = len(sim.calls)
    sleeper.send(signal.SIGCONT)
    sleeper.ends_with(0)
    assert len(sim.calls) == calls
    site.assert_finished(3, paid_twice=1)


FREEZE_IN_A_STATEMENT = """
from pipeline.store.queue import commit
from pipeline.store.engine import drivers

drivers.FROZEN_SECONDS = 0.5

def conclude(locked, *rest, conclude=commit._finish):
    if Path("freeze").exists():
        # The server is left waiting for the end of a pipeline of statements.
        link = locked.tx.connection.connection.driver_connection.pgconn
        link.enter_pipeline_mode()
        link.send_prepare(b"", b"SELECT 1")
        link.send_flush_request()
        link.flush()
        Path("freeze").unlink()
        os.kill(os.getpid(), signal.SIGSTOP)
    conclude(locked, *rest)

commit._finish = conclude
"""


def test_a_worker_frozen_in_a_statement_loses_its_locks(postgres_url, deploy):
    site = deploy(postgres_url)
    site.write_job(FREEZE_IN_A_STATEMENT)
    site.enqueue(6)
    freeze = site.folder / "freeze"
    freeze.touch()
    sleeper = site.work("--lease-seconds", 1, "--concurrency", 2)
    wait_until(lambda: not freeze.exists())
    site.work("--lease-seconds", 1).ends_with(0)
    sleeper.send(signal.SIGCONT)
    assert sleeper.ends_with(0)["succeeded"] == 0
    site.assert_finished(6, paid_twice=2)
    assert site.count("pipeline_attempts WHERE late") >= 1


def run_until_it_survives(site, death):
    for _ in range(8):
        process = site.run("--concurrency", 4)
        if process.wait() != death:
            return process
    raise AssertionError("It dies every time.")


def test_a_document_that_kills_the_process_fails_alone(site):
    site.write_job(
        "def fatal(record, text):\n"
        "    if text == 'text 5':\n"
        "        os.kill(os.getpid(), signal.SIGKILL)",
        "checks=[fatal]",
    )
    site.write_input(12)
    run_until_it_survives(site, -signal.SIGKILL).ends_with(4)
    site.assert_finished(12, failed=["d5"], paid_twice=3 * 8)
    assert column(site.db, "SELECT code FROM pipeline_failures") == ["worker_crashed"]


def test_a_document_that_meets_a_bug_of_ours_fails_alone(sqlite_site):
    site = sqlite_site
    site.write_job(
        "def plan(job, policy, text, history, plan=driver.plan):\n"
        "    assert text != 'text 5'\n"
        "    return plan(job, policy, text, history)\n"
        "driver.plan = plan"
    )
    site.write_input(12)
    run_until_it_survives(site, 1).ends_with(4)
    site.assert_finished(12, failed=["d5"])


SEND = """
def send(to: str) -> str:
    with open("outbox", "a") as outbox:
        print(to, file=outbox)
    while Path("slow").exists():
        time.sleep(0.01)
    return "Sent."
"""


def kill_during_a_side_effect(site, sim):
    sim.respond = lambda call: (
        echo(call) if call.tool_results else CallTools(("send", {"to": "ann"}))
    )
    site.write_job(SEND, "tools=[SideEffect(send)]")
    site.write_input(1)
    slow, outbox = site.folder / "slow", site.folder / "outbox"
    slow.touch()
    outbox.touch()
    process = site.run()
    wait_until(outbox.read_text)
    process.kill()
    slow.unlink()
    site.run().ends_with(4)
    assert sql(site.db, "SELECT code FROM pipeline_failures") == [("effect_unknown",)]
    return outbox


def test_a_side_effect_cut_short_is_not_repeated_until_a_person_settles_it(site, sim):
    outbox = kill_during_a_side_effect(site, sim)
    site.start("replay", "job.py", *flags(sim)).ends_with(4)
    site.start("settle", "echo", "d0", "--happened").ends_with(0)
    site.start("replay", "job.py", *flags(sim)).ends_with(0)
    assert outbox.read_text() == "ann\n"
    site.assert_finished(1, paid_twice=4)


def test_a_side_effect_that_did_not_happen_runs_on_replay(sqlite_site, sim):
    site = sqlite_site
    outbox = kill_during_a_side_effect(site, sim)
    outbox.write_text("")
    site.start("settle", "echo", "d0", "--not-happened").ends_with(0)
    site.start("replay", "job.py", *flags(sim)).ends_with(0)
    assert outbox.read_text() == "ann\n"
    site.assert_finished(1, paid_twice=3)


def test_no_side_effect_starts_once_the_worker_is_stopping(sqlite_site, sim):
    site = sqlite_site
    site.write_job(SEND, "tools=[SideEffect(send)]")
    site.write_input(1)
    sim.script(CallTools(("send", {"to": "ann"})))
    sim.hold()
    process = site.run()
    sim.wait_for_calls(1)
    process.send(signal.SIGTERM)
    process.wait_for_log("Stopping")
    sim.release()
    process.ends_with(3)
    assert not (site.folder / "outbox").exists()
    site.run().ends_with(0)
    assert (site.folder / "outbox").read_text() == "ann\n"
    site.assert_finished(1, paid_twice=1)


def test_a_check_that_outlasts_the_lease_does_not_lose_it(site, sim):
    slow = """
def slow(record, text):
    Path("checking").touch()
    while not Path("checked").exists():
        time.sleep(0.01)
"""
    site.write_job(slow, "checks=[slow]")
    site.write_input(1)
    worker = site.run("--lease-seconds", 1)
    wait_until((site.folder / "checking").exists)
    expiries = set()
    query = "SELECT lease_expires_at FROM pipeline_tasks"
    wait_until(lambda: expiries.update(column(site.db, query)) or len(expiries) > 3)
    (site.folder / "checked").touch()
    worker.ends_with(0)
    site.assert_finished(1)
