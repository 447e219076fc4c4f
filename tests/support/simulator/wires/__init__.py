"""One module a vendor, each with the same few names.

`read` makes a `Call` of a request body and `key_in` finds its key. `reply` and `error` write
response bodies; `limit_headers` and `retry_headers` write headers. `BAD_KEY` refuses a key.
"""

from . import anthropic, gemini, openai

WIRES = {"openai": openai, "anthropic": anthropic, "gemini": gemini}
