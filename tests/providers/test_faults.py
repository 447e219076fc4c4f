"""Error classes, in the providers' own words."""

import asyncio
import socket

import pytest

from pipeline.extraction.messages import Reply
from pipeline.providers.response import Remedy
from tests.providers.support import (
    KEY,
    WIRES,
    call,
    completion,
    endpoint_at,
    error,
    prompt,
    request,
)
from tests.support.simulator import Disconnect, Drip, Error, Raw

PER_DAY = [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]}]
OVERFLOW = "This model's maximum context length is 8192 tokens; lower max_tokens."

CASES = {
    (Remedy.STOP, "bad_key"): [
        ("openai", 401, error("Incorrect API key provided", code="invalid_api_key")),
        ("gemini", 400, error("Expired.", details=[{"reason": "API_KEY_INVALID"}])),
        ("openai", 400, [error("API key not valid. Please pass a valid API key.")]),
        ("vllm", 401, {"error": "Unauthorized"}),
    ],
    (Remedy.STOP, "no_credit"): [
        ("openai", 429, error("You exceeded your current quota", type="insufficient_quota")),
        ("openai", 429, error(code="project_spend_limit_exceeded")),
        ("anthropic", 400, error("Your credit balance is too low to access the API.")),
        (
            "anthropic",
            429,
            error(type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}),
        ),
        ("qwen", 400, error("Access denied.", code="Arrearage")),
        ("openrouter", 402, error("This request requires more credits, or fewer max_tokens.")),
        ("openrouter", 200, error("Pay up.", code=402)),
    ],
    (Remedy.STOP, "daily_quota"): [
        ("gemini", 429, error(status="RESOURCE_EXHAUSTED", details=PER_DAY))
    ],
    (Remedy.STOP, "unknown_model"): [
        ("openai", 404, error("The model `x` does not exist", code="model_not_found")),
        ("anthropic", 404, error("model: x", type="not_found_error")),
        ("deepseek", 400, error("Model Not Exist")),
        ("azure", 404, error(code="DeploymentNotFound")),
        ("openai", 404, error("The model `x` has been deprecated, learn more here")),
        ("openai", 400, error("The model `x` has been deprecated, learn more here")),
        ("groq", 400, error("The model `x` has been decommissioned and is no longer supported.")),
        ("gemini", 404, error("This model models/x is no longer available.", status="NOT_FOUND")),
        ("openai", 404, {"message": "This model version has reached the end of its life."}),
        ("openai", 410, {"detail": "The model 'x' has reached its end of life on 2026-08-07."}),
    ],
    (Remedy.STOP, "not_found"): [("openai", 404, "<h1>Not Found</h1>")],
    (Remedy.STOP, "forbidden"): [("openai", 403, "<html>Blocked</html>")],
    (Remedy.STOP, "parameter_rejected"): [
        ("openai", 400, error("'temperature' does not support 0", code="unsupported_value")),
        ("anthropic", 400, error("seed: Extra inputs are not permitted")),
    ],
    (Remedy.STOP, "cap_too_high"): [("anthropic", 400, error("max_tokens: 100 > 64, the maximum"))],
    (Remedy.THROTTLE, "rate_limited"): [
        ("openai", 429, error("Rate limit reached for model x", code="rate_limit_exceeded")),
        ("qwen", 429, error("You exceeded your current quota", code="insufficient_quota")),
        ("gemini", 429, error("You exceeded your current quota, please check your billing")),
        ("openrouter", 200, error("Slow down.", code=429)),
    ],
    (Remedy.WAIT, "overloaded"): [
        ("anthropic", 529, error("Overloaded", type="overloaded_error")),
        ("anthropic", 200, error("Overloaded", type="overloaded_error")),
        ("llamacpp", 503, error("Loading model")),
        ("deepseek", 200, completion(finish_reason="insufficient_system_resource")),
    ],
    (Remedy.RETRY, "server_error"): [
        ("openai", 500, error("Sorry.")),
        ("openai", 502, "<html><title>502 Bad Gateway</title></html>"),
        ("openrouter", 200, completion(finish_reason="error")),
        (
            "openrouter",
            200,
            {"choices": [{"message": {"content": "{"}} | error("Lost.", code=502)]},
        ),
    ],
    (Remedy.RETRY, "bad_response"): [
        ("openai", 200, {"choices": []}),
        ("openai", 200, {"choices": [None]}),
        ("openai", 200, completion({"content": 7})),
        ("openai", 200, "<html>Sign in to the network</html>"),
        ("openai", 200, '{"choices": [{"message": {"content": "a'),
        ("openai", 200, "[" * 5000),
        ("openai", 200, b"\xff\xfe\x00"),
        ("deepseek", 200, "\n\n\n"),
        ("anthropic", 200, {"content": "text"}),
        ("gemini", 200, {}),
        ("gemini", 200, [1]),
    ],
    (Remedy.SHORTEN, "too_long"): [
        ("openai", 400, error(code="context_length_exceeded")),
        ("openai", 429, error("Request too large for x on tokens", code="rate_limit_exceeded")),
        ("anthropic", 400, error("prompt is too long: 210000 tokens > 200000 maximum")),
        ("gemini", 400, error("The input exceeds the maximum number of tokens allowed")),
        ("vllm", 400, {"object": "error", "message": OVERFLOW}),
        ("llamacpp", 400, error(type="exceed_context_size_error")),
        ("openrouter", 400, error("Provider returned error", metadata={"raw": OVERFLOW})),
        ("groq", 413, ""),
    ],
    (Remedy.FAIL, "content_filtered"): [
        ("azure", 400, error(code="content_filter")),
        ("openai", 200, completion(finish_reason="content_filter")),
        ("openrouter", 403, error("x requires moderation. Your input was flagged.")),
        ("gemini", 200, {"promptFeedback": {"blockReason": "OTHER"}}),
        ("gemini", 200, {"candidates": [{"finishReason": "RECITATION"}]}),
    ],
    (Remedy.FAIL, "request_rejected"): [
        ("openai", 400, error("Something new.")),
        ("vllm", 422, {"detail": [{"msg": "Something new."}]}),
    ],
    (Remedy.STEP_DOWN, "format_rejected"): [
        (
            "openai",
            400,
            error("'response_format' of type 'json_schema' is not supported with this model"),
        ),
        ("azure", 400, error("json_schema is enabled only for api versions 2024-08-01 and later")),
        ("deepseek", 422, "response_format.type `json_schema` is unavailable now"),
        ("qwen", 400, error("Json mode response is not supported")),
        ("openrouter", 404, error("No endpoints found that can handle the requested parameters")),
        ("groq", 400, error("This model does not support response format `json_schema`")),
        ("anthropic", 400, error("'claude-3' does not support output format.")),
    ],
    (Remedy.STEP_DOWN, "schema_rejected"): [
        ("anthropic", 400, error("The compiled grammar is too large")),
        ("gemini", 400, error("The schema produces a constraint that has too many states")),
        ("vllm", 400, error("The schema contains features not supported by xgrammar.")),
    ],
    (Remedy.STEP_DOWN, "unknown_field"): [
        ("gemini", 400, error('Unknown name "x": Cannot find field.'))
    ],
    (Remedy.STEP_DOWN, "tools_rejected"): [
        ("openai", 400, error("Function tools with reasoning_effort are not supported")),
        ("openrouter", 404, error("No endpoints found that support tool use.")),
        ("vllm", 400, error('"auto" tool choice requires --tool-call-parser to be set')),
        ("ollama", 400, error("library/x does not support tools")),
        ("llamacpp", 500, error("tools param requires --jinja flag")),
        ("groq", 400, error("`tool calling` is not supported with this model")),
    ],
}


@pytest.mark.parametrize("expected", CASES, ids=lambda expected: expected[1])
async def test_classes(sim, expected):
    for provider, status, body in CASES[expected]:
        sim.script(Raw(status, body))
        response = await call(sim, provider)
        assert (response.result.remedy, response.result.code) == expected, body
        assert response.status == status
    assert len(sim.calls) == len(CASES[expected])


@pytest.mark.parametrize("wire", WIRES)
async def test_a_bad_key_names_the_variable_to_check(sim, wire):
    sim.api_key = "another"
    fault = (await call(sim, wire)).result
    assert (fault.code, f"{wire.upper()}_API_KEY" in fault.message) == ("bad_key", True)


async def test_an_unknown_field_is_blamed_on_the_users_params_if_there_are_any(sim):
    sim.script(Error(400, 'Unknown name "sed": Cannot find field.'))
    fault = (await call(sim, "gemini", params={"sed": 1})).result
    assert (fault.remedy, fault.code) == (Remedy.STOP, "parameter_rejected")


async def test_there_is_no_stepping_down_from_a_plain_prompt(sim):
    sim.script(Error(400, "response_format is wrong"))
    assert (await call(sim, "openai", prompt("prompt"))).result.remedy is Remedy.FAIL


async def test_a_cap_raised_for_one_document_fails_only_that_one(sim):
    sim.script(Error(400, "max_tokens is too large: 100."))
    assert (await call(sim, max_output_tokens=50)).result.remedy is Remedy.FAIL


@pytest.mark.parametrize(
    ("body", "headers", "seconds"),
    [
        ("", {"retry-after-ms": "250", "retry-after": "9"}, 0.25),
        ("", {"retry-after": "1.5"}, 1.5),
        (
            "",
            {
                "retry-after": "Tue, 01 Dec 2026 10:00:30 GMT",
                "date": "Tue, 01 Dec 2026 10:00:00 GMT",
            },
            30,
        ),
        (error(details=[{"retryDelay": "14.5s"}]), {}, 14.5),
        (error("Please try again in 20ms."), {}, 0.02),
        ("", {"x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "2m59.5s"}, 179.5),
        ("", {"retry-after": "soon"}, None),
        ("", {"retry-after": "inf"}, None),
    ],
)
async def test_how_long_to_wait(sim, body, headers, seconds):
    sim.script(Raw(429, body, headers))
    assert (await call(sim)).result.retry_after_seconds == seconds


async def test_whitespace_that_never_ends_times_out(sim):
    sim.script(Drip())
    async with endpoint_at(sim) as endpoint:
        fault = (await endpoint.call(request(), 0.2)).result
    assert (fault.remedy, fault.code) == (Remedy.RETRY, "timeout")


async def test_a_huge_body_is_given_up(sim):
    sim.script(Raw(200, b" " * 33 * 2**20))
    assert "longer than" in (await call(sim)).result.message


async def test_a_lost_connection_is_not_retried_here(sim):
    async with endpoint_at(sim) as endpoint:
        await endpoint.call(request(), 10)
        sim.script(Disconnect())
        fault = (await endpoint.call(request(), 10)).result
    assert (fault.remedy, fault.code, len(sim.calls)) == (Remedy.RETRY, "connection_lost", 2)


async def test_a_closed_port_is_unreachable(sim):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        response = await call(sim, base_url=f"http://127.0.0.1:{reserved.getsockname()[1]}/v1")
    assert (response.result.remedy, response.result.code) == (Remedy.WAIT, "unreachable")


async def test_redirects_are_not_followed(sim):
    sim.script(Raw(307, "", {"Location": sim.base_url() + "/chat/completions"}))
    assert ((await call(sim)).result.code, len(sim.calls)) == ("redirected", 1)


@pytest.mark.parametrize("status", [200, 400, 401, 500])
@pytest.mark.parametrize("shape", [error, str, lambda text: {"echo": text}])
async def test_secrets_that_the_server_echoes_are_hidden(sim, status, shape):
    def echo(seen):
        authorization = seen.headers["Authorization"]
        return Raw(status, shape(f"{KEY} {authorization} hunter/2 team-secret (42) query-secret"))

    sim.respond = echo
    address = sim.base_url().replace("//", "//me:hunter%2F2@") + "?token=query-secret"
    headers = {"X-Team": "Token team-secret", "X-Seat": "42"}
    message = (await call(sim, base_url=address, headers=headers)).result.message
    assert "[hidden]" in message
    basic = sim.calls[0].headers["Authorization"].removeprefix("Basic ")
    assert not any(secret in message for secret in (KEY, basic, "hunter", "secret", "42"))


async def test_a_long_message_is_cut_without_leaving_half_a_key(sim):
    sim.script(Error(400, "x" * 582 + KEY + "y" * 9000))
    message = (await call(sim)).result.message
    assert len(message) < 700
    assert "sk-" not in message


def rejecting(is_wrong, message):
    return lambda seen: Error(400, message) if is_wrong(seen) else "{}"


@pytest.mark.parametrize(
    ("provider", "strategy", "is_wrong", "message"),
    [
        (
            "deepseek",
            "tool",
            lambda c: c.tool_forced,
            "Thinking mode does not support this tool_choice",
        ),
        ("anthropic", "tool", lambda c: c.tool_forced, 'type "tool" and "any" are not supported'),
        (
            "qwen",
            "tool",
            lambda c: c.tool_forced,
            "does not support being set to required or object",
        ),
        (
            "openai",
            "native",
            lambda c: "max_tokens" not in c.body,
            "Unrecognized request argument supplied: max_completion_tokens",
        ),
        (
            "vllm",
            "native",
            lambda c: "max_tokens" in c.body,
            "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
        ),
        (
            "openai",
            "native",
            lambda c: c.body["response_format"]["json_schema"]["strict"],
            "Invalid schema for response_format 'Person'",
        ),
        (
            "anthropic",
            "tool",
            lambda c: "strict" in c.body["tools"][0],
            "'claude-3' does not support strict tools.",
        ),
    ],
)
async def test_a_rejected_wording_is_changed_once(sim, provider, strategy, is_wrong, message):
    asked = request(prompt(strategy))
    sim.respond = rejecting(is_wrong, message)
    async with endpoint_at(sim, provider) as endpoint:
        in_flight = await asyncio.gather(*(endpoint.call(asked, 10) for _ in range(3)))
        assert [response.result.remedy for response in in_flight] == [Remedy.RESEND] * 3
        assert (await endpoint.call(asked, 10)).result == Reply(
            "{}", null_means_absent=provider == "openai" and "max_" in message
        )
        sim.script(Error(400, message))
        assert (await endpoint.call(asked, 10)).result.remedy in (Remedy.STEP_DOWN, Remedy.STOP)


async def test_strictness_that_the_user_asked_for_is_not_given_up(sim):
    sim.script(Error(400, "Invalid schema for response_format 'Person'"))
    assert (await call(sim, strict=True)).result.remedy is Remedy.STEP_DOWN
