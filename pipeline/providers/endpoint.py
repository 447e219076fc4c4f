"""One model at one address."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Self

from yarl import URL

from pipeline.concurrency import shielded
from pipeline.contract.schema.walk import Json
from pipeline.errors import UsageError
from pipeline.extraction.hashing import value_hash
from pipeline.extraction.messages import Prompt, Reply, Request, Strategy
from pipeline.extraction.model import Model
from pipeline.providers.batch.anthropic_batches import AnthropicBatches
from pipeline.providers.batch.gemini_batches import GeminiBatches
from pipeline.providers.batch.openai_batches import OpenAIBatches
from pipeline.providers.batch.protocol import BatchApi
from pipeline.providers.http.auth import find_access, signed_in
from pipeline.providers.http.faults import NETWORK_ERRORS
from pipeline.providers.http.reply import Reader
from pipeline.providers.http.request import RequestBuilder
from pipeline.providers.http.transport import Transport, read_body
from pipeline.providers.model_settings import ModelSettings
from pipeline.providers.presets import PRESETS
from pipeline.providers.prices import ListPrice, OwnPrice
from pipeline.providers.response import Fault, Remedy, Response, Usage
from pipeline.providers.window import Window, was_cut
from pipeline.providers.wires import WIRES
from pipeline.providers.wires.base import decode

_BATCH_APIS: dict[str, type[BatchApi]] = {
    "openai": OpenAIBatches,
    "responses": OpenAIBatches,
    "anthropic": AnthropicBatches,
    "gemini": GeminiBatches,
}


class Endpoint:
    """Makes single calls, and learns how they must be worded. Enter it before calling."""

    def __init__(self, model: Model, *, api_key: str | None = None) -> None:
        self._settings = settings = ModelSettings.of(model)
        self._access = find_access(model, settings.preset, api_key)
        self._wire = WIRES[settings.preset.wire](settings)
        self._builder = RequestBuilder(settings, self._wire)
        self._price: OwnPrice | ListPrice = (
            OwnPrice(*model.price) if model.price else ListPrice(settings)
        )
        self._direct = False
        self._never_cuts = self._access.at_home and settings.provider == "openai"

        self.model = model
        self.name = model.name
        self.strategies: tuple[Strategy, ...] = settings.preset.strategies
        """Best known first."""
        self.window = Window(
            model.name,
            settings.context_window,
            settings.max_output_tokens,
            is_cap_given=settings.is_cap_given,
        )
        self.has_batches = settings.preset.batches is not None
        self.min_cached_tokens = settings.min_cached_tokens
        self.is_flex = settings.tier == "flex" and settings.preset.has_cheaper_flex
        """Its calls wait at the provider for spare capacity, which may take many minutes."""
        self.caps_reasoning = self._access.at_home and settings.provider in ("openai", "anthropic")
        """The output cap is known to bound the bill, reasoning included."""
        self.max_concurrency: int | None = None
        self.quota_key = value_hash(
            [str(self._access.url("")), settings.remote_name, self._access.credential]
        )
        """The same for all who draw on one quota, and safe to store."""
        self.quota_counts_cap = settings.preset.quota_counts_cap or (
            settings.provider.startswith("openai") and self._access.at_home
        )
        """The token quota is charged the output cap, not what was used."""

    @property
    def max_output_tokens(self) -> int:
        return self.window.cap

    async def __aenter__(self) -> Self:
        access, wire = await signed_in(self._access, self._settings.preset), self._wire
        self._url_for = cache(access.url_for)
        self._http = Transport(access, self._settings.preset, wire.headers(), direct=self._direct)
        self._reader = Reader(self._builder, self._http.faults)
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await shielded(self._http.close)

    async def check_credentials(self) -> None:
        """Raise the UsageError that entering would, for credentials that are not a key."""
        await signed_in(self._access, self._settings.preset)

    def use_own_server(self, base_url: str) -> None:
        """Point the endpoint at a server that a subclass has started. Call it before entering."""
        moved = replace(self.model, base_url=base_url, api_key_env=None)
        url = find_access(moved, self._settings.preset, None).base_url
        self._access = replace(self._access, base_url=url)
        self._direct = True

    def unsupported(self, prompt: Prompt) -> str | None:
        """Why the prompt's strategy cannot work here, if that is known without trying."""
        return self._builder.unsupported(prompt)

    def payload(self, request: Request) -> bytes:
        """The body of a call for this request."""
        return self._builder.body(request)

    async def call(self, request: Request, timeout_seconds: float) -> Response:
        """Make exactly one request. Whatever the network or the provider does is a response."""
        template = self._builder.template(request.prompt)
        url, payload = self._url_for(template.form.wire), self._builder.fill(template, request)
        if isinstance(posted := await self._post(url, payload, timeout_seconds), Fault):
            return Response(posted)
        status, body, headers = posted
        response = self._reader.read(
            request.prompt, template, status, body, headers, request.messages
        )
        response.result = self._in_view_of(request, response)
        response.limits = self._wire.limits(headers)
        return response

    def cost(self, usage: Usage, *, batch: bool = False) -> float | None:
        """Price a usage in dollars, or return None if the price is unknown."""
        return self._price.cost(usage, batch)

    def batches(self) -> BatchApi:
        """May be asked before entering; its calls work only while the endpoint is entered."""
        settings = self._settings
        if settings.preset.batches is None:
            others = ", ".join(name for name, preset in PRESETS.items() if preset.batches)
            raise UsageError(
                f"{self.name} has no batch API that can be used here: leave out --batch, "
                f"or use a model of {others}."
            )
        return _BATCH_APIS[settings.preset.wire](self._wire, self._builder, lambda: self._http)

    async def _post(
        self, url: URL, payload: bytes, timeout_seconds: float
    ) -> tuple[int, Json, Mapping[str, str]] | Fault:
        """The answer's status, body and headers, or why none came."""
        try:
            async with await self._http.request("POST", url, payload, timeout_seconds) as answer:
                data = await read_body(answer)
        except NETWORK_ERRORS as error:
            return self._http.faults.of_exception(error, timeout_seconds)
        return answer.status, decode(data) or data, answer.headers

    def _in_view_of(self, request: Request, response: Response) -> Reply | Fault:
        result, usage = response.result, response.usage
        if isinstance(result, Fault):
            # A cap that was raised for one document says nothing about the others.
            if result.code == "cap_too_high" and request.max_output_tokens > self.max_output_tokens:
                return replace(result, remedy=Remedy.FAIL, code="request_rejected")
            if result.remedy is Remedy.SHORTEN:
                self.window.learn_from_error(result.message)
        elif (
            usage
            and self._wire.may_cut_prompts
            and not self._never_cuts
            and was_cut(request, usage.input_tokens, self.window.cut_at)
        ):
            self.window.learn_from_cut(usage.input_tokens)
            said = f"The server read only {usage.input_tokens:,} tokens of a far longer prompt."
            return self._http.faults.make(Remedy.SHORTEN, "prompt_truncated", said)
        return result
