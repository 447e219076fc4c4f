"""What the batch protocols' endpoints have in common."""

import asyncio
import json
from functools import partial

from aiohttp import web

from .answers import Error, Raw
from .responses import hang_up, send


class RejectedError(Exception):
    def __init__(self, status, message):
        self.answer = Error(status, message, code="not_found" if status == 404 else None)


class BatchEndpoints:
    wire = None  # a module of `wires`
    wire_name = None

    def __init__(self, provider):
        self.provider = provider
        self._polling = asyncio.Lock()

    def route(self, method, path, handler):
        return web.route(method, path, partial(self._guarded, handler))

    async def _guarded(self, handler, request):
        if not self.provider.accepts_key(self.wire, request.headers):
            return await send(request, self.wire, self.wire.BAD_KEY)
        try:
            return await handler(request)
        except RejectedError as rejection:
            return await send(request, self.wire, rejection.answer)

    @property
    def batches(self):
        submitted = self.provider.batches
        return [each for each in submitted if each.wire == self.wire_name and not each.deleted]

    def find_batch(self, request):
        for batch in self.batches:
            if batch.id == request.match_info["id"]:
                return batch
        raise RejectedError(404, f"No batch found with id {request.match_info['id']}.")

    def read_items(self, entries, body_key, request):
        """Raises ValueError for what the provider would not take."""
        try:
            items = {
                entry["custom_id"]: self.read_item(entry[body_key], request) for entry in entries
            }
        except (LookupError, TypeError, AttributeError) as error:
            raise ValueError(f"Malformed request: {error!r}") from error
        if not items or len(items) < len(entries):
            raise ValueError("A batch needs at least one request, each with its own custom_id.")
        for call in items.values():
            call.in_batch, call.path, call.headers = True, request.path, request.headers
        return items

    def read_item(self, body, request):
        return self.wire.read(body)

    def overfills_queue(self, batch):
        limit = self.provider.max_queued_tokens
        queued = sum(each.input_tokens for each in self.batches if each.pending and not each.ending)
        return limit is not None and queued + batch.input_tokens > limit

    async def poll(self, request):
        batch = self.find_batch(request)
        async with self._polling:
            if not self.provider.hold_batches:
                batch.finish()
            if batch.pending and batch.ending:
                await batch.play_out(self.provider.answer_in_batch)
                self.publish(batch)
            batch.polls_since_end += not batch.pending
        return await self.reply_after("poll", request, self.describe(batch, request))

    async def cancel(self, request):
        batch = self.find_batch(request)
        batch.cancel()
        return web.json_response(self.describe(batch, request))

    def describe(self, batch, request):
        raise NotImplementedError

    def publish(self, batch):
        """Called once, when the batch has ended."""

    async def reply_after(self, step, request, body):
        return await send(request, self.wire, await self._announce(step) or Raw(200, body))

    async def download(self, request, content):
        response = web.StreamResponse(headers={"Content-Type": "application/binary"})
        response.content_length = len(content)
        await response.prepare(request)
        half = len(content) // 2
        await response.write(content[:half])
        if await self._announce("results"):
            hang_up(request)
        else:
            await response.write(content[half:])
        return response

    async def _announce(self, step):
        hook = self.provider.on_batch_step
        return await asyncio.to_thread(hook, step) if hook else None


def json_lines(entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries).encode()


def page(oldest_first, after, limit):
    """One page of a listing, which runs from the newest."""
    entries = oldest_first[::-1]
    ids = [entry["id"] for entry in entries]
    start = ids.index(after) + 1 if after in ids else 0
    data = entries[start : start + int(limit)]
    return {
        "object": "list",
        "data": data,
        "first_id": data[0]["id"] if data else None,
        "last_id": data[-1]["id"] if data else None,
        "has_more": start + len(data) < len(entries),
    }
