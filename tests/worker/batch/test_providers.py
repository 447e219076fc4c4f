"""Whole runs through the batch APIs of the further providers."""

import pytest

from tests.support.helpers import echo, rows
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


@pytest.mark.parametrize("options", [{}, {"strategy": "native"}, {"pack": 3}])
def test_gemini_is_not_sent_the_schema_that_its_batches_mishandle(gemini, options):
    gemini.run(3, repairs=0, **options)
    assert all(call.strategy == "json" and '"said"' in call.system for call in gemini.sim.calls)
    assert gemini.records() == {row["id"]: {"said": row["text"]} for row in rows(3)}


def on_azure(sim):
    sim.takes_only_batches = True
    return {"model": "azure:sim", "base_url": sim.url, "api_key_env": "GEMINI_API_KEY"}


def test_replies_of_the_responses_api_are_read_though_azure_names_another(openai):
    refusal = Error(400, "This model is only supported in v1/responses.")
    openai.sim.respond = lambda call: refusal if call.wire == "openai" else echo(call)
    assert openai.run(3, **on_azure(openai.sim)).stopped is None
    assert openai.sizes == [3, 3]
    openai.assert_done_once(3)


def test_azures_batch_deployment_gets_no_live_check(openai):
    openai.sim.respond = lambda call: Error(400, "No.") if call.document < "text 5" else echo(call)
    summary = openai.run(8, **on_azure(openai.sim))
    assert (summary.succeeded, summary.failed, summary.stopped) == (3, 5, None)
    assert all(call.in_batch for call in openai.sim.calls)


@pytest.mark.parametrize("said", ["response_format is not supported", "Incorrect API key provided"])
def test_on_azure_an_error_about_no_document_fails_none(openai, said):
    openai.sim.respond = lambda call: Error(401 if "key" in said else 400, said)
    summary = openai.run(2, strategy="native", **on_azure(openai.sim))
    assert (bool(summary.stopped), summary.failed, summary.remaining) == (True, 0, 2)
