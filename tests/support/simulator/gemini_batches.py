"""Gemini's batches, with requests and results inline."""

from .batch_endpoints import BatchEndpoints, RejectedError
from .batches import Batch
from .ids import new_id
from .wires import anthropic, gemini

STATES = {"in_progress": "RUNNING", "completed": "SUCCEEDED"}
GRPC_CODES = {400: 3, 401: 16, 403: 7, 404: 5, 429: 8, 503: 14}


def routes(provider):
    api = GeminiBatches(provider)
    return [
        api.route("POST", "/v1beta/models/{model}:batchGenerateContent", api.create),
        api.route("GET", "/v1beta/batches", api.list_batches),
        api.route("GET", "/v1beta/batches/{id}", api.poll),
        api.route("DELETE", "/v1beta/batches/{id}", api.delete),
        api.route("POST", "/v1beta/batches/{id}:cancel", api.cancel),
    ]


class GeminiBatches(BatchEndpoints):
    wire = gemini
    wire_name = "gemini"

    async def create(self, request):
        if (model := request.match_info["model"]) in self.provider.retired:
            raise RejectedError(404, gemini.retired(model).message)
        body = (await request.json())["batch"]
        # The metadata is the client's own, and comes back as it went.
        entries = [each | each["metadata"] for each in body["inputConfig"]["requests"]["requests"]]
        try:
            items = self.read_items(entries, "request", request)
        except ValueError as error:
            raise RejectedError(400, str(error)) from error
        batch = Batch(new_id(""), self.wire_name, items, body)
        if self.overfills_queue(batch):
            raise RejectedError(429, "You exceeded your current quota.")
        self.provider.batches.append(batch)
        return await self.reply_after("create", request, self.describe(batch, request))

    def read_item(self, body, request):
        return gemini.read(body, request.match_info["model"])

    async def list_batches(self, request):
        start = int(request.query.get("pageToken", 0))
        end = start + int(request.query.get("pageSize", 50))
        page = [self.describe(batch, request) for batch in self.batches[::-1][start:end]]
        listing = {"operations": page} if page else {}
        if end < len(self.batches):
            listing["nextPageToken"] = str(end)
        return await self.reply_after("list", request, listing)

    async def delete(self, request):
        self.find_batch(request).deleted = True
        return await self.reply_after("delete", request, {})

    def describe(self, batch, request):
        name = f"batches/{batch.id}"
        metadata = {
            "name": name,
            "displayName": batch.body.get("displayName"),
            "createTime": anthropic.timestamp(batch.created_at),
            "state": f"BATCH_STATE_{STATES.get(batch.state, batch.state.upper())}",
            "batchStats": {"requestCount": str(len(batch.items))},
        }
        described = {"name": name, "metadata": metadata}
        if batch.pending:
            return described
        if batch.state == "failed":
            described |= {
                "done": True,
                "error": {"code": 3, "message": batch.ending.reason.message},
            }
        if batch.is_rejected:
            return described
        results = [_result(custom_id, reply) for custom_id, reply in batch.results() if reply]
        failed = sum("error" in result for result in results)
        metadata["batchStats"] |= {
            "successfulRequestCount": str(len(results) - failed),
            "failedRequestCount": str(failed),
        }
        held_back = batch.items if batch.is_late else batch.withheld
        results = [each for each in results if each["metadata"]["custom_id"] not in held_back]
        metadata["output"] = {"inlinedResponses": {"inlinedResponses": results}}
        if batch.state == "failed":
            return described
        if batch.state == "cancelled":
            return described | {"done": True, "error": {"code": 1, "message": "Cancelled."}}
        return described | {"done": True, "response": metadata["output"]}


def _result(custom_id, reply):
    result = {"metadata": {"custom_id": custom_id}}
    if reply.status == 200:
        return result | {"response": reply.body}
    error = {"code": GRPC_CODES.get(reply.status, 13), "message": reply.body["error"]["message"]}
    return result | {"error": error}
