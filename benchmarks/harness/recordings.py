"""What a recorded answer means, worked out without the product's wires."""

import json
import re

import genai_prices

from pipeline.extraction.messages import Reply

# The meanings are model-labelled. The first pattern that fits the status and the body holds.
MEANINGS = (
    (r"^401|api key not valid|incorrect api key", {"bad_key"}),
    (r"^403", {"forbidden"}),
    (r"^429", {"rate_limited"}),
    (r"^404|model.not.found|(invalid|not a valid) model|supported api model", {"unknown_model"}),
    (r"too long|context (size|length|window)|token count", {"too_long"}),
    (r"temperature|logprobs|effort level|web search", {"parameter_rejected", "request_rejected"}),
    (r"does not support '(system|developer)'", {"parameter_rejected", "request_rejected"}),
    (r"tool_choice", {"forcing_rejected"}),
    (r"--jinja", {"tools_rejected"}),
    (r"^400.*(schema|strict tools|tools\.0\.custom)", {"schema_rejected"}),
    (r"^5", {"server_error"}),
    (r"^4", {"request_rejected"}),
)
ENDED = re.compile("completed|ended|failed|expired|cancell?ed|succeeded", re.IGNORECASE)


def check_call(recording, response):
    """How the answer was read, and what is wrong with that."""
    body, result = recording["body"], response.result
    reading = f"reply ({result.finish})" if isinstance(result, Reply) else result.code
    if recording["status"] != 200:
        words = f"{recording['status']} {json.dumps(body)}".lower()
        expected = next(codes for pattern, codes in MEANINGS if re.search(pattern, words))
        expected = {"reply (stop)"} if "failed_generation" in words else expected
    else:
        said, calls, expected = _content(body)
    if reading not in expected:
        return reading, [f"it means {' or '.join(expected)}"]
    if not (recording["status"] == 200 and isinstance(result, Reply)):
        return reading, []
    facts = {
        "text": (result.text, said),
        "tool calls": ([(c.name, _parsed(c.arguments)) for c in result.tool_calls], calls),
        **_usage_facts(body, response.usage),
    }
    if limit := recording["headers"].get("x-ratelimit-limit-tokens-minute"):
        facts["token limit"] = (response.limits and response.limits.tokens, float(limit))
    return reading, [f"{name}: {a!r}, not {b!r}" for name, (a, b) in facts.items() if a != b]


def check_batch(body, status):
    state = body.get("status") or body.get("processing_status") or body["metadata"]["state"]
    return [] if status.ended == bool(ENDED.search(state)) else [f"the state is {state}"]


def items_in(body):
    """A batch's results, as the bodies that live calls would have had, by their ids."""
    if isinstance(body, str):
        lines = [json.loads(line) for line in body.splitlines()]
        return {
            line["custom_id"]: line["result"]["message"]
            if "result" in line
            else line["response"]["body"]
            for line in lines
        }
    inlined = body.get("response", {}).get("inlinedResponses", {}).get("inlinedResponses", ())
    return {item["metadata"]["custom_id"]: item["response"] for item in inlined}


def is_of_embeddings(recording):
    return re.search(r'/v1/embeddings|"embedding\\?"', json.dumps(recording["body"])) is not None


def _content(body):
    """The text, the tool calls, and the readings that are right."""
    if not isinstance(body, dict):
        return "", [], {"bad_response"}
    if "candidates" in body or "promptFeedback" in body:
        candidate = body.get("candidates", [{"finishReason": "BLOCKED"}])[0]
        parts = candidate.get("content", {}).get("parts", [])
        said = "".join(part.get("text", "") for part in parts if not part.get("thought"))
        calls = [part["functionCall"] for part in parts if "functionCall" in part]
        calls, ending = [(c["name"], c.get("args", {})) for c in calls], candidate["finishReason"]
    elif body.get("choices"):
        message, ending = body["choices"][0]["message"], body["choices"][0].get("finish_reason")
        if refusal := message.get("refusal"):
            return refusal, [], {"reply (refusal)"}
        said = message.get("content") or ""
        if isinstance(said, list):
            said = "".join(part.get("text", "") for part in said)
        said = json.dumps(said, separators=(",", ":")) if isinstance(said, dict) else said
        calls = [call["function"] for call in message.get("tool_calls") or ()]
        calls = [(call["name"], _parsed(call.get("arguments", {}))) for call in calls]
    elif "output" in body:
        items, ending = body["output"], body["status"]
        messages = [item for item in items if item["type"] == "message"]
        said = "".join(part["text"] for message in messages for part in message["content"])
        calls = [(i["name"], _parsed(i["arguments"])) for i in items if "call_id" in i]
    elif "content" in body:
        blocks, ending = body["content"], body["stop_reason"]
        said = "".join(block.get("text", "") for block in blocks)
        calls = [(b["name"], b["input"]) for b in blocks if b["type"] == "tool_use"]
    else:
        return "", [], {"bad_response"}
    readings = {
        "length|max_tokens|incomplete": "reply (length)",
        "blocked|safety|model_armor|content_filter": "content_filtered",
        "queued|error": "server_error",
        "": "reply (stop)",
    }
    return said, calls, {next(v for k, v in readings.items() if re.match(k, str(ending).lower()))}


def _usage_facts(body, ours):
    """Token counts are held against genai-prices' reading of the same body."""
    if not (stated := body.get("usage") or body.get("usageMetadata")):
        return {"usage": (ours, None)}
    if "usageMetadata" in body:
        source = {"provider_id": "google"}
    elif "content" in body:
        source = {"provider_id": "anthropic"}
    else:
        source = {
            "provider_id": "openai",
            "api_flavor": "responses" if "output" in body else "chat",
        }
    # It insists on a model that it knows.
    known = {"model": "claude-sonnet-5" if "content" in body else "gpt-6-luna"}
    known["modelVersion"] = "gemini-3.5-flash"
    theirs = genai_prices.extract_usage(body | known, **source).usage
    cached = theirs.cache_read_tokens or stated.get("num_cached_tokens") or 0
    cost = stated.get("cost")
    return {
        "input tokens": (ours.input_tokens, theirs.input_tokens),
        "output tokens": (ours.output_tokens, theirs.output_tokens or 0),
        "cached tokens": (ours.cached_tokens, min(cached, theirs.input_tokens)),
        "cost": (ours.stated_cost, cost["total_cost"] if isinstance(cost, dict) else cost),
    }


def _parsed(arguments):
    try:
        return json.loads(arguments)
    except (TypeError, ValueError):
        return arguments
