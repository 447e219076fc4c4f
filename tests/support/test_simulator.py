"""The simulator is only worth testing against if the vendors' own SDKs take it for the vendor."""

import asyncio
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import aiohttp
import anthropic
import openai
import pytest
from anthropic.types.messages import MessageBatch, MessageBatchIndividualResponse
from google import genai
from openai.types.chat import ChatCompletion

from tests.support.simulator import (
    FEEDBACK,
    CallTools,
    Disconnect,
    Drip,
    Error,
    Raw,
    Refusal,
    Say,
    Simulator,
    count_tokens,
)
from tests.support.simulator.quota import Quota

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}}
TOOLS = ("look_up", "answer")
SYSTEM = "Extract."
PROMPT = "Read this.\n<document>\n物流太慢\n</document>"


def chat(text=PROMPT):
    return {"model": "sim", "max_tokens": 99, "messages": [{"role": "user", "content": text}]}


def checked(model, response):
    """OpenAI's and Anthropic's SDKs build their types without validating them."""
    return model.model_validate_json(response.http_response.read(), strict=True)


class OpenAI:
    wire = "openai"
    error = openai.APIStatusError
    cut_short = "length"

    def __init__(self, sim):
        self.sdk = openai.OpenAI(base_url=sim.base_url(self.wire), api_key="key", max_retries=0)

    def ask(self, strategy="prompt", more=()):
        tools = [{"type": "function", "function": {"name": n, "parameters": SCHEMA}} for n in TOOLS]
        native = {"type": "json_schema", "json_schema": {"name": "answer", "schema": SCHEMA}}
        options = {
            "native": {"response_format": native},
            "json": {"response_format": {"type": "json_object"}},
            "tool": {"tools": tools, "tool_choice": "required"},
        }
        response = self.sdk.chat.completions.with_raw_response.create(
            model="sim",
            max_completion_tokens=99,
            messages=[{"role": "system", "content": SYSTEM}, *chat()["messages"], *more],
            **options.get(strategy, {}),
        )
        return checked(ChatCompletion, response)

    def return_tool_result(self, reply, result):
        message = reply.choices[0].message
        answer = {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": result}
        return self.ask("tool", [message, answer])

    def text(self, reply):
        return reply.choices[0].message.content

    def tool_calls(self, reply):
        functions = [call.function for call in reply.choices[0].message.tool_calls]
        return [(function.name, json.loads(function.arguments)) for function in functions]

    def finish(self, reply):
        return reply.choices[0].finish_reason

    def refusal(self, reply):
        return reply.choices[0].message.refusal

    def usage(self, reply):
        return reply.usage.prompt_tokens, reply.usage.completion_tokens

    def submit(self, texts):
        lines = [
            {"custom_id": text, "method": "POST", "url": "/v1/chat/completions", "body": chat(text)}
            for text in texts
        ]
        content = "\n".join(map(json.dumps, lines)).encode()
        upload = self.sdk.files.with_raw_response.create(
            file=("input.jsonl", content), purpose="batch"
        )
        created = self.sdk.batches.with_raw_response.create(
            input_file_id=checked(openai.types.FileObject, upload).id,
            endpoint="/v1/chat/completions",
            completion_window="24h",
            metadata={"owner": "test"},
        )
        return checked(openai.types.Batch, created).id

    @property
    def batches(self):
        return self.sdk.batches

    def poll(self, batch_id):
        return checked(openai.types.Batch, self.batches.with_raw_response.retrieve(batch_id))

    def ended(self, batch_id):
        return self.poll(batch_id).status != "in_progress"

    def results(self, batch_id):
        batch = self.poll(batch_id)
        file_ids = filter(None, [batch.output_file_id, batch.error_file_id])
        lines = [line for each in file_ids for line in self.sdk.files.content(each).iter_lines()]
        return {line["custom_id"]: self._outcome(line) for line in map(json.loads, lines)}

    def _outcome(self, line):
        if line["error"]:
            return {"batch_expired": "expired", "batch_cancelled": "canceled"}[
                line["error"]["code"]
            ]
        body = line["response"]["body"]
        if line["response"]["status_code"] != 200:
            return openai.types.ErrorObject.model_validate(body["error"]).message
        return self.text(ChatCompletion.model_validate(body))


class Anthropic:
    wire = "anthropic"
    error = anthropic.APIStatusError
    cut_short = "max_tokens"

    def __init__(self, sim):
        url = sim.base_url(self.wire)
        self.sdk = anthropic.Anthropic(base_url=url, api_key="key", max_retries=0)

    def ask(self, strategy="prompt", more=()):
        tools = [{"name": name, "input_schema": SCHEMA} for name in TOOLS]
        options = {
            "native": {"output_config": {"format": {"type": "json_schema", "schema": SCHEMA}}},
            "tool": {"tools": tools, "tool_choice": {"type": "any"}},
        }
        response = self.sdk.messages.with_raw_response.create(
            model="sim",
            max_tokens=99,
            system=SYSTEM,
            messages=[*chat()["messages"], *more],
            **options.get(strategy, {}),
        )
        return checked(anthropic.types.Message, response)

    def return_tool_result(self, reply, result):
        block = {"type": "tool_result", "tool_use_id": reply.content[0].id, "content": result}
        said = {"role": "assistant", "content": reply.content}
        return self.ask("tool", [said, {"role": "user", "content": [block]}])

    def text(self, reply):
        return reply.content[0].text

    def tool_calls(self, reply):
        return [(block.name, block.input) for block in reply.content]

    def finish(self, reply):
        return reply.stop_reason

    def refusal(self, reply):
        return reply.stop_details.explanation

    def usage(self, reply):
        return reply.usage.input_tokens, reply.usage.output_tokens

    def submit(self, texts):
        requests = [{"custom_id": text, "params": chat(text)} for text in texts]
        return checked(MessageBatch, self.batches.with_raw_response.create(requests=requests)).id

    @property
    def batches(self):
        return self.sdk.messages.batches

    def poll(self, batch_id):
        return checked(MessageBatch, self.batches.with_raw_response.retrieve(batch_id))

    def ended(self, batch_id):
        return self.poll(batch_id).processing_status == "ended"

    def results(self, batch_id):
        lines = [line.to_dict() for line in self.batches.results(batch_id)]
        parsed = map(MessageBatchIndividualResponse.model_validate, lines)
        return {line.custom_id: self._outcome(line.result) for line in parsed}

    def _outcome(self, result):
        if result.type == "succeeded":
            return self.text(result.message)
        return result.error.error.message if result.type == "errored" else result.type


class Gemini:
    """This SDK validates what it parses."""

    wire = "gemini"
    error = genai.errors.APIError
    cut_short = "MAX_TOKENS"

    def __init__(self, sim):
        options = {"base_url": sim.base_url(self.wire), "retry_options": {"attempts": 1}}
        self.sdk = genai.Client(api_key="key", vertexai=False, http_options=options)

    def ask(self, strategy="prompt", more=()):
        functions = [{"name": name, "parameters_json_schema": SCHEMA} for name in TOOLS]
        options = {
            "native": {"response_mime_type": "application/json", "response_json_schema": SCHEMA},
            "json": {"response_mime_type": "application/json"},
            "tool": {
                "tools": [{"function_declarations": functions}],
                "tool_config": {"function_calling_config": {"mode": "ANY"}},
            },
        }
        config = {"system_instruction": SYSTEM, "max_output_tokens": 99}
        return self.sdk.models.generate_content(
            model="sim", contents=[PROMPT, *more], config=config | options.get(strategy, {})
        )

    def return_tool_result(self, reply, result):
        part = genai.types.Part.from_function_response(name="look_up", response={"output": result})
        return self.ask("tool", [reply.candidates[0].content, part])

    def text(self, reply):
        return reply.text

    def tool_calls(self, reply):
        return [(call.name, call.args) for call in reply.function_calls]

    def finish(self, reply):
        return reply.candidates[0].finish_reason

    def refusal(self, reply):
        # The SDK passes on the reason, but not the message.
        return Refusal().text if self.finish(reply) == "SAFETY" else None

    def usage(self, reply):
        return reply.usage_metadata.prompt_token_count, reply.usage_metadata.candidates_token_count


@pytest.fixture
def sim():
    with Simulator() as simulator:
        yield simulator


@pytest.fixture(params=[OpenAI, Anthropic, Gemini])
def vendor(request, sim):
    vendor = request.param(sim)
    with vendor.sdk:
        yield vendor


@pytest.fixture
async def post(sim):
    async with aiohttp.ClientSession() as session:
        yield lambda: session.post(sim.base_url("openai") + "/chat/completions", json=chat())


def only(*vendors):
    return pytest.mark.parametrize("vendor", vendors, indirect=True)


def test_a_request_reads_the_same_on_every_wire(sim, vendor):
    reply = vendor.ask()

    [call] = sim.calls
    assert (call.wire, call.model, call.system) == (vendor.wire, "sim", SYSTEM)
    assert (call.last_user_text, call.document) == (PROMPT, "物流太慢")
    assert (call.strategy, call.max_output_tokens, call.status) == ("prompt", 99, 200)
    assert call.headers["CONTENT-TYPE"] == "application/json"
    assert json.loads(vendor.text(reply)) == FEEDBACK
    assert vendor.usage(reply) == (count_tokens(SYSTEM + PROMPT), count_tokens(vendor.text(reply)))


def test_a_record_comes_as_the_strategy_asks(sim, vendor):
    sim.respond = lambda call: {"n": 1}

    assert vendor.text(vendor.ask("native")) == '{"n": 1}'
    assert vendor.tool_calls(vendor.ask("tool")) == [("answer", {"n": 1})]
    assert [call.strategy for call in sim.calls] == ["native", "tool"]


@only(OpenAI, Gemini)
def test_json_mode_is_recognised(sim, vendor):
    vendor.ask("json")

    assert sim.calls[0].strategy == "json"


def test_tool_calls_and_their_results(sim, vendor):
    wanted = [("look_up", {"n": 1}), ("look_up", {"n": 2})]
    sim.script(CallTools(*wanted))

    reply = vendor.ask("tool")
    vendor.return_tool_result(reply, "a VIP")

    assert vendor.tool_calls(reply) == wanted
    assert sim.calls[1].tool_names == list(TOOLS)
    assert (sim.calls[1].tool_results, sim.calls[1].document) == (["a VIP"], "物流太慢")


def test_the_script_comes_first_and_in_order(sim, vendor):
    async def respond(call):
        return "afterwards"

    sim.respond = respond
    sim.script(Say('{"n', finish="length", input_tokens=7, output_tokens=0), Refusal())

    cut, refused, last = vendor.ask(), vendor.ask(), vendor.ask()

    assert (vendor.finish(cut), vendor.usage(cut)) == (vendor.cut_short, (7, 0))
    assert vendor.refusal(refused) == Refusal().text
    assert vendor.text(last) == "afterwards"


def test_a_wrong_key_is_refused_and_takes_nothing_from_the_script(sim, vendor):
    sim.api_key = "another"
    sim.script("kept")
    with pytest.raises(vendor.error, match=r"(?i)api.key"):
        vendor.ask()

    sim.api_key = "key"

    assert vendor.text(vendor.ask()) == "kept"


def refusal_by(vendor):
    with pytest.raises(vendor.error) as raised:
        vendor.ask()
    return raised.value


@only(OpenAI)
def test_openai_errors(sim, vendor):
    sim.script(Error(429, "No credit.", code="insufficient_quota", retry_after=1.5))

    error = refusal_by(vendor)

    assert openai.types.ErrorObject.model_validate(error.body).code == "insufficient_quota"
    assert error.response.headers["retry-after-ms"] == "1500"


@only(Anthropic)
def test_anthropic_errors(sim, vendor):
    sim.script(Error(529, retry_after=2))

    error = refusal_by(vendor)

    assert anthropic.types.ErrorResponse.model_validate(error.body).error.type == "overloaded_error"
    assert error.response.headers["retry-after"] == "2"


@only(Gemini)
def test_gemini_errors(sim, vendor):
    sim.script(Error(429, retry_after=14))

    error = refusal_by(vendor)

    assert error.status == "RESOURCE_EXHAUSTED"
    assert error.details["error"]["details"][0]["retryDelay"] == "14s"


@pytest.mark.parametrize(
    ("vendor", "header"),
    [(OpenAI, "x-ratelimit-limit-requests"), (Anthropic, "anthropic-ratelimit-requests-limit")],
    indirect=["vendor"],
)
def test_a_spent_quota_answers_429_with_or_without_headers(sim, vendor, header):
    sim.rpm = 0.5
    vendor.ask()

    told = refusal_by(vendor).response.headers
    sim.limit_headers = False
    untold = refusal_by(vendor).response.headers

    assert [call.status for call in sim.calls] == [200, 429, 429]
    assert told[header] == "0.5"
    assert 0 < float(told["retry-after"]) <= 120
    assert header not in untold
    assert "retry-after" not in untold


def test_output_is_charged_to_the_token_quota(sim, vendor):
    sim.tpm = 6000
    sim.script(Say("long", output_tokens=100_000))
    vendor.ask()

    assert "tokens per min" in str(refusal_by(vendor))


def test_a_bucket_holds_one_second_however_long_it_rests():
    now = 0
    quota = Quota(rpm=120, clock=lambda: now)
    now = 3600

    assert [quota.admit(1), quota.admit(1)] == [None, None]
    assert quota.admit(1).retry_after == 0.5
    now += 0.5
    assert quota.admit(1) is None


def test_a_request_larger_than_the_bucket_passes_alone_unless_it_exceeds_the_minute():
    quota = Quota(tpm=600, clock=lambda: 0)

    assert "too large" in quota.admit(601).message
    assert quota.admit(50) is None
    assert quota.admit(10).retry_after == 5


def test_chinese_is_denser():
    assert (count_tokens("abcdefgh"), count_tokens("物流太慢")) == (2, 4)


async def test_faults_below_the_wire_format(sim, post):
    sim.script(Raw(502, "<html>", {"content-type": "text/html"}), Drip(), Disconnect())

    async with post() as gateway:
        assert (gateway.status, gateway.content_type) == (502, "text/html")
        assert await gateway.text() == "<html>"
    async with post() as dripping:
        assert (await dripping.content.readexactly(3)).isspace()
    with pytest.raises(aiohttp.ServerDisconnectedError):
        await post()


async def test_held_calls_are_recorded_but_not_answered(sim, post):
    sim.hold()
    pending = asyncio.gather(post(), post(), post())
    await asyncio.to_thread(sim.wait_for_calls, 3)
    assert [call.status for call in sim.calls] == [None] * 3

    sim.release()

    assert [response.status for response in await pending] == [200] * 3
    assert sim.peak_in_flight == 3


def test_it_stops_with_a_call_still_held():
    with ThreadPoolExecutor() as threads, Simulator() as sim:
        sim.hold()
        asked = threads.submit(OpenAI(sim).ask)
        sim.wait_for_calls(1)

    assert isinstance(asked.exception(), openai.APIConnectionError)


def test_a_bug_in_a_callback_fails_the_test():
    with pytest.raises(ZeroDivisionError), Simulator(respond=lambda call: 1 / 0) as sim:
        refusal_by(OpenAI(sim))


async def test_as_a_process_it_keeps_counters():
    command = [sys.executable, "-m", "tests.support.simulator", "--rpm", "0.5"]
    root = Path(__file__).parents[2]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as process:
        try:
            async with aiohttp.ClientSession(process.stdout.readline().strip()) as session:
                for _ in range(2):
                    await session.post("/v1/chat/completions", json=chat())
                stats = await (await session.get("/stats")).json()
        finally:
            process.terminate()

    assert (stats["calls"], stats["answered"], stats["rate_limited"]) == (2, 1, 1)


@only(OpenAI, Anthropic)
class TestBatches:
    @pytest.fixture(autouse=True)
    def shout_back(self, sim):
        sim.respond = lambda call: call.last_user_text.upper()

    def test_results_come_shuffled_and_are_answered_once(self, sim, vendor):
        batch_id = vendor.submit("abcde")

        results = vendor.results(batch_id)

        assert results == vendor.results(batch_id) == {text: text.upper() for text in "abcde"}
        assert list(results) != list("abcde")
        assert [call.in_batch for call in sim.calls] == [True] * 5

    def test_a_held_batch_waits_to_be_finished(self, sim, vendor):
        sim.hold_batches = True
        batch_id = vendor.submit("a")
        assert not vendor.ended(batch_id)

        sim.batches[0].finish()

        assert vendor.ended(batch_id)

    def test_items_can_err_go_missing_and_expire(self, sim, vendor):
        batch_id = vendor.submit("abcd")
        sim.script(Error(400, "Too long."))
        sim.batches[0].drop("b")
        sim.batches[0].expire(after=3)

        assert vendor.results(batch_id) == {"a": "Too long.", "c": "C", "d": "expired"}

    def test_cancelling(self, sim, vendor):
        batch_id = vendor.submit("a")

        vendor.batches.cancel(batch_id)

        assert vendor.results(batch_id) == {"a": "canceled"}
        assert sim.calls == []

    def test_the_listing_pages_from_the_newest(self, vendor):
        batch_ids = [vendor.submit(text) for text in "abc"]

        assert [batch.id for batch in vendor.batches.list(limit=2)] == batch_ids[::-1]

    def test_a_wrong_key_is_refused(self, sim, vendor):
        sim.api_key = "another"

        with pytest.raises(vendor.error, match="401"):
            vendor.submit("a")

    def test_a_reply_can_be_lost_after_its_effect(self, sim, vendor):
        sim.on_batch_step = lambda step: Error(503) if step == "create" else None

        with pytest.raises(vendor.error, match="503"):
            vendor.submit("a")

        assert list(sim.batches[0].items) == ["a"]

    def test_a_download_can_be_cut_halfway(self, sim, vendor):
        batch_id = vendor.submit("abcd")
        sim.on_batch_step = lambda step: Disconnect() if step == "results" else None

        with pytest.raises(Exception, match=r"Connection error|complete message body"):
            vendor.results(batch_id)

    def test_a_blocked_step_does_not_block_the_server(self, sim, vendor):
        batch_id = vendor.submit("a")
        meeting = threading.Barrier(2, timeout=60)

        def block(step):
            meeting.wait()
            meeting.wait()

        sim.on_batch_step = block
        with ThreadPoolExecutor() as threads:
            polled = threads.submit(vendor.ended, batch_id)
            meeting.wait()
            assert vendor.text(vendor.ask()) == PROMPT.upper()
            assert not polled.done()
            meeting.wait()
            assert polled.result()


@only(OpenAI)
def test_openai_files_stay_until_deleted(sim, vendor):
    steps = []
    sim.on_batch_step = steps.append
    vendor.results(vendor.submit("a"))
    assert [file.purpose for file in sim.files.values()] == ["batch", "batch_output"]

    for file in vendor.sdk.files.list(purpose="batch"):
        vendor.sdk.files.delete(file.id)

    assert [file.purpose for file in sim.files.values()] == ["batch_output"]
    assert steps == ["upload", "create", "poll", "results", "delete"]


@only(OpenAI)
def test_openai_rejects_a_batch_only_when_it_is_polled(sim, vendor):
    sim.max_queued_tokens = 3
    fits, overflows, repeats = vendor.submit("ab"), vendor.submit("cd"), vendor.submit("ee")
    sim.batches[0].fail("Not today.")

    assert vendor.poll(fits).errors.data[0].message == "Not today."
    assert vendor.poll(overflows).errors.data[0].code == "token_limit_exceeded"
    assert "custom_id" in vendor.poll(repeats).errors.data[0].message
    assert vendor.poll(fits).metadata == {"owner": "test"}


@only(Anthropic)
def test_anthropic_rejects_a_batch_at_once_or_item_by_item(sim, vendor):
    sim.max_queued_tokens = 3
    fits = vendor.submit("ab")
    with pytest.raises(anthropic.RateLimitError):
        vendor.submit("cd")
    with pytest.raises(anthropic.BadRequestError, match="custom_id"):
        vendor.submit(["no spaces"])

    sim.batches[0].fail("Not today.")

    assert vendor.results(fits) == {"a": "Not today.", "b": "Not today."}


@only(Anthropic)
def test_anthropic_forgets_a_deleted_batch(vendor):
    batch_id = vendor.submit("a")
    vendor.poll(batch_id)

    vendor.batches.delete(batch_id)

    with pytest.raises(anthropic.NotFoundError):
        vendor.poll(batch_id)
