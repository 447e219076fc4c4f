"""The formats in which providers take a request and give a reply."""

from pipeline.providers.wires.anthropic import AnthropicWire
from pipeline.providers.wires.base import Wire
from pipeline.providers.wires.gemini import GeminiWire
from pipeline.providers.wires.openai import OpenAIWire
from pipeline.providers.wires.responses import ResponsesWire

__all__ = ["WIRES", "Wire"]

WIRES: dict[str, type[Wire]] = {
    "openai": OpenAIWire,
    "responses": ResponsesWire,
    "anthropic": AnthropicWire,
    "gemini": GeminiWire,
}
