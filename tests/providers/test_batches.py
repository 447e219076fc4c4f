"""The batch protocols."""

import tempfile
from datetime import UTC, datetime, timedelta

import pytest

from pipeline.errors import UsageError
from pipeline.providers.batch.protocol import BatchCallFailed, BatchSearch
from pipeline.providers.response import Remedy
from tests.providers.support import KEY, endpoint_at, prompt, request
from tests.support.simulator import Disconnect, Error, Raw

ASKED = prompt("prompt")
only_openai = pytest.mark.parametrize("wire", ["openai"])
with_a_key = pytest.mark.parametrize("wire", ["openai", "gemini"])
with_files = pytest.mark.parametrize("wire", ["openai", "anthropic"])
only_anthropic = pytest.mark.parametrize("wire", ["anthropic"])


@pytest.fixture(params=["openai", "openai-responses", "anthropic", "gemini"])
def wire(request):
    return request.param


@pytest.fixture
async def api(sim, wire):
    sim.api_key = KEY
    sim.respond = lambda call: call.last_user_text
    async with endpoint_at(sim, wire) as endpoint:
        yield endpoint.batches()


async def submit(api, texts=("a", "b", "c"), key="key-1", asked=ASKED):
    with tempfile.TemporaryFile() as lines:
        for number, text in enumerate(texts):
            lines.write(api.line(f"id-{number}", request(asked, text=text)) + b"\n")
        return await api.create(lines, await api.upload(lines, key), key)


async def collect(api, batch_id, prompt_for=lambda custom_id: ASKED):
    status = await api.poll(batch_id)
    assert status.ended
    return {custom_id: response async for custom_id, response in api.results(status, prompt_for)}


def failing_at(step, answer):
    return lambda reached: answer if reached == step else None


async def test_a_batch_from_start_to_end(sim, api):
    sim.hold_batches = True
    texts = ["two\nlines", "物流", "x" * 600_000]
    batch_id = await submit(api, texts)
    assert not (await api.poll(batch_id)).ended

    sim.batches[0].finish()
    responses = await collect(api, batch_id)
    assert [responses[f"id-{n}"].result.text for n in range(3)] == texts
    assert responses["id-1"].usage.output_tokens == 2

    status = await api.poll(batch_id)
    assert (status.done, status.rejection) == (3, None)
    await api.clean_up(status)
    await api.clean_up(status)
    assert not sim.files


async def test_items_have_the_error_classes_of_live_calls(sim, api):
    sim.script(Error(400, "prompt is too long"), Error(500), Error(400, f"What is {KEY}?"))
    responses = await collect(api, await submit(api, "abcd"))
    codes = [responses[f"id-{n}"].result.code for n in range(3)]
    assert codes == ["too_long", "server_error", "request_rejected"]
    assert KEY not in responses["id-2"].result.message
    assert responses["id-3"].result.text == "d"


async def test_ids_without_a_prompt_are_skipped(api):
    assert list(await collect(api, await submit(api), {"id-1": ASKED}.get)) == ["id-1"]


@with_files
async def test_the_finished_part_of_an_expired_batch_is_kept(sim, api):
    batch_id = await submit(api)
    sim.batches[0].expire(after=2)
    responses = await collect(api, batch_id)
    late = responses["id-2"].result
    assert (responses["id-0"].result.text, late.remedy, late.code) == (
        "a",
        Remedy.WAIT,
        "batch_expired",
    )


@with_files
async def test_cancelling_even_twice(sim, api):
    sim.hold_batches = True
    batch_id = await submit(api)
    await api.cancel(batch_id)
    responses = await collect(api, batch_id)
    assert {response.result.code for response in responses.values()} == {"batch_cancelled"}
    await api.cancel(batch_id)


async def test_every_item_that_was_forced_in_vain_is_sent_again_unforced(sim, api):
    asked = prompt("tool")
    sim.respond = lambda call: Error(400, "tool_choice is not supported")
    for batch_id in [await submit(api, asked=asked), await submit(api, asked=asked)]:
        responses = await collect(api, batch_id, lambda custom_id: asked)
        assert {response.result.remedy for response in responses.values()} == {Remedy.RESEND}
    assert b"tool_choice" not in api.line("id", request(asked))


@with_a_key
async def test_a_rejected_batch_gives_its_reason(sim, api):
    batch_id = await submit(api)
    sim.batches[0].fail(f"No batches for {KEY}.")
    status = await api.poll(batch_id)
    assert (status.ended, status.queue_full) == (True, False)
    assert "No batches for [hidden]." in status.rejection


@only_openai
async def test_a_full_queue_is_told_apart(sim, api):
    sim.max_queued_tokens = 1
    assert (await api.poll(await submit(api))).queue_full


@with_a_key
async def test_a_lost_batch_is_found_by_its_key_even_pages_down(sim, api):
    started = datetime.now(UTC)
    sim.on_batch_step = failing_at("create", Disconnect())
    with pytest.raises(BatchCallFailed) as raised:
        await submit(api, key="lost")
    assert raised.value.fault.code == "connection_lost"
    sim.on_batch_step = None
    for number in range(101):
        await submit(api, "a", f"other-{number}")
    assert (await api.find("lost", started, 3)).id.endswith(sim.batches[0].id)
    assert await api.find("never", started, 3) == BatchSearch(None, [])


@only_openai
async def test_a_lost_batch_is_found_by_its_file_where_metadata_is_not_kept(sim, api):
    started = datetime.now(UTC)
    ids = [await submit(api, key=key) for key in ("lost", "other")]
    for batch in sim.batches:
        del batch.body["metadata"]
    assert await api.find("lost", started, 3) == BatchSearch(ids[0], [])
    assert await api.find("never", started, 3) == BatchSearch(None, [])


@only_anthropic
async def test_a_lost_batch_can_only_be_guessed_by_time_and_size(api):
    started = datetime.now(UTC)
    likely = await submit(api, "abc")
    await submit(api, "ab")
    assert await api.find("lost", started, 3) == BatchSearch(None, [likely])
    assert await api.find("lost", started + timedelta(hours=1), 3) == BatchSearch(None, [])


@only_openai
async def test_only_the_abandoned_upload_is_discarded(sim, api):
    with tempfile.TemporaryFile() as lines:
        lines.write(api.line("id", request()) + b"\n")
        kept = await api.upload(lines, "kept")
        await api.upload(lines, "abandoned")
    await api.discard_upload("abandoned")
    assert list(sim.files) == [kept]


@with_files
async def test_a_broken_download_is_not_taken_for_the_end(sim, api):
    batch_id = await submit(api)
    sim.on_batch_step = failing_at("results", Disconnect())
    with pytest.raises(BatchCallFailed) as raised:
        await collect(api, batch_id)
    assert raised.value.fault.remedy is Remedy.RETRY


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (Error(429), "rate_limited"),
        (Error(401), "bad_key"),
        (Error(404), "not_found"),
        (Raw(200, "<html>Sign in</html>"), "bad_response"),
        (Raw(200, {"id": "x"}), "bad_response"),
    ],
)
async def test_a_failed_call_carries_its_fault(sim, api, answer, code):
    batch_id = await submit(api)
    sim.on_batch_step = failing_at("poll", answer)
    with pytest.raises(BatchCallFailed) as raised:
        await api.poll(batch_id)
    assert raised.value.fault.code == code


@pytest.mark.parametrize("provider", ["vertex", "deepseek", "ollama"])
def test_other_providers_have_none(sim, provider):
    with pytest.raises(UsageError, match="leave out --batch"):
        endpoint_at(sim, provider).batches()


@only_openai
async def test_a_line_longer_than_any_reply_costs_only_its_own_item(sim, api, monkeypatch):
    monkeypatch.setattr("pipeline.providers.batch.protocol.MAX_BODY_BYTES", 5000)
    batch_id = await submit(api, ["a", "b" * 600_000, "c"])
    responses = await collect(api, batch_id)
    assert responses["id-1"].result.code == "bad_response"
    assert (responses["id-0"].result.text, responses["id-2"].result.text) == ("a", "c")

    monkeypatch.setattr("pipeline.providers.batch.protocol._ENDLESS_LINE_BYTES", 5000)
    with pytest.raises(BatchCallFailed, match="does not end"):
        await collect(api, batch_id)
