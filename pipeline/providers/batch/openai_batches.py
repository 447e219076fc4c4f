"""OpenAI's Batch API, which others copy: a file goes up, and one or two files come down."""

from collections.abc import AsyncIterator
from datetime import datetime
from typing import BinaryIO
from urllib.parse import quote

import anyio
import tenacity
from aiohttp import FormData
from yarl import URL

from pipeline.contract.schema.walk import Json, value_at
from pipeline.extraction.messages import Request
from pipeline.providers.batch.protocol import (
    CANCELLED,
    CLOCK_SLACK,
    EXPIRED,
    BatchApi,
    BatchSearch,
    BatchStatus,
    below,
)
from pipeline.providers.response import Fault
from pipeline.providers.wires.base import count, decode, encode
from pipeline.providers.wires.openai import usage_in

_IMPORT_SECONDS = 600
_KEY_FIELD = "pipeline_key"
_ENDED = ("completed", "failed", "expired", "cancelled")
_NEVER_RAN = {"batch_expired": EXPIRED, "batch_cancelled": CANCELLED}


class OpenAIBatches(BatchApi):
    def line(self, custom_id: str, request: Request) -> bytes:
        endpoint = "/v1" + self._builder.features.form.wire.path("")
        envelope = encode({"custom_id": custom_id, "method": "POST", "url": endpoint})
        return b'%b,"body":%b}' % (envelope[:-1], self._body(request))

    async def upload(self, lines: BinaryIO, key: str) -> str:
        lines.flush()
        # aiohttp closes what it sends, and the caller may need the lines again.
        with open(lines.fileno(), "rb", closefd=False) as copy:
            copy.seek(0)
            form = FormData({"purpose": "batch"}, quote_fields=False)
            form.add_field("file", copy, filename=_file_name(key), content_type="application/jsonl")
            file = await self._call("POST", self._url("files"), form())
        with self._reading(file):
            file_id = str(file["id"])
        if _is_being_imported(file):  # Azure refuses a batch of such a file.
            await tenacity.AsyncRetrying(
                retry=tenacity.retry_if_result(_is_being_imported),
                wait=tenacity.wait_exponential(0.25, max=10),
                stop=tenacity.stop_after_delay(_IMPORT_SECONDS),
                sleep=anyio.sleep,
                retry_error_callback=lambda _: None,
            )(self._call, "GET", self._url("files", file_id))
        return file_id

    async def create(self, lines: BinaryIO, file_id: str | None, key: str) -> str:
        lines.seek(0)
        order = {
            "input_file_id": file_id,
            "endpoint": value_at(decode(lines.readline()), ["url"]),
            "completion_window": "24h",
            "metadata": {_KEY_FIELD: key},
        }
        return await self._post_for_id(self._url("batches"), encode(order))

    async def find(self, key: str, since: datetime, requests: int) -> BatchSearch:
        earliest = (since - CLOCK_SLACK).timestamp()
        unlabelled: dict[str, str] = {}
        async for batch in self._pages(self._url("batches"), "after"):
            with self._reading(batch):
                if (label := value_at(batch, ["metadata", _KEY_FIELD])) == key:
                    return BatchSearch(batch["id"], [])
                if batch["created_at"] < earliest:
                    break
                if label is None:
                    unlabelled[batch.get("input_file_id")] = batch["id"]
        # Not every provider keeps metadata, but the input file is named after the key too.
        uploads = await self._uploads(key) if unlabelled else []
        return BatchSearch(next(filter(None, map(unlabelled.get, uploads)), None), [])

    async def poll(self, batch_id: str) -> BatchStatus:
        batch = await self._call("GET", self._batch_url(batch_id))
        with self._reading(batch):
            counts = batch.get("request_counts")
            answered, output = count(counts, "completed"), batch.get("output_file_id")
            # A batch that fails halfway has replies, which are paid for.
            failed = batch["status"] == "failed" and not (answered or output)
            errors = ((batch.get("errors") or {}).get("data") or []) if failed else []
            reasons = dict.fromkeys(f"{each.get('code')}: {each.get('message')}" for each in errors)
            said = "; ".join(reasons) or "The provider gave no reason."
            files = (output, batch.get("error_file_id"))
            return BatchStatus(
                batch_id,
                ended=batch["status"] in _ENDED,
                done=answered + count(counts, "failed"),
                answered=answered,
                cancelling=batch["status"] == "cancelling",
                rejection=self._transport().faults.hide(said) if failed else None,
                queue_full=any(error.get("code") == "token_limit_exceeded" for error in errors),
                is_model_unknown=any(error.get("code") == "model_not_found" for error in errors),
                input_file=batch.get("input_file_id"),
                result_files=tuple(filter(None, files)),
                is_on_responses=str(batch.get("endpoint")).endswith("/responses"),
                usage=usage_in(batch, "input_tokens", "output_tokens"),
            )

    async def clean_up(self, status: BatchStatus) -> None:
        for file_id in filter(None, (status.input_file, *status.result_files)):
            await self._delete(self._url("files", file_id))

    async def discard_upload(self, key: str) -> None:
        # Listed to the end first: a deleted file cannot serve as the cursor.
        for file_id in await self._uploads(key):
            await self._delete(self._url("files", file_id))

    async def _uploads(self, key: str) -> list[str]:
        ids = []
        async for file in self._pages(self._url("files").update_query(purpose="batch"), "after"):
            with self._reading(file):
                if file.get("filename") == _file_name(key):
                    ids.append(file["id"])
        return ids

    def _url(self, collection: str, *steps: str) -> URL:
        return below(self._transport().access.url(f"/{collection}"), *steps)

    def _batch_url(self, batch_id: str) -> URL:
        return self._url("batches", batch_id)

    async def _items(self, status: BatchStatus) -> AsyncIterator[tuple[str, Json]]:
        for file_id in status.result_files:
            async for item in self._items_at(self._url("files", file_id, "content")):
                yield item

    def _outcome(self, item: Json) -> tuple[int, Json] | Fault:
        if error := item.get("error"):
            return _NEVER_RAN.get(error.get("code")) or (200, {"error": error})
        return count(item["response"], "status_code"), item["response"]["body"]


def _is_being_imported(file: Json) -> bool:
    return value_at(file, ["status"]) in ("pending", "running")


def _file_name(key: str) -> str:
    return f"{quote(key, safe='')}.jsonl"
