"""A model provider to test against: OpenAI, Anthropic and Gemini over real HTTP on 127.0.0.1.

    with Simulator(latency_seconds=0.05, rpm=600) as sim:
        sim.script(Error(503), "not JSON")                # used first, in order
        sim.respond = lambda call: {"n": len(call.document)}
        run(job, rows, model="openai:sim", base_url=sim.base_url("openai"))
        assert [call.status for call in sim.calls][:2] == [503, 200]

It has a thread and an event loop of its own, so synchronous tests, asynchronous tests and
subprocesses can all use it. Every setting is an attribute that may change while it runs.

Answers
    A dict or list is the record: a call of the answer tool (the last one offered) when a tool call
    is forced, else JSON text. A str is that text. `Say`, `Refusal`, `CallTools`, `Error`, `Raw`,
    `Disconnect` and `Drip` cover the rest. The default is `FEEDBACK`, a valid `feedback` record.
    `respond` runs on the server's loop, so one that waits must be async. If it raises, the call
    gets a 500 and the exception is raised again when the `with` block ends.

Packs
    A packed call's `pack` maps its ids to its texts. `respond` is asked about each text as if it
    had come alone, and an answer that is no record, such as an `Error`, goes for the whole pack.
    `edit_pack(items)` may return any answer in place of `{"items": items}`.

Watching and pacing
    `calls` lists every `Call` in order of arrival, rejected ones too. `wait_for_calls(n)` blocks
    until there are n. Between `hold()` and `release()` calls are recorded but not answered; a call
    whose client hangs up meanwhile takes nothing from the script. See also `peak_in_flight`.

Embeddings (OpenAI)
    `embed(text)` gives a text's vector, or an `Error` or `Raw` for the whole request. `encoded`
    lists every text that got a vector. A request of over `max_texts` texts is refused.

Keys and quotas
    With `api_key` set, any other key is refused. `rpm` and `tpm` are buckets that hold one second's
    worth. Input tokens are charged on arrival and output tokens on answering; a request larger than
    the bucket passes when the bucket is full. With `limit_headers=False` nothing tells the client
    the limits, not even `Retry-After`. A rejected call takes nothing from the script.

Models that change
    `served_as` maps a model to the name that its replies give, or to a function of the call. A
    model in `retired` gets its vendor's error: OpenAI fails its batch, Gemini refuses to create
    one, and Anthropic fails each item.

Prompt caches
    A model with a vendor's name (`gpt-…`, `claude-…`, `gemini-…`) has that vendor's cache, by the
    rules in `cache.py`. A call then has `cached_tokens`, `written_tokens` and
    `billed_input_tokens`.

Batches
    `batches` lists every `Batch` submitted. Each finishes when first polled, unless `hold_batches`
    is set; then it waits for its `finish()`, `expire(after=n)` or `fail(reason)`. `drop(custom_id)`
    leaves an item out of the results, which come shuffled. Items are answered like live calls and
    join `calls` then. `files` maps ids to undeleted files, results included. `max_queued_tokens`
    caps the input tokens of pending batches.

    A batch's faults: `fail(reason, after=n)` keeps n replies; `late_polls` holds its results back;
    the ids in `withheld` are counted but never delivered; and `loses_error_file`. Under
    `takes_only_batches` live calls are refused, as by Azure's batch deployments. Gemini answers
    `responseJsonSchema` in a batch with nulls, and Azure misnames a batch's endpoint.

    `on_batch_step(step)` is called in a thread after the effect but before the reply of "upload",
    "create", "list", "poll" and "delete", and halfway through the body of "results". It may block,
    or return an `Error`, `Raw` or `Disconnect` to send instead. Halfway through a body, any of
    these can only cut the connection.

As a process
    `python -m tests.support.simulator --help`. It prints its address, keeps no calls, and serves
    its counters at `/stats`.
"""

from .answers import FEEDBACK, CallTools, Disconnect, Drip, Error, Raw, Refusal, Say
from .calls import Call, count_tokens
from .server import Simulator

__all__ = [
    "FEEDBACK",
    "Call",
    "CallTools",
    "Disconnect",
    "Drip",
    "Error",
    "Raw",
    "Refusal",
    "Say",
    "Simulator",
    "count_tokens",
]
