"""OpenAI's Batch API: a file goes up, and one or two files come down."""

import os
from datetime import datetime
from typing import BinaryIO
from urllib.parse import quote
from uuid import uuid4

from yarl import URL

from pipeline.contract.schema.walk import Json
from pipeline.extraction.messages import Request
from pipeline.providers.batch.protocol import (
    CANCELLED,
    CLOCK_SLACK,
    EXPIRED,
    BatchApi,
    BatchCallFailed,
    BatchStatus,
    Found,
    Upload,
    below,
)
from pipeline.providers.response import Fault
from pipeline.providers.wires.base import count
from pipeline.providers.wires.json_codec import encode

_ENDPOINT = "/v1/chat/completions"
_KEY_FIELD = "pipeline_key"
_ENDED = ("completed", "failed", "expired", "cancelled")
_NEVER_RAN = {"batch_expired": EXPIRED, "batch_cancelled": CANCELLED}


class OpenAIBatches(BatchApi):
    max_requests = 50_000
    max_bytes = 200_000_000

    def line(self, custom_id: str, request: Request) -> bytes:
        envelope = encode({"custom_id": custom_id, "method": "POST", "url": _ENDPOINT})
        return b'%b,"body":%b}' % (envelope[:-1], self._body(request))

    async def upload(self, lines: BinaryIO, key: str) -> str:
        return await self._post_for_id(self._url("files"), _form(lines, _file_name(key)))

    async def create(self, lines: BinaryIO, file_id: str | None, key: str) -> str:
        order = {
            "input_file_id": file_id,
            "endpoint": _ENDPOINT,
            "completion_window": "24h",
            "metadata": {_KEY_FIELD: key},
        }
        return await self._post_for_id(self._url("batches"), encode(order))

    async def find(self, key: str, since: datetime, requests: int) -> Found:
        earliest = (since - CLOCK_SLACK).timestamp()
        async for batch in self._pages(self._url("batches"), "after"):
            with self._reading(batch):
                if (batch.get("metadata") or {}).get(_KEY_FIELD) == key:
                    return Found(batch["id"], [])
                if batch["created_at"] < earliest:
                    break
        return Found(None, [])

    async def poll(self, batch_id: str) -> BatchStatus:
        batch = await self._call("GET", self._batch_url(batch_id))
        with self._reading(batch):
            counts = batch.get("request_counts")
            failed = batch["status"] == "failed"
            errors = ((batch.get("errors") or {}).get("data") or []) if failed else []
            reasons = dict.fromkeys(f"{each.get('code')}: {each.get('message')}" for each in errors)
            said = "; ".join(reasons) or "The provider gave no reason."
            files = (batch.get("output_file_id"), batch.get("error_file_id"))
            return BatchStatus(
                batch_id,
                ended=batch["status"] in _ENDED,
                done=count(counts, "completed") + count(counts, "failed"),
                cancelling=batch["status"] == "cancelling",
                rejection=self._transport().faults.hide(said) if failed else None,
                queue_full=any(error.get("code") == "token_limit_exceeded" for error in errors),
                input_file=batch.get("input_file_id"),
                result_files=tuple(filter(None, files)),
            )

    async def clean_up(self, status: BatchStatus) -> None:
        for file_id in filter(None, (status.input_file, *status.result_files)):
            await self._delete(file_id)

    async def discard_upload(self, key: str) -> None:
        # Listed to the end first: a deleted file cannot serve as the cursor.
        doomed = []
        async for file in self._pages(self._url("files").update_query(purpose="batch"), "after"):
            with self._reading(file):
                if file.get("filename") == _file_name(key):
                    doomed.append(file["id"])
        for file_id in doomed:
            await self._delete(file_id)

    async def _delete(self, file_id: str) -> None:
        try:
            await self._call("DELETE", self._url("files", file_id))
        except BatchCallFailed as failure:
            if failure.fault.code != "not_found":
                raise

    def _url(self, *steps: str) -> URL:
        return below(self._transport().access.url(""), *steps)

    def _batch_url(self, batch_id: str) -> URL:
        return self._url("batches", batch_id)

    def _result_urls(self, status: BatchStatus) -> list[URL]:
        return [self._url("files", file_id, "content") for file_id in status.result_files]

    def _outcome(self, item: Json) -> tuple[int, Json] | Fault:
        if error := item.get("error"):
            return _NEVER_RAN.get(error.get("code")) or (200, {"error": error})
        return count(item["response"], "status_code"), item["response"]["body"]


def _file_name(key: str) -> str:
    return f"{quote(key, safe='')}.jsonl"


def _form(lines: BinaryIO, file_name: str) -> Upload:
    boundary = uuid4().hex
    part = f"--{boundary}\r\nContent-Disposition: form-data; name="
    head = (
        f'{part}"purpose"\r\n\r\nbatch\r\n'
        f'{part}"file"; filename="{file_name}"\r\nContent-Type: application/jsonl\r\n\r\n'
    ).encode()
    tail = f"\r\n--{boundary}--\r\n".encode()
    content_type = f"multipart/form-data; boundary={boundary}"
    return Upload(content_type, head, lines, lines.seek(0, os.SEEK_END), tail)
