"""Whole runs through the batch APIs of the further providers."""

import pytest

from tests.support.simulator import Disconnect, Error, Raw
from tests.worker.batch.user import User


@pytest.fixture
def gemini(sim, tmp_path):
    return User(sim, "gemini", str(tmp_path / "pipeline.db"))


@pytest.mark.parametrize(
    ("provider", "path", "root"),
    [
        ("azure", "", "/openai/v1"),
        ("azure", "/openai/deployments/sim?api-version=1", "/openai"),
        ("qwen", "", "/compatible-mode/v1"),
        ("groq", "", "/openai/v1"),
    ],
)
def test_those_that_speak_openais_protocol(openai, provider, path, root):
    address = {"base_url": openai.sim.url + path, "api_key_env": "GEMINI_API_KEY"}
    openai.run(3, model=f"{provider}:sim", **address)
    assert {call.path for call in openai.sim.calls} == {f"{root}/batches"}
    openai.assert_done_once(3)


def test_a_file_that_is_still_being_imported_is_waited_for(openai):
    def still_pending(step):
        if step == "upload":
            [file] = openai.sim.files.values()
            file.status = "pending"
            return Raw(200, file.describe())
        return None

    openai.sim.on_batch_step = still_pending
    openai.run(1)
    openai.assert_done_once(1)


def test_gemini_repairs_in_a_later_batch_and_deletes_both(gemini):
    gemini.sim.script("not JSON", Error(500))
    gemini.run(3)
    assert gemini.sizes == [3, 2]
    assert all(batch.deleted for batch in gemini.sim.batches)
    gemini.assert_done_once(3)


def test_gemini_is_not_paid_twice_when_its_answer_is_lost(gemini):
    gemini.sim.on_batch_step = lambda step: Disconnect() if step == "create" else None
    gemini.run(3)
    assert gemini.sizes == [3]
    gemini.assert_done_once(3)


def test_gemini_keeps_the_finished_part_of_a_cancelled_batch(gemini):
    gemini.sim.hold_batches = True
    gemini.submit(3).cancel(after=2)
    assert (gemini.work(cancel=True).succeeded, gemini.status().queued) == (2, 1)


def test_gemini_is_sent_less_when_its_queue_is_full(gemini):
    gemini.sim.max_queued_tokens = 500
    gemini.run(10)
    assert len(gemini.sizes) > 1
    gemini.assert_done_once(10)
