"""The embedded encoder, called over HTTP like a hosted one."""

import unicodedata
from dataclasses import replace

from pipeline.extraction.messages import Message, Request
from pipeline.extraction.model import Model
from pipeline.providers.encoder import Encoder
from pipeline.providers.local import server
from pipeline.providers.local.embedded import OwnServer
from pipeline.providers.local.weights import ENCODER_REPOSITORY, weights_named
from pipeline.providers.response import Response

_WINDOW_TOKENS = 512
_MOST_CHARS = 250  # No character is more than two tokens, so this always fits the window.


class LocalEncoder(OwnServer, Encoder):
    def __init__(self, model: Model) -> None:
        server.require_runtime()
        weights = weights_named(model.name, ENCODER_REPOSITORY)
        self._launch = server.Launch(weights, _WINDOW_TOKENS, server.thread_count(), True)
        served = Model("llamacpp:local", base_url="http://127.0.0.1", price=(0.0, 0.0))
        super().__init__(served, api_key=server.API_KEY)
        self.name = model.name
        self.max_concurrency = 1

    async def call(self, request: Request, timeout_seconds: float) -> Response:
        texts = (unicodedata.normalize("NFKC", each.content) for each in request.messages)
        cut = [Message("user", text[:_MOST_CHARS]) for text in texts]
        return await super().call(replace(request, messages=cut), timeout_seconds)
