"""The embedded model and encoder, called over HTTP like hosted ones."""

import json
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from pipeline.contract.schema.walk import Json
from pipeline.errors import Stopped, UsageError
from pipeline.extraction.messages import FieldGuide, Message, Reply, Request
from pipeline.extraction.model import Model
from pipeline.extraction.prompts import compact, document_in
from pipeline.providers.encoder import Encoder, encoding_request
from pipeline.providers.endpoint import Endpoint
from pipeline.providers.http.request import RequestBuilder, Template
from pipeline.providers.local import server
from pipeline.providers.local.grammar import RanOn, grammar_for, ran_on
from pipeline.providers.local.weights import ENCODER_REPOSITORY, Checkpoint, weights_named
from pipeline.providers.response import Fault, Remedy, Response, Usage
from pipeline.providers.wires.base import encode

if TYPE_CHECKING:
    from pipeline.providers.local.readers import Read

_SERVER_WINDOW_TOKENS = 8192
# SmolLM2 spends two or three tokens on a Chinese character, where our estimate counts one.
_PLANNED_WINDOW_TOKENS = _SERVER_WINDOW_TOKENS // 2

# The server drops idle connections, and a question may be sent on one just as it does.
_NO_KEEP_ALIVE = {"Connection": "close"}
_NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}

_WINDOW_TOKENS = 512
_MOST_CHARS = 250  # No character is more than two tokens, so this always fits the window.


class _Unanswered(Exception):
    """One of a record's questions met a fault."""

    def __init__(self, fault: Fault) -> None:
        self.fault = fault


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
            return await self._answer(request, timeout_seconds)
        except Stopped as error:
            return Response(Fault(Remedy.STOP, error.code, str(error)))

    async def _answer(self, request: Request, timeout_seconds: float) -> Response:
        await self._connect()
        return await super().call(request, timeout_seconds)

    async def _connect(self) -> None:
        address = await server.serve(self._launch)
        if not self._connected:
            self._connected = True
            self.use_own_server(address)
            await super().__aenter__()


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
        self._builder = _GrammarRequestBuilder(self._settings, self._wire)
        self.model = model
        self.name = model.name
        self.max_concurrency = 1  # One call already keeps every core busy.
        self._encoder: LocalEncoder | None = None
        self._readers: dict[FieldGuide, Read] = {}
        self._timeout_seconds = 0.0
        self._usage = Usage(0, 0)

    async def __aexit__(self, *exc_info: object) -> None:
        if self._encoder:
            await self._encoder.__aexit__(*exc_info)
        await super().__aexit__(*exc_info)

    async def _answer(self, request: Request, timeout_seconds: float) -> Response:
        """SmolLM2 is asked field by field. A repair, or a model of the user's, is asked whole."""
        guide, text = request.prompt.guide, document_in(request.messages[0])
        if guide and len(request.messages) == 1 and isinstance(self._launch.weights, Checkpoint):
            self._timeout_seconds, self._usage = timeout_seconds, Usage(0, 0)
            result = await self._by_field(guide, text)
            return Response(result, self._usage, served_model=self._launch.weights.name)
        response = await super()._answer(request, timeout_seconds)
        if isinstance(reply := response.result, Reply) and request.prompt.strategy == "native":
            with suppress(ValueError):
                schema = request.prompt.answers[0].parameters
                if ran_on(json.loads(reply.text), schema, request.messages[0].content):
                    reply.finish = "length"
        return response

    async def _by_field(self, guide: FieldGuide, text: str) -> Reply | Fault:
        # These load NumPy and SciPy, which an estimate does not need.
        from pipeline.providers.local.by_field import record_reader
        from pipeline.providers.local.small_models import SmallModels

        try:
            if guide not in self._readers:
                models = SmallModels(self._complete, self._embed)
                self._readers[guide] = await record_reader(models, guide)
            return Reply(compact(await self._readers[guide](text)))
        except RanOn:
            return Reply(finish="length")
        except _Unanswered as error:
            return error.fault

    async def _complete(self, asked: dict[str, Json]) -> Json:
        await self._connect()
        url = self._access.url("").with_path("/completion")
        payload = encode({"n_predict": self.max_output_tokens, **self._settings.params, **asked})
        if isinstance(posted := await self._post(url, payload, self._timeout_seconds), Fault):
            raise _Unanswered(posted)
        status, body, headers = posted
        if status != 200:
            raise _Unanswered(self._http.faults.of_answer(status, body, headers))
        read, written, *_ = self._usage
        self._usage = Usage(read + body["tokens_evaluated"], written + body["tokens_predicted"])
        if "grammar" in asked and body["stop_type"] == "limit":
            raise RanOn
        return body

    async def _embed(self, texts: Sequence[str]) -> list[list[float]]:
        self._encoder = self._encoder or LocalEncoder(Model("local"))
        result = (await self._encoder.call(encoding_request(texts), self._timeout_seconds)).result
        if isinstance(result, Fault):
            raise _Unanswered(result)
        return list(result.echo)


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
        headers={**_NO_KEEP_ALIVE, **model.headers},
        params={"temperature": 0, **_NO_THINKING, **model.params},
        context_window=model.context_window or _PLANNED_WINDOW_TOKENS,
        price=model.price or (0.0, 0.0),
    )


class LocalEncoder(OwnServer, Encoder):
    def __init__(self, model: Model) -> None:
        server.require_runtime()
        weights = weights_named(model.name, ENCODER_REPOSITORY)
        self._launch = server.Launch(weights, _WINDOW_TOKENS, server.thread_count(), True)
        served = replace(_as_llamacpp(Model("local")), params={}, context_window=None)
        super().__init__(served, api_key=server.API_KEY)
        self.name = model.name
        self.max_concurrency = 1

    async def call(self, request: Request, timeout_seconds: float) -> Response:
        texts = (unicodedata.normalize("NFKC", each.content) for each in request.messages)
        cut = [Message("user", text[:_MOST_CHARS]) for text in texts]
        return await super().call(replace(request, messages=cut), timeout_seconds)
