"""One module a vendor, each with the same few names.

`read` makes a `Call` of a request body and `key_in` finds its key. `reply` and `error` write
response bodies; `limit_headers` and `retry_headers` write headers. `BAD_KEY` refuses a key.
`pieces` yields a prompt's texts in order, each with whether it is marked for the cache.
"""

from . import anthropic, gemini, openai, openai_responses

WIRES = {
    "openai": openai,
    "openai-responses": openai_responses,
    "anthropic": anthropic,
    "gemini": gemini,
}
