"""Prompts, and endpoints that lead to the simulator."""

from pipeline.extraction.messages import Message, Prompt, Request, ToolSpec
from pipeline.extraction.model import Model
from pipeline.providers.endpoint import Endpoint

WIRES = ("openai", "anthropic", "gemini")
KEY = "sk-test-0123456789"
SCHEMA = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "age": {"type": "integer", "minimum": 0}},
    "required": ["name"],
}
MAP_SCHEMA = {
    "type": "object",
    "properties": {"counts": {"type": "object", "additionalProperties": {"type": "integer"}}},
}
LOOK_UP = ToolSpec("look_up", "Find a customer.", SCHEMA)
EXAMPLES = (Message("user", "Ann is 100% here."), Message("assistant", '{"name": "Ann"}'))


def prompt(strategy="native", schema=SCHEMA, **parts):
    answers = (ToolSpec("Person", "Who it is.", schema),) if strategy in ("native", "tool") else ()
    return Prompt(strategy, "Answer in JSON.", **{"answers": answers} | parts)


def endpoint_at(sim, provider="openai", name="sim", **settings):
    base_url = sim.base_url(provider if provider in WIRES else "openai")
    return Endpoint(Model(f"{provider}:{name}", **{"base_url": base_url} | settings), api_key=KEY)


def request(asked=None, *later_turns, text="Bob is 7.", cap=100):
    return Request(asked or prompt(), [Message("user", text), *later_turns], cap)


async def call(sim, provider="openai", asked=None, **settings):
    async with endpoint_at(sim, provider, **settings) as endpoint:
        return await endpoint.call(request(asked), 10)


def completion(message=None, finish_reason="stop", **fields):
    choice = {"message": message or {"content": "{}"}, "finish_reason": finish_reason}
    return {"choices": [choice], **fields}


def error(message="", **fields):
    return {"error": {"message": message, **fields}}
