"""The provider's state and settings, and how it decides what each call gets."""

import asyncio
import inspect
import threading
from collections import deque
from dataclasses import replace

from .answers import FEEDBACK, CallTools, Error, Raw, Refusal, Say, spell_out
from .cache import Cache
from .quota import Quota
from .responses import render
from .stats import Stats
from .wires import WIRES

PATIENCE_SECONDS = 60


def _quote(text, others):
    """The first two words, or four Chinese characters, that no other text has."""
    words = text.split()
    pairs = [" ".join(words[at : at + 2]) for at in range(len(words))]
    quotes = [pair if pair.isascii() else pair[:4] for pair in pairs]
    quotes += [text[at : at + 4] for at in range(len(text))]
    return next((q for q in quotes if not any(q in other for other in others)), text[:24])


class Provider:
    def __init__(
        self,
        respond=None,
        latency_seconds=0,
        rpm=None,
        tpm=None,
        limit_headers=True,
        api_key=None,
        keep_calls=True,
    ):
        self.respond = respond
        self.latency_seconds = latency_seconds
        self.limit_headers = limit_headers
        self.api_key = api_key
        self.quota = Quota(rpm, tpm)
        self.cache = Cache()
        self.calls = []
        self.stats = Stats()

        self.edit_pack = None
        self.served_as = {}
        self.retired = set()

        self.embed = None
        self.encoded = []
        self.max_texts = None
        self.refused_encodings = 0

        self.batches = []
        self.files = {}
        self.hold_batches = False
        self.takes_only_batches = False
        self.max_queued_tokens = None
        self.on_batch_step = None

        self._keep_calls = keep_calls
        self._script = deque()
        self._call_recorded = threading.Condition()
        self._released = asyncio.Event()
        self._released.set()

    @property
    def rpm(self):
        return self.quota.requests.per_minute

    @rpm.setter
    def rpm(self, limit):
        self.quota.requests.per_minute = limit

    @property
    def tpm(self):
        return self.quota.tokens.per_minute

    @tpm.setter
    def tpm(self, limit):
        self.quota.tokens.per_minute = limit

    @property
    def peak_in_flight(self):
        return self.stats.peak_in_flight

    def script(self, *answers):
        self._script.extend(answers)

    def wait_for_calls(self, count, timeout_seconds=PATIENCE_SECONDS):
        with self._call_recorded:
            if not self._call_recorded.wait_for(lambda: len(self.calls) >= count, timeout_seconds):
                raise TimeoutError(f"Expected {count} calls, but {len(self.calls)} came.")

    def accepts_key(self, wire, headers):
        return self.api_key is None or wire.key_in(headers) == self.api_key

    async def answer_live(self, call):
        self.stats.arrived()
        try:
            rejection = self._admit(call)
            self._record(call)
            await self._released.wait()
            answer = render(call, rejection) if rejection else await self._serve(call)
            return self._with_limit_headers(WIRES[call.wire], answer)
        finally:
            self.stats.left(call)

    async def answer_in_batch(self, call):
        self._record(call)
        if schema := call.body.get("generationConfig", {}).get("responseJsonSchema"):
            return render(call, spell_out(dict.fromkeys(schema.get("properties", ())), call))
        return render(call, await self._choose(call))

    def _admit(self, call):
        wire = WIRES[call.wire]
        if not self.accepts_key(wire, call.headers):
            return wire.BAD_KEY
        if self.takes_only_batches:
            said = "The chatCompletion operation does not work with the specified model."
            return Error(400, said, "OperationNotSupported")
        if "/publishers/google/" in call.path and {"service_tier", "serviceTier"} & set(call.body):
            return Error(400, "Invalid value at 'service_tier'")
        rejection = self.quota.admit(call.input_tokens)
        return Error(429) if rejection and not self.limit_headers else rejection

    def _record(self, call):
        if self._keep_calls:
            with self._call_recorded:
                self.calls.append(call)
                self._call_recorded.notify_all()

    async def _serve(self, call):
        answer = await self._choose(call)
        if self.latency_seconds:
            await asyncio.sleep(self.latency_seconds)
        rendered = render(call, answer)
        if call.usage:
            self.quota.tokens.take(sum(call.usage) - call.input_tokens)
        return rendered

    async def _choose(self, call):
        served = self.served_as.get(call.model)
        call.served_model = served(call) if callable(served) else served
        if call.model in self.retired:
            answer = WIRES[call.wire].retired(call.model)
        elif self._script:
            answer = self._script.popleft()
        elif call.pack:
            answer = await self._answer_pack(call)
        else:
            answer = self._respond_to(call)
        answer = spell_out(await answer if inspect.isawaitable(answer) else answer, call)
        if isinstance(answer, Say | Refusal | CallTools):
            self.cache.serve(call)
        return answer

    def _respond_to(self, call):
        return self.respond(call) if self.respond else FEEDBACK

    async def _answer_pack(self, call):
        items = []
        for id, text in call.pack.items():
            record = self._respond_to(call.about(text))
            record = await record if inspect.isawaitable(record) else record
            if not isinstance(record, dict | list | str):
                return record
            others = [other for name, other in call.pack.items() if name != id]
            items.append({"id": id, "quote": _quote(text, others), "record": record})
        if self.edit_pack:
            return self.edit_pack(items)
        if '"doc" holds the id' in call.system and all(type(i["record"]) is dict for i in items):
            items = [{"doc": f"{i['id']} {i['quote']}", **i["record"]} for i in items]
        return {"items": items}

    def _with_limit_headers(self, wire, answer):
        if not (self.limit_headers and isinstance(answer, Raw)):
            return answer
        headers = {}
        for name, bucket in self.quota.buckets.items():
            headers |= wire.limit_headers(name, bucket)
        return replace(answer, headers=headers | answer.headers)
