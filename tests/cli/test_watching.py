"""What `status` tells a monitor."""

import shutil
import subprocess

import anyio
import pytest
from prometheus_client.parser import text_string_to_metric_families

from pipeline import Job, Pipeline
from tests.conftest import unavailable
from tests.support.helpers import ECHO, Echo, on, rows, run_process, sql


async def test_the_last_run_and_the_last_success(db_url, sim):
    async with Pipeline(db_url) as pipe:
        await pipe.enqueue(ECHO, rows(3))
        assert ((status := await pipe.status(ECHO)).last_run, status.last_success_at) == (
            None,
            None,
        )
        await pipe.work(ECHO, limit=1, **on(sim))
        status = await pipe.status(ECHO)
        assert (status.last_run.stopped, status.last_success_at) == ("limit", None)
        assert status.last_record_at <= status.last_run.finished_at

        await pipe.work(ECHO, limit=2, **on(sim))  # The limit is reached with nothing left.
        success = (await pipe.status(ECHO)).last_run
        assert (success.stopped, success.succeeded) == (None, 2)

        sim.respond = lambda call: {"wrong": 1}
        await pipe.run(ECHO, rows(1, start=3), **on(sim))
        await pipe.run(Job("echo_2", Echo), [], **on(sim))
        status = await pipe.status(ECHO)
        assert (status.last_run.failed, status.last_success_at) == (1, success.finished_at)

        sql(db_url, "UPDATE pipeline_runs SET finished_at = NULL WHERE failed = 1")
        assert (await pipe.status(ECHO)).last_run.stopped == "crashed"


async def test_a_cancelled_run_is_no_success(tmp_path, sim):
    async with Pipeline(tmp_path / "p.db") as pipe:
        await pipe.enqueue(ECHO, rows(1))
        async with anyio.create_task_group() as group:
            group.start_soon(lambda: pipe.work(ECHO, follow=True, **on(sim)))
            while not (await pipe.status(ECHO)).succeeded:
                await anyio.sleep(0.05)
            group.cancel_scope.cancel()
        status = await pipe.status(ECHO)
    assert (status.last_run.stopped, status.last_success_at) == ("interrupted", None)


@pytest.fixture
async def metrics(tmp_path, sim):
    async with Pipeline(tmp_path / "p.db") as pipe:
        await pipe.run(ECHO, rows(3), limit=2, price=(1, 1), **on(sim))
        await pipe.enqueue(Job("评论 2", Echo), rows(1))
        await pipe.status(format="prometheus", output=tmp_path / "pipeline.prom")
    return (tmp_path / "pipeline.prom").read_text("utf-8")


def test_metrics_have_every_jobs_figures(metrics, tmp_path):
    found = {
        (sample.name.removeprefix("pipeline_"), *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(metrics)
        for sample in family.samples
    }
    assert (found["queued_documents", "echo"], found["failed_documents", "echo"]) == (1, 0)
    assert (found["last_run_stopped", "echo", "limit"], found["calls_total", "echo"]) == (1, 2)
    assert found["cost_dollars_total", "echo"] > 0 < found["oldest_waiting_seconds", "评论 2"]
    assert found["last_run_timestamp_seconds", "echo"] > 1e9
    assert found["last_success_timestamp_seconds", "echo"] == 0
    printed = run_process("status", "echo", "--format", "prometheus", "--db", tmp_path / "p.db")
    assert 'pipeline_queued_documents{job="echo"} 1.0\n' in printed.stdout


def test_promtool_accepts_the_metrics(metrics):
    if not shutil.which("promtool"):
        unavailable("No promtool: install Prometheus.")
    check = ["promtool", "check", "metrics"]
    done = subprocess.run(check, input=metrics.encode(), capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")
