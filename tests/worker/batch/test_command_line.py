"""Exit statuses and output of real commands."""

import csv
import json

import pytest

from tests.support.helpers import rows, run_process, write_jsonl
from tests.support.processes import running
from tests.support.simulator import FEEDBACK


@pytest.fixture
def documents(sim, tmp_path):
    sim.respond = lambda call: FEEDBACK
    return write_jsonl(tmp_path / "in.jsonl", rows(3))


def test_no_wait_and_a_rejection_exit_3(openai, documents):
    arguments = openai.arguments("run", "feedback", documents, "--no-wait", "--json")
    pending = run_process(*arguments)
    assert (pending.returncode, json.loads(pending.stdout)["stopped"]) == (3, "batches_pending")
    openai.sim.batches[0].fail("Line 1 is not to our taste")
    rejected = run_process(*arguments)
    assert rejected.returncode == 3
    assert "Line 1 is not to our taste" in rejected.stderr


def test_waiting_shows_progress_and_then_writes_the_output(openai, documents, tmp_path):
    openai.sim.hold_batches = True
    output = tmp_path / "out.csv"
    arguments = openai.arguments("run", "feedback", documents, "-o", output)
    with running(*arguments) as process:
        process.wait_for_log("0 of 3 done")
        openai.sim.hold_batches = False
        assert process.wait() == 0
    with output.open(encoding="utf-8-sig") as file:
        assert [row["sentiment"] for row in csv.DictReader(file)] == ["negative"] * 3


def test_a_provider_with_no_batch_api_exits_2_before_anything_is_stored(openai, documents):
    result = run_process(
        "run", "feedback", documents, "--batch", "--model", "vllm:sim",
        "--base-url", openai.sim.base_url(), "--db", documents.parent / "pipeline.db",
    )  # fmt: skip
    assert result.returncode == 2
    assert "no batch API" in result.stderr
    assert not list(documents.parent.glob("*.db"))
