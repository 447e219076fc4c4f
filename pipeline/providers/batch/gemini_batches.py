"""Gemini's batches: requests and results go inline, and a batch is a long-running operation."""

from collections.abc import AsyncIterator
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from typing import BinaryIO

from yarl import URL

from pipeline.contract.schema.walk import Json, value_at
from pipeline.extraction.messages import Prompt, Request
from pipeline.providers.batch.protocol import (
    CANCELLED,
    BatchApi,
    BatchCallFailed,
    BatchSearch,
    BatchStatus,
    as_one_list,
    below,
)
from pipeline.providers.response import Fault, Remedy
from pipeline.providers.wires.base import encode
from pipeline.providers.wires.gemini import GeminiWire

_HEAD = b'{"batch":{"displayName":%b,"inputConfig":{"requests":{"requests":['
_TAIL = b"]}}}}"
_ENDED = ("SUCCEEDED", "FAILED", "CANCELLED", "EXPIRED")
_RESULTS = ["inlinedResponses", "inlinedResponses"]
# An item's error has a code of gRPC's.
_CANCELLED, _NOT_FOUND, _EXHAUSTED = 1, 5, 8
_HTTP_STATUS = {3: 400, 4: 504, 5: 404, 7: 403, 8: 429, 9: 400, 11: 400, 14: 503, 16: 401}


class GeminiBatches(BatchApi):
    max_answer_bytes = 2**30  # An ended batch comes with all its results.

    def line(self, custom_id: str, request: Request) -> bytes:
        metadata = encode({"custom_id": custom_id})
        return b'{"request":%b,"metadata":%b}' % (self._body(request), metadata)

    async def create(self, lines: BinaryIO, file_id: str | None, key: str) -> str:
        url = self._transport().access.url_for(self._wire)
        path = url.raw_path.replace(":generateContent", ":batchGenerateContent")
        url = url.with_path(path, encoded=True, keep_query=True)
        try:
            created = await self._call("POST", url, as_one_list(_HEAD % encode(key), lines, _TAIL))
        except BatchCallFailed as error:
            # Its 429 for a full queue differs from that for a rate only by naming no wait.
            fault = error.fault
            error.queue_full |= fault.remedy is Remedy.THROTTLE and not fault.retry_after_seconds
            if fault.code == "not_found" and fault.wording:  # This address names the model.
                error.fault = replace(fault, code="unknown_model")
            raise
        with self._reading(created):
            return str(created["name"])

    async def find(self, key: str, since: datetime, requests: int) -> BatchSearch:
        url = self._url("batches").update_query(pageSize=100)
        while True:
            page = await self._call("GET", url)
            with self._reading(page):
                for batch in page.get("operations", ()):
                    if value_at(batch, ["metadata", "displayName"]) == key:
                        return BatchSearch(batch["name"], [])
                if not (token := page.get("nextPageToken")):
                    return BatchSearch(None, [])
            url = url.update_query(pageToken=token)

    async def poll(self, batch_id: str) -> BatchStatus:
        batch = await self._call("GET", self._batch_url(batch_id))
        with self._reading(batch):
            state = batch["metadata"]["state"].rpartition("_")[2]
            stats, error = batch["metadata"].get("batchStats") or {}, batch.get("error") or {}
            answered = int(stats.get("successfulRequestCount", 0))
            failed = state == "FAILED" and not (answered or _results_in(batch))
            said = error.get("message") or "The provider gave no reason."
            return BatchStatus(
                batch_id,
                ended=state in _ENDED,
                done=answered + int(stats.get("failedRequestCount", 0)),
                answered=answered,
                rejection=self._transport().faults.hide(said) if failed else None,
                queue_full=failed and error.get("code") == _EXHAUSTED,
                is_model_unknown=failed and error.get("code") == _NOT_FOUND,
            )

    def _body(self, request: Request) -> bytes:
        return super()._body(replace(request, prompt=_unenforced(request.prompt)))

    def _url(self, *steps: str) -> URL:
        access = self._transport().access
        return below(access.url(GeminiWire.version(access.base_url.path.rstrip("/"))), *steps)

    def _batch_url(self, batch_id: str) -> URL:
        return self._url("batches", batch_id.removeprefix("batches/"))

    def _cancel_url(self, batch_id: str) -> URL:
        return self._batch_url(f"{batch_id}:cancel")

    def _is_refusal(self, body: Json) -> bool:
        """A batch that has failed or was cancelled has an `error` too."""
        return not value_at(body, ["name"]) and super()._is_refusal(body)

    async def _items(self, status: BatchStatus) -> AsyncIterator[tuple[str, Json]]:
        batch = await self._call("GET", self._batch_url(status.id))
        for item in _results_in(batch):
            if isinstance(custom_id := value_at(item, ["metadata", "custom_id"]), str):
                yield custom_id, item

    def _outcome(self, item: Json) -> tuple[int, Json] | Fault:
        if not (error := item.get("error")):
            return 200, item["response"]
        if (code := error.get("code")) == _CANCELLED:
            return CANCELLED
        return _HTTP_STATUS.get(code, code if code in range(400, 600) else 500), {"error": error}


@lru_cache(maxsize=64)
def _unenforced(prompt: Prompt) -> Prompt:
    """Ask for JSON in place of an enforced schema, which the system prompt shows anyway.

    In a batch, `responseJsonSchema` brings records that fit the schema and hold no data.
    """
    return replace(prompt, strategy="json", answers=()) if prompt.strategy == "native" else prompt


def _results_in(batch: Json) -> list[Json]:
    output = value_at(batch, ["metadata", "output"]) or value_at(batch, ["response"])
    results = value_at(output, _RESULTS)
    return results if isinstance(results, list) else []
