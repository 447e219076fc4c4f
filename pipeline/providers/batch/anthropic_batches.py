"""Anthropic's Message Batches: the requests go inline, and nothing can be attached to a batch."""

from collections.abc import AsyncIterator
from datetime import datetime
from typing import BinaryIO

from yarl import URL

from pipeline.contract.schema.walk import Json
from pipeline.extraction.messages import Request
from pipeline.providers.batch.protocol import (
    CANCELLED,
    CLOCK_SLACK,
    EXPIRED,
    BatchApi,
    BatchSearch,
    BatchStatus,
    as_one_list,
    below,
)
from pipeline.providers.response import Fault
from pipeline.providers.wires.base import encode

_HEAD, _TAIL = b'{"requests":[', b"]}"
_NEVER_RAN = {"expired": EXPIRED, "canceled": CANCELLED}


class AnthropicBatches(BatchApi):
    def line(self, custom_id: str, request: Request) -> bytes:
        return b'{"custom_id":%b,"params":%b}' % (encode(custom_id), self._body(request))

    async def create(self, lines: BinaryIO, file_id: str | None, key: str) -> str:
        return await self._post_for_id(self._url(), as_one_list(_HEAD, lines, _TAIL))

    async def find(self, key: str, since: datetime, requests: int) -> BatchSearch:
        candidates = []
        async for batch in self._pages(self._url(), "after_id"):
            with self._reading(batch):
                if datetime.fromisoformat(batch["created_at"]) < since - CLOCK_SLACK:
                    break
                if sum(batch["request_counts"].values()) == requests:
                    candidates.append(batch["id"])
        return BatchSearch(None, candidates)

    async def poll(self, batch_id: str) -> BatchStatus:
        batch = await self._call("GET", self._batch_url(batch_id))
        with self._reading(batch):
            counts = batch["request_counts"]
            results_url = batch.get("results_url")
            return BatchStatus(
                batch_id,
                ended=batch["processing_status"] == "ended",
                done=sum(counts.values()) - counts.get("processing", 0),
                answered=counts.get("succeeded", 0),
                cancelling=batch["processing_status"] == "canceling",
                result_files=(str(URL(results_url)),) if results_url else (),
            )

    def _url(self) -> URL:
        return below(self._transport().access.url_for(self._wire), "batches")

    def _batch_url(self, batch_id: str) -> URL:
        return below(self._url(), batch_id)

    def _items(self, status: BatchStatus) -> AsyncIterator[tuple[str, Json]]:
        # The key goes only to the address that the user gave, which may be a gateway's.
        usual = below(self._batch_url(status.id), "results")
        named = [URL(address) for address in status.result_files]
        ours = (url for url in named if url.absolute and url.origin() == usual.origin())
        return self._items_at(next(ours, usual))

    def _outcome(self, item: Json) -> tuple[int, Json] | Fault:
        result = item["result"]
        if result["type"] == "succeeded":
            return 200, result["message"]
        return _NEVER_RAN.get(result["type"]) or (200, {"error": result["error"]})
