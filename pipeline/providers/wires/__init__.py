"""The three formats in which providers take a request and give a reply."""

from pipeline.providers.wires.anthropic import AnthropicWire
from pipeline.providers.wires.base import Wire
from pipeline.providers.wires.gemini import GeminiWire
from pipeline.providers.wires.openai import OpenAIWire

WIRES: dict[str, type[Wire]] = {
    "openai": OpenAIWire,
    "anthropic": AnthropicWire,
    "gemini": GeminiWire,
}
