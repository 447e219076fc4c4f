"""The embedded model and encoder, called over HTTP like hosted ones."""

import json
import unicodedata
from dataclasses import replace
from typing import Self

from pipeline.errors import Stopped, UsageError
from pipeline.extraction.messages import Message, Request
from pipeline.extraction.model import Model
from pipeline.providers.encoder import Encoder
from pipeline.providers.endpoint import Endpoint
from pipeline.providers.http.request import RequestBuilder, Template
from pipeline.providers.local import server
from pipeline.providers.local.grammar import grammar_for
from pipeline.providers.local.weights import ENCODER_REPOSITORY, weights_named
from pipeline.providers.response import Fault, Remedy, Response
from pipeline.providers.wires.base import encode

_SERVER_WINDOW_TOKENS = 8192
# SmolLM2 spends two or three tokens on a Chinese character, where our estimate counts one.
_PLANNED_WINDOW_TOKENS = _SERVER_WINDOW_TOKENS // 2

_WINDOW_TOKENS = 512
_MOST_CHARS = 250  # No character is more than two tokens, so this always fits the window.


class OwnServer(Endpoint):
    """Loads its model at the first call, so that a run with nothing to do loads nothing."""

    _launch: server.Launch
    _connected = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        if self._connected:
            self._connected = False
            await super().__aexit__(*exc_info)

    async def call(self, request: Request, timeout_seconds: float) -> Response:
        """Downloading and loading the model do not count against the timeout."""
        try:
            address = await server.serve(self._launch)
        except Stopped as error:
            return Response(Fault(Remedy.STOP, error.code, str(error)))
        if not self._connected:
            self._connected = True
            self.use_own_server(address)
            await super().__aenter__()
        return await super().call(request, timeout_seconds)


class LocalEndpoint(OwnServer):
    def __init__(self, model: Model, *, for_calls: bool = True) -> None:
        if model.base_url:
            raise UsageError(
                "The local model has no address: leave out --base-url, "
                "or name the server's model, as in --model openai:NAME."
            )
        if for_calls:
            server.require_runtime()
        self._launch = server.Launch(
            weights_named(model.name),
            model.context_window or _SERVER_WINDOW_TOKENS,
            server.thread_count(),
        )
        super().__init__(_as_llamacpp(model), api_key=server.API_KEY)
        self._builder = _GrammarRequestBuilder(self._settings, self._wire, self.adjust_schema)
        self.model = model
        self.name = model.name
        self.max_concurrency = 1  # One call already keeps every core busy.


class _GrammarRequestBuilder(RequestBuilder):
    """Sends a grammar in place of `response_format`.

    From that, the server would build a weaker one: it allows a Markdown fence and endless white
    space, ignores the bounds of numbers, and prints a warning for a pattern as plain as `\\d`.
    """

    def fill(self, template: Template, request: Request) -> bytes:
        body = json.loads(super().fill(template, request))
        if body.pop("response_format", None):
            answers = request.prompt.answers
            schema = answers[0].parameters if answers else {"type": "object"}
            body.setdefault("grammar", grammar_for(schema, request.messages[0].content))
        return encode(body)


def _as_llamacpp(model: Model) -> Model:
    return replace(
        model,
        name="llamacpp:local",
        base_url="http://127.0.0.1",  # The port is known once the server runs.
        params={"temperature": 0, **model.params},
        context_window=model.context_window or _PLANNED_WINDOW_TOKENS,
        price=model.price or (0.0, 0.0),
    )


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
