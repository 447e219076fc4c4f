"""The embedded encoder, called over HTTP like a hosted one."""

import unicodedata
from dataclasses import replace
from typing import Self

from pipeline.errors import Stopped
from pipeline.extraction.messages import Message, Request
from pipeline.extraction.model import Model
from pipeline.providers.encoder import Encoder
from pipeline.providers.local import server
from pipeline.providers.local.weights import ENCODER_REPOSITORY, weights_named
from pipeline.providers.response import Fault, Remedy, Response

_WINDOW_TOKENS = 512
_MOST_CHARS = 250  # No character is more than two tokens, so this always fits the window.


class LocalEncoder(Encoder):
    """Loads its model at the first call."""

    def __init__(self, model: Model) -> None:
        server.require_runtime()
        weights = weights_named(model.name, ENCODER_REPOSITORY)
        self._launch = server.Launch(weights, _WINDOW_TOKENS, server.thread_count(), True)
        served = Model("llamacpp:local", base_url="http://127.0.0.1", price=(0.0, 0.0))
        super().__init__(served, api_key=server.API_KEY)
        self._connected = False
        self.name = model.name
        self.max_concurrency = 1

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        if self._connected:
            await super().__aexit__(*exc_info)

    async def call(self, request: Request, timeout_seconds: float) -> Response:
        try:
            address = await server.serve(self._launch)
        except Stopped as error:
            return Response(Fault(Remedy.STOP, error.code, str(error)))
        if not self._connected:
            self._connected = True
            self.use_own_server(address)
            await super().__aenter__()
        texts = (unicodedata.normalize("NFKC", each.content) for each in request.messages)
        cut = [Message("user", text[:_MOST_CHARS]) for text in texts]
        return await super().call(replace(request, messages=cut), timeout_seconds)
