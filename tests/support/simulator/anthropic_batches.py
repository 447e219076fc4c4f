"""Anthropic's Message Batches."""

import re
from collections import Counter

from .batch_endpoints import BatchEndpoints, RejectedError, json_lines, page
from .batches import LIFETIME_SECONDS, Batch
from .ids import new_id
from .wires import anthropic

PATH = "/v1/messages/batches"
CUSTOM_ID = re.compile(r"[a-zA-Z0-9_-]{1,64}")
COUNTS = ("processing", "succeeded", "errored", "canceled", "expired")


def routes(provider):
    api = AnthropicBatches(provider)
    return [
        api.route("POST", PATH, api.create),
        api.route("GET", PATH, api.list_batches),
        api.route("GET", PATH + "/{id}", api.poll),
        api.route("DELETE", PATH + "/{id}", api.delete),
        api.route("GET", PATH + "/{id}/results", api.results),
        api.route("POST", PATH + "/{id}/cancel", api.cancel),
    ]


class AnthropicBatches(BatchEndpoints):
    wire = anthropic
    wire_name = "anthropic"

    async def create(self, request):
        body = await request.json()
        try:
            items = self.read_items(body.get("requests", []), "params", request)
        except ValueError as error:
            raise RejectedError(400, str(error)) from error
        if not all(CUSTOM_ID.fullmatch(custom_id) for custom_id in items):
            raise RejectedError(400, f"custom_id should match pattern '{CUSTOM_ID.pattern}'")
        batch = Batch(new_id("msgbatch_"), self.wire_name, items, body)
        if self.overfills_queue(batch):
            raise RejectedError(429, "This batch would exceed the limit of the processing queue.")
        self.provider.batches.append(batch)
        return await self.reply_after("create", request, self.describe(batch, request))

    async def list_batches(self, request):
        batches = [self.describe(batch, request) for batch in self.batches]
        query = request.query
        listing = page(batches, query.get("after_id"), query.get("limit", 20))
        return await self.reply_after("list", request, listing)

    async def results(self, request):
        if (batch := self._find_ended(request)).is_late:
            raise RejectedError(404, f"Batch {batch.id} has no results.")
        lines = [line for line in _result_lines(batch) if line["custom_id"] not in batch.withheld]
        return await self.download(request, json_lines(lines))

    async def delete(self, request):
        batch = self._find_ended(request)
        batch.deleted = True
        deleted = {"id": batch.id, "type": "message_batch_deleted"}
        return await self.reply_after("delete", request, deleted)

    def describe(self, batch, request):
        described = {
            "id": batch.id,
            "type": "message_batch",
            "processing_status": "canceling" if batch.cancelling else "in_progress",
            "request_counts": _counts({"processing": len(batch.items)}),
            "created_at": anthropic.timestamp(batch.created_at),
            "expires_at": anthropic.timestamp(batch.created_at + LIFETIME_SECONDS),
            "ended_at": None,
            "results_url": None,
        }
        if batch.pending:
            return described
        outcomes = Counter(line["result"]["type"] for line in _result_lines(batch))
        return described | {
            "processing_status": "ended",
            "request_counts": _counts(outcomes),
            "ended_at": anthropic.timestamp(batch.ended_at),
            "results_url": f"{request.url.origin()}{PATH}/{batch.id}/results",
        }

    def _find_ended(self, request):
        batch = self.find_batch(request)
        if batch.pending:
            raise RejectedError(400, f"Batch {batch.id} has not ended.")
        return batch


def _counts(outcomes):
    return {name: outcomes.get(name, 0) for name in COUNTS}


def _result_lines(batch):
    return [
        {"custom_id": custom_id, "result": _result(batch, reply)}
        for custom_id, reply in batch.results()
    ]


def _result(batch, reply):
    if reply is None:
        return {"type": "canceled" if batch.state == "cancelled" else "expired"}
    if reply.status == 200:
        return {"type": "succeeded", "message": reply.body}
    return {"type": "errored", "error": reply.body}
