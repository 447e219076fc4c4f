"""An encoder at one address, called as OpenAI's embeddings API is."""

from collections.abc import Iterable, Mapping
from math import isfinite

from pipeline.contract.schema.walk import Json
from pipeline.errors import UsageError
from pipeline.extraction.messages import Message, Prompt, Reply, Request
from pipeline.extraction.model import Model
from pipeline.providers.endpoint import Endpoint
from pipeline.providers.http.faults import error_in
from pipeline.providers.http.reply import MALFORMED
from pipeline.providers.presets import PRESETS, split_name
from pipeline.providers.response import Fault, Response
from pipeline.providers.wires.base import encode


def encoding_request(texts: Iterable[str]) -> Request:
    return Request(Prompt("prompt", ""), [Message("user", text) for text in texts], 0)


class Encoder(Endpoint):
    """An endpoint that turns texts into vectors.

    A request's messages are the texts to encode, and its reply's `echo` is their vectors.
    """

    def __init__(self, model: Model, *, api_key: str | None = None) -> None:
        if PRESETS[split_name(model.name)[0]].wire != "openai":
            raise UsageError(
                f"{model.name} cannot be the encoder: name a model that speaks OpenAI's "
                "embeddings API, such as openai:text-embedding-3-small."
            )
        super().__init__(model, api_key=api_key)

    async def call(self, request: Request, timeout_seconds: float) -> Response:
        texts = [message.content for message in request.messages]
        settings, url = self._settings, self._access.url("/embeddings")
        payload = encode({"model": settings.remote_name, "input": texts, **settings.params})
        if isinstance(posted := await self._post(url, payload, timeout_seconds), Fault):
            return Response(posted)
        status, body, headers = posted
        result = self._read(status, body, headers, len(texts))
        usage = self._wire.usage(body) if isinstance(result, Reply) else None
        limits = self._wire.limits(headers)
        return Response(result, usage, status=status, limits=limits)

    def _read(
        self, status: int, body: Json, headers: Mapping[str, str], count: int
    ) -> Reply | Fault:
        if status != 200 or error_in(body):
            return self._http.faults.of_answer(status, body, headers)
        try:
            found = {
                item.get("index", at): item["embedding"] for at, item in enumerate(body["data"])
            }
            vectors = [found[index] for index in range(count)]
            if all(len(v) == len(vectors[0]) > 0 and isfinite(sum(v)) for v in vectors):
                return Reply(echo=vectors)
        except MALFORMED:
            pass
        return self._http.faults.of_unreadable(body)
