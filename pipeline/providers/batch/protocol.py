"""What the providers' batch protocols have in common."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from io import BytesIO
from typing import BinaryIO, ClassVar, NamedTuple, TypeVar

import anyio
from aiohttp import Payload
from yarl import URL

from pipeline.contract.schema.walk import Json
from pipeline.errors import PipelineError
from pipeline.extraction.messages import Prompt, Request
from pipeline.providers.http.faults import NETWORK_ERRORS, error_in
from pipeline.providers.http.reply import MALFORMED, Reader
from pipeline.providers.http.request import RequestBuilder
from pipeline.providers.http.transport import MAX_BODY_BYTES, Transport, read_body
from pipeline.providers.response import Fault, Remedy, Response, Usage
from pipeline.providers.wires.base import Wire, decode

T = TypeVar("T")

CLOCK_SLACK = timedelta(minutes=10)
"""How far the provider's clock may be behind ours."""
EXPIRED = Fault(Remedy.WAIT, "batch_expired", "The batch expired before this request's turn.")
CANCELLED = Fault(Remedy.WAIT, "batch_cancelled", "The batch was cancelled before its turn.")

_CALL_SECONDS = 120
_UPLOAD_SECONDS = 3600
_CHUNK_BYTES = 2**18
_ENVELOPE_BYTES = 1000
_ENDLESS_LINE_BYTES = 2**30
_CUSTOM_ID = re.compile(rb'"custom_id"\s*:\s*"([\w-]+)"')


class BatchCallFailed(PipelineError):
    """A call to the batch API itself failed. Nothing was retried."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.message)
        self.fault = fault
        # A full queue shows only in the words: of Anthropic's 429, and of Azure's 400.
        words = "queue" if fault.remedy is Remedy.THROTTLE else "enqueued token"
        self.queue_full = words in fault.message.lower()


class BatchSearch(NamedTuple):
    """What a search for a lost batch found.

    With neither an id nor candidates, the provider lists no such batch.
    """

    id: str | None
    candidates: list[str]
    """Batches that might be the one, where the provider gives no way to be sure."""


@dataclass(frozen=True, slots=True)
class BatchStatus:
    id: str
    ended: bool
    done: int
    """How many results the provider counts, errors included."""
    answered: int
    """How many of those are replies, which are paid for."""
    cancelling: bool = False
    rejection: str | None = None
    """The provider's reason for refusing the whole batch."""
    queue_full: bool = False
    """It was refused only because too many tokens are waiting already."""
    is_model_unknown: bool = False
    """It was refused because the provider has no such model, or no longer."""
    input_file: str | None = None
    result_files: tuple[str, ...] = ()
    is_on_responses: bool = False
    usage: Usage | None = None
    """The tokens of all replies together, where the provider states them."""


class Upload(NamedTuple):
    """A body that is streamed, yet has a known length: not every gateway takes chunks."""

    content_type: str
    head: bytes
    lines: BinaryIO
    lines_size: int
    """Only this many bytes of `lines` are sent."""
    tail: bytes
    line_end: bytes

    @property
    def size(self) -> int:
        return len(self.head) + self.lines_size + len(self.tail)

    async def chunks(self) -> AsyncIterator[bytes]:
        """Read the file in chunks. Given the file itself, aiohttp would close it."""
        yield self.head
        self.lines.seek(0)
        for start in range(0, self.lines_size, _CHUNK_BYTES):
            count = min(_CHUNK_BYTES, self.lines_size - start)
            chunk = await anyio.to_thread.run_sync(self.lines.read, count)
            yield chunk.replace(b"\n", self.line_end)
        yield self.tail


class BatchApi(ABC):
    """One provider's batch protocol. Each method tries once, and raises BatchCallFailed."""

    max_answer_bytes: ClassVar[int] = MAX_BODY_BYTES

    def __init__(
        self, wire: Wire, builder: RequestBuilder, transport: Callable[[], Transport]
    ) -> None:
        limits = wire.settings.preset.batches
        assert limits is not None
        self.max_requests = limits.max_requests
        self.max_bytes = limits.max_bytes - _ENVELOPE_BYTES
        """This bounds the file of lines, line ends included."""
        self.allows_live_calls = not wire.settings.preset.has_batch_deployments
        self._wire = wire
        self._builder = builder
        self._transport = transport

    @abstractmethod
    def line(self, custom_id: str, request: Request) -> bytes:
        """Encode one request, without a line end."""

    def null_means_absent(self, prompt: Prompt) -> bool:
        """Whether lines with this prompt make the model write null for what it leaves out."""
        return self._builder.template(prompt).null_means_absent

    async def upload(self, lines: BinaryIO, key: str) -> str | None:
        """Send the lines ahead, where the protocol does that, and return the file's id."""
        return None

    @abstractmethod
    async def create(self, lines: BinaryIO, file_id: str | None, key: str) -> str:
        """Start the batch and return its id."""

    @abstractmethod
    async def find(self, key: str, since: datetime, requests: int) -> BatchSearch:
        """Look for a batch whose `create` was never seen to end."""

    @abstractmethod
    async def poll(self, batch_id: str) -> BatchStatus: ...

    async def clean_up(self, status: BatchStatus) -> None:
        """Delete what the provider keeps of a batch. What is already gone is no error."""
        await self._delete(self._batch_url(status.id))

    async def discard_upload(self, key: str) -> None:  # noqa: B027
        """Delete what was uploaded for a batch that was never created."""

    @abstractmethod
    def _batch_url(self, batch_id: str) -> URL: ...

    def _cancel_url(self, batch_id: str) -> URL:
        return below(self._batch_url(batch_id), "cancel")

    @abstractmethod
    def _items(self, status: BatchStatus) -> AsyncIterator[tuple[str, Json]]:
        """Yield each result with its custom id."""

    @abstractmethod
    def _outcome(self, item: Json) -> tuple[int, Json] | Fault:
        """The status and body that a live call would have had, or why the item never ran."""

    async def cancel(self, batch_id: str) -> None:
        """A batch that has already ended, or is being cancelled, is no error."""
        try:
            await self._call("POST", self._cancel_url(batch_id))
        except BatchCallFailed:
            status = await self.poll(batch_id)
            if not (status.ended or status.cancelling):
                raise

    async def results(
        self, status: BatchStatus, prompt_for: Callable[[str], Prompt | None]
    ) -> AsyncIterator[tuple[str, Response]]:
        """Yield each item's custom id and response, in any order, but for ids without a prompt."""
        reader = Reader(self._builder, self._transport().faults)
        async for custom_id, item in self._items(status):
            if prompt := prompt_for(custom_id):
                yield custom_id, self._response(reader, prompt, status, item)

    def _response(
        self, reader: Reader, prompt: Prompt, status: BatchStatus, item: Json
    ) -> Response:
        try:
            outcome = self._outcome(item)
        except MALFORMED:
            outcome = self._transport().faults.of_unreadable(item)
        if isinstance(outcome, Fault):
            return Response(outcome)
        form = self._builder.features.form_of_batch(_is_from_responses(outcome[1], status))
        # An earlier process may have worded the request. Only a complaint about forcing shows
        # which wording it had, and so cannot go on for ever.
        concessions = frozenset({"forcing_rejected"} if prompt.strategy == "tool" else ())
        sent = replace(self._builder.template(prompt), form=form, concessions=concessions)
        return reader.read(prompt, sent, *outcome, {})

    def _body(self, request: Request) -> bytes:
        return self._builder.body(request)

    async def _call(
        self, method: str, url: URL, body: bytes | Upload | Payload | None = None
    ) -> Json:
        headers, seconds = {}, _CALL_SECONDS
        if isinstance(body, Upload | Payload):
            headers = {"Content-Type": body.content_type, "Content-Length": str(body.size)}
            seconds = _UPLOAD_SECONDS
        content = body.chunks() if isinstance(body, Upload) else body
        with self._network(seconds):
            answer = await self._transport().request(method, url, content, seconds, headers)
            async with answer:
                data = await read_body(answer, self.max_answer_bytes)
        if (parsed := await anyio.to_thread.run_sync(decode, data)) is None:
            parsed = data
        if answer.status >= 300 or self._is_refusal(parsed):
            raise self._refusal(answer.status, parsed, answer.headers)
        return parsed

    def _is_refusal(self, body: Json) -> bool:
        return bool(error_in(body))

    async def _delete(self, url: URL) -> None:
        try:
            await self._call("DELETE", url)
        except BatchCallFailed as failure:
            if failure.fault.code != "not_found":
                raise

    async def _post_for_id(self, url: URL, body: bytes | Upload) -> str:
        created = await self._call("POST", url, body)
        with self._reading(created):
            return str(created["id"])

    async def _pages(self, url: URL, cursor: str) -> AsyncIterator[Json]:
        """Every entry of a listing, newest first."""
        url = url.update_query(limit=100)
        while True:
            page = await self._call("GET", url)
            with self._reading(page):
                entries = list(page["data"])
                is_last = not (entries and page.get("has_more"))
                url = url if is_last else url.update_query({cursor: entries[-1]["id"]})
            for entry in entries:
                yield entry
            if is_last:
                return

    async def _items_at(self, url: URL) -> AsyncIterator[tuple[str, Json]]:
        """A line that cannot be read counts as missing, unless none can be."""
        unreadable, any_read = None, False
        async for line in self._download(url):
            item = decode(line) if len(line) <= MAX_BODY_BYTES else _too_long(line)
            if isinstance(item, dict) and isinstance(item.get("custom_id"), str):
                any_read = True
                yield item["custom_id"], item
            elif line.strip():
                unreadable = unreadable or line
        if unreadable and not any_read:
            raise BatchCallFailed(self._transport().faults.of_unreadable(unreadable))

    async def _download(self, url: URL) -> AsyncIterator[bytes]:
        """Yield a file's lines. Of one that is longer than any reply, only the start is kept."""
        line, size = bytearray(), 0
        async for chunk in self._chunks(url):
            for piece in BytesIO(chunk):
                if size <= MAX_BODY_BYTES:
                    line += piece
                size += len(piece)
                if piece.endswith(b"\n"):
                    yield bytes(line)
                    line, size = bytearray(), 0
            if size > _ENDLESS_LINE_BYTES:
                said = "A line of the batch's results does not end: check --base-url."
                raise BatchCallFailed(Fault(Remedy.STOP, "bad_response", said))
        yield bytes(line)

    async def _chunks(self, url: URL) -> AsyncIterator[bytes]:
        with self._network(_CALL_SECONDS):
            async with await _in_time(self._transport().request("GET", url)) as answer:
                if answer.status >= 300:
                    data = await _in_time(read_body(answer))
                    raise self._refusal(answer.status, decode(data) or data, answer.headers)
                while chunk := await _in_time(answer.content.readany()):
                    yield chunk

    def _refusal(self, status: int, body: Json, headers: Mapping[str, str]) -> BatchCallFailed:
        fault = self._transport().faults.of_answer(status, body, headers)
        return BatchCallFailed(replace(fault, code="not_found") if status == 404 else fault)

    @contextmanager
    def _network(self, timeout_seconds: float) -> Iterator[None]:
        try:
            yield
        except NETWORK_ERRORS as error:
            fault = self._transport().faults.of_exception(error, timeout_seconds)
            raise BatchCallFailed(fault) from None  # aiohttp's errors show the request's headers.

    @contextmanager
    def _reading(self, body: Json) -> Iterator[None]:
        try:
            yield
        except (*MALFORMED, ValueError):
            raise BatchCallFailed(self._transport().faults.of_unreadable(body)) from None


def _is_from_responses(body: Json, status: BatchStatus) -> bool:
    """Whether a body is the Responses API's. Azure may name the wrong endpoint for a batch."""
    if isinstance(body, dict) and ("output" in body or "choices" in body):
        return "choices" not in body
    return status.is_on_responses


def _too_long(start: bytes) -> Json:
    """Make an item that no protocol can read, so that only its own request fails."""
    named = _CUSTOM_ID.search(start, 0, _ENVELOPE_BYTES)
    return named and {"custom_id": named[1].decode(), "longer_than_bytes": MAX_BODY_BYTES}


def as_one_list(head: bytes, lines: BinaryIO, tail: bytes) -> Upload:
    """Turn lines of JSON into one JSON list.

    JSON holds no raw line end, so turning each into a comma makes the lines a list.
    """
    size = lines.seek(0, os.SEEK_END)
    lines.seek(max(0, size - 1))
    size -= lines.read(1) == b"\n"
    return Upload("application/json", head, lines, size, tail, line_end=b",")


def below(url: URL, *steps: str) -> URL:
    return url.joinpath(*steps).with_query(url.query)


async def _in_time(step: Awaitable[T]) -> T:
    """Run one step of a download under a time limit.

    Each step of a download has its own limit, since a generator must not yield in a scope.
    """
    with anyio.fail_after(_CALL_SECONDS):
        return await step
