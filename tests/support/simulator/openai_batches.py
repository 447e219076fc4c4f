"""OpenAI's Batch API, and the files that it reads and writes."""

import json
import time
from dataclasses import dataclass, field

from aiohttp import web

from .batch_endpoints import BatchEndpoints, RejectedError, json_lines, page
from .batches import LIFETIME_SECONDS, Batch
from .ids import new_id
from .wires import WIRES, openai, openai_responses

ENDPOINTS = {"/v1/chat/completions": openai, "/v1/responses": openai_responses}
ROOT = "/{_:v1|openai|openai/v1|compatible-mode/v1}"  # OpenAI's, Azure's, Groq's and Qwen's


def routes(provider):
    api = OpenAIBatches(provider)
    return [
        api.route("POST", ROOT + "/files", api.upload),
        api.route("GET", ROOT + "/files", api.list_files),
        api.route("GET", ROOT + "/files/{id}", api.show_file),
        api.route("GET", ROOT + "/files/{id}/content", api.file_content),
        api.route("DELETE", ROOT + "/files/{id}", api.delete_file),
        api.route("POST", ROOT + "/batches", api.create),
        api.route("GET", ROOT + "/batches", api.list_batches),
        api.route("GET", ROOT + "/batches/{id}", api.poll),
        api.route("POST", ROOT + "/batches/{id}/cancel", api.cancel),
    ]


@dataclass
class File:
    filename: str
    purpose: str  # "batch" for an upload, "batch_output" for results
    content: bytes = field(repr=False)
    id: str = field(default_factory=lambda: new_id("file-"))
    created_at: float = field(default_factory=time.time)
    status: str = "processed"  # One that is "pending", as on Azure, is ready when next looked at.

    def describe(self):
        return {
            "id": self.id,
            "object": "file",
            "bytes": len(self.content),
            "created_at": int(self.created_at),
            "filename": self.filename,
            "purpose": self.purpose,
            "status": self.status,
        }


class OpenAIBatches(BatchEndpoints):
    wire = openai
    wire_name = "openai"

    async def upload(self, request):
        form = await request.post()
        upload = form.get("file")
        if form.get("purpose") != "batch" or not isinstance(upload, web.FileField):
            raise RejectedError(400, "Expected the fields purpose=batch and file.")
        with upload.file:
            file = self._keep(File(upload.filename, "batch", upload.file.read()))
        return await self.reply_after("upload", request, file.describe())

    async def list_files(self, request):
        query = request.query
        files = [
            file.describe()
            for file in self.provider.files.values()
            if file.purpose == query.get("purpose", file.purpose)
        ]
        return web.json_response(page(files, query.get("after"), query.get("limit", 10_000)))

    async def show_file(self, request):
        file = self._find_file(request.match_info["id"])
        file.status = "processed"
        return web.json_response(file.describe())

    async def file_content(self, request):
        return await self.download(request, self._find_file(request.match_info["id"]).content)

    async def delete_file(self, request):
        file = self._find_file(request.match_info["id"])
        del self.provider.files[file.id]
        deleted = {"id": file.id, "object": "file", "deleted": True}
        return await self.reply_after("delete", request, deleted)

    async def create(self, request):
        body = await request.json()
        if body.get("endpoint") not in ENDPOINTS or body.get("completion_window") != "24h":
            raise RejectedError(400, "Expected a known endpoint and completion_window 24h.")
        file = self._find_file(body.get("input_file_id"))
        if file.status != "processed":
            raise RejectedError(400, "The file has not been imported yet.")
        batch = Batch(new_id("batch_"), self.wire_name, items={}, body=body)
        # Bad input and a full queue are accepted here, and show only when the batch is polled.
        try:
            batch.items = self._read_file(file, body["endpoint"], request)
        except ValueError as error:
            batch.fail(str(error))
        for model in self.provider.retired & {call.model for call in batch.items.values()}:
            said = f"The provided model '{model}' is not supported by the Batch API."
            batch.fail(said, code="model_not_found")
        if self.overfills_queue(batch):
            batch.fail("Enqueued token limit reached.", code="token_limit_exceeded")
        self.provider.batches.append(batch)
        described = self.describe(batch, request) | {"status": "validating"}
        return await self.reply_after("create", request, described)

    async def list_batches(self, request):
        batches = [self.describe(batch, request) for batch in self.batches]
        query = request.query
        listing = page(batches, query.get("after"), query.get("limit", 20))
        return await self.reply_after("list", request, listing)

    def describe(self, batch, request):
        replies = [] if batch.pending else batch.results()
        completed = sum(_succeeded(reply) for _, reply in replies)
        file_ids = {} if batch.is_late else batch.file_ids
        used = [call.usage for call in batch.items.values() if call.usage]
        # Azure, which has this header, has been seen to name this endpoint for any batch.
        misnamed = {"endpoint": "/chat/completions"} if "api-key" in request.headers else {}
        return {
            **batch.body,
            **misnamed,
            "id": batch.id,
            "object": "batch",
            "status": "cancelling" if batch.cancelling else batch.state,
            "created_at": int(batch.created_at),
            "expires_at": int(batch.created_at) + LIFETIME_SECONDS,
            "output_file_id": file_ids.get("output"),
            "error_file_id": file_ids.get("error"),
            "errors": _errors(batch.ending.reason) if batch.state == "failed" else None,
            "request_counts": {
                "total": len(batch.items),
                "completed": completed,
                "failed": len(replies) - completed,
            },
            "usage": {
                "input_tokens": sum(usage.input_tokens for usage in used),
                "input_tokens_details": {"cached_tokens": 0},
                "output_tokens": sum(usage.output_tokens for usage in used),
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": sum(usage.input_tokens + usage.output_tokens for usage in used),
            },
        }

    def publish(self, batch):
        lines = {}
        for custom_id, reply in batch.delivered():
            kind = "output" if _succeeded(reply) else "error"
            lines.setdefault(kind, []).append(_result_line(batch, custom_id, reply))
        for kind, entries in lines.items():
            file = File(f"{batch.id}_{kind}.jsonl", "batch_output", json_lines(entries))
            batch.file_ids[kind] = self._keep(file).id
        if batch.loses_error_file and "error" in lines:
            del self.provider.files[batch.file_ids["error"]]

    def read_item(self, body, request):
        return (openai_responses if "input" in body else openai).read(body)

    def _read_file(self, file, endpoint, request):
        lines = [json.loads(line) for line in file.content.splitlines()]
        items = self.read_items(lines, "body", request)
        if any((line.get("method"), line.get("url")) != ("POST", endpoint) for line in lines):
            raise ValueError(f"Every line must be a POST to {endpoint}.")
        if any(WIRES[call.wire] is not ENDPOINTS[endpoint] for call in items.values()):
            raise ValueError(f"Every body must be one that {endpoint} takes.")
        if len({call.model for call in items.values()}) > 1:
            raise ValueError("Each batch must contain requests for a single model.")
        return items

    def _keep(self, file):
        self.provider.files[file.id] = file
        return file

    def _find_file(self, file_id):
        if file_id not in self.provider.files:
            raise RejectedError(404, f"No such File object: {file_id}")
        return self.provider.files[file_id]


def _succeeded(reply):
    return reply is not None and reply.status == 200


def _errors(reason):
    error = {"code": reason.code, "message": reason.message, "line": None, "param": None}
    return {"object": "list", "data": [error]}


def _result_line(batch, custom_id, reply):
    line = {"id": new_id("batch_req_"), "custom_id": custom_id, "response": None, "error": None}
    if reply is None:
        message = f"This request was not executed before the batch was {batch.state}."
        return line | {"error": {"code": f"batch_{batch.state}", "message": message}}
    response = {"status_code": reply.status, "request_id": new_id("req_"), "body": reply.body}
    return line | {"response": response}
