"""A real process is killed at each step, and the next command goes on from there."""

import threading

import pytest

from pipeline import Job, load_job
from tests.support.helpers import Echo, rows, run_process
from tests.support.processes import running
from tests.support.simulator import Disconnect, Error
from tests.worker.batch.user import User

JOB_FILE = """
import os, signal
from pydantic import BaseModel
from pipeline import Job
from pipeline.worker.batch import collect

class Echo(BaseModel, extra="forbid"):
    said: str

def crash(record, text):
    if text == os.environ.get("CRASH_AT"):
        os.kill(os.getpid(), signal.SIGKILL)

if "CRASH_AT" in os.environ:
    collect.PAGE = 2

job = Job("echo", Echo, checks=[crash])
"""


@pytest.fixture
def job_file(tmp_path):
    path = tmp_path / "echo.py"
    path.write_text(JOB_FILE)
    return path


def start(user, job_file, *more):
    user.do(lambda pipeline: pipeline.enqueue(load_job(job_file), rows(5)))
    return running(*user.arguments("work", job_file, *more))


def kill_after(step, user, job_file, *more):
    reached, killed = threading.Event(), threading.Event()

    def stall(now):
        if now == step:
            reached.set()
            killed.wait(60)

    user.sim.on_batch_step = stall
    with start(user, job_file, *more):
        has_reached = reached.wait(60)
    user.sim.on_batch_step = None
    killed.set()
    assert has_reached


def test_after_upload_the_file_is_deleted_and_the_budget_is_given_back(openai, job_file):
    priced = ["--price=0,10000", "--max-output-tokens=200"]  # $1 a request, at worst.
    kill_after("upload", openai, job_file, "--budget=b", "--max-cost=5", *priced)
    assert len(openai.sim.files) == 1
    assert openai.column("SELECT used FROM pipeline_budgets") == [pytest.approx(5)]
    summary = openai.work(budget="b", max_cost=5, price=(0, 10_000), max_output_tokens=200)
    assert (summary.stopped, openai.sizes) == (None, [5])
    openai.assert_done_once(5)


def test_after_create_the_batch_is_found_by_its_key(sim, postgres_url, job_file):
    user = User(sim, "openai", postgres_url)
    kill_after("create", user, job_file)
    assert user.work().stopped is None
    assert user.sizes == [5]
    user.assert_done_once(5)


def test_after_create_on_anthropic_the_operator_settles_it(anthropic, job_file):
    kill_after("create", anthropic, job_file)
    (batch,) = anthropic.sim.batches
    for adopt in (None, "msgbatch_mistyped"):
        summary = anthropic.work(adopt=adopt)
        assert summary.stopped == "batch_in_doubt"
        assert batch.id in summary.message
    assert anthropic.work(adopt=batch.id).stopped is None
    assert anthropic.sizes == [5]
    anthropic.assert_done_once(5)


def test_halfway_through_the_download_nothing_is_lost(anthropic, job_file):
    kill_after("results", anthropic, job_file)
    assert anthropic.work().calls == 5
    assert anthropic.sizes == [5]
    anthropic.assert_done_once(5)


def test_halfway_through_storing_only_the_rest_is_stored(anyone, job_file, monkeypatch):

    anyone.do(lambda pipeline: pipeline.enqueue(load_job(job_file), rows(5)))
    with monkeypatch.context() as patch:
        patch.setenv("CRASH_AT", "text 3")
        died = run_process(*anyone.arguments("work", job_file))
    assert (died.returncode, anyone.status().succeeded) == (-9, 2)
    assert anyone.work().calls == 3
    assert anyone.sizes == [5]
    anyone.assert_done_once(5)


def test_a_batch_that_is_listed_late_is_not_submitted_again(user):
    def show_only_after_a_listing(step):
        for batch in user.sim.batches:
            batch.deleted = step == "create"
        return Error(504, "Gateway timeout") if step == "create" else None

    user.sim.on_batch_step = show_only_after_a_listing
    if user.run(3, max_outage=5).stopped == "batch_in_doubt":
        user.work(adopt=user.sim.batches[0].id)
    assert user.sizes == [3]
    user.assert_done_once(3)


def leave_in_doubt(user):
    user.sim.on_batch_step = lambda step: Disconnect() if step == "create" else None
    assert user.run(3).stopped == "batch_in_doubt"
    user.sim.on_batch_step = None
    return user.sim.batches[-1]


def test_adopting_none_sends_the_documents_again(anthropic):
    leave_in_doubt(anthropic)
    assert anthropic.work(adopt="none").stopped is None
    assert anthropic.sizes == [3, 3]
    anthropic.assert_done_once(3)


def test_there_is_no_doubt_if_no_unknown_batch_fits(anthropic):
    anthropic.run(3, Job("other", Echo))
    leave_in_doubt(anthropic).deleted = True
    assert anthropic.work().stopped is None
    assert len(anthropic.records()) == 3


def test_adopting_someone_elses_batch_stores_none_of_its_replies(anthropic, tmp_path):
    stranger = User(anthropic.sim, "anthropic", str(tmp_path / "stranger.db"))
    foreign = stranger.submit(rows(3, start=10))
    leave_in_doubt(anthropic)
    assert anthropic.work(adopt=foreign.id).stopped is None
    assert not foreign.deleted
    anthropic.assert_done_once(3)
