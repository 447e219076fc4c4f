"""HTTP to one endpoint."""

import math
from collections.abc import AsyncIterable, Awaitable, Mapping
from functools import lru_cache, partial
from typing import Any, TypeAlias

import aiohttp
import anyio
from multidict import CIMultiDict
from yarl import URL

from pipeline.providers.http.auth import Access, credentials_in, find_proxy
from pipeline.providers.http.faults import Faults
from pipeline.providers.presets import Preset

Body: TypeAlias = bytes | AsyncIterable[bytes] | aiohttp.Payload | None

_CONNECT_SECONDS = 20
MAX_BODY_BYTES = 32 * 2**20


class Transport:
    """The connection pool and headers of one endpoint. It needs a running event loop."""

    def __init__(
        self, access: Access, preset: Preset, wire_headers: Mapping[str, str], *, direct: bool
    ) -> None:
        self.access = access
        self._token_has_passed = False
        proxy = None if direct else find_proxy(access.base_url)
        secrets = access.secrets + (credentials_in(proxy) if proxy else ())
        self.faults = Faults(preset.error_patterns, secrets, access.key_env)
        # These are not the session's defaults, since aiohttp would show those to a proxy.
        self._headers = CIMultiDict(
            {"Content-Type": "application/json", "User-Agent": "extraction-pipeline"}
        )
        self._headers.update(wire_headers)
        self._headers.update(access.headers)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=proxy,
        )

    def request(
        self,
        method: str,
        url: URL,
        body: Body = None,
        seconds: float | None = None,
        extra_headers: Mapping[str, str] | None = None,
    ) -> Awaitable[aiohttp.ClientResponse]:
        """Send a request, and return once the headers are in.

        Enter the response, so that it is released. `seconds` bound the reading of the answer too.
        """
        headers = self._headers
        if extra_headers:
            headers = headers.copy()
            headers.update(extra_headers)
        # A redirect would carry the key to wherever it points.
        options: dict[str, Any] = {"allow_redirects": False, "timeout": _limit(seconds)}
        send = partial(self._session.request, method, url, data=body, **options)
        if (tokens := self.access.token) is None:
            return send(headers=headers)

        async def with_token() -> aiohttp.ClientResponse:
            # A token can lapse before its time, as when the machine slept. It is replaced once.
            may_renew = self._token_has_passed and isinstance(body, bytes | None)
            while True:
                with anyio.fail_after(seconds):
                    self.faults.add_secret(token := await tokens.current())
                response = await send(headers={**headers, "Authorization": f"Bearer {token}"})
                self._token_has_passed = response.status != 401
                if self._token_has_passed or not may_renew:
                    return response
                response.release()
                tokens.note_refusal(token)
                may_renew = False

        return with_token()

    async def close(self) -> None:
        await self._session.close()


@lru_cache(maxsize=16)
def _limit(seconds: float | None) -> aiohttp.ClientTimeout:
    """Return aiohttp's timeout for so many seconds.

    This costs a call far less CPU than a cancel scope with a deadline does.
    """
    return aiohttp.ClientTimeout(seconds, sock_connect=_CONNECT_SECONDS, ceil_threshold=math.inf)


async def read_body(response: aiohttp.ClientResponse, most_bytes: int = MAX_BODY_BYTES) -> bytes:
    """The whole body, unless it threatens never to end."""
    chunks, size = [], 0
    while chunk := await response.content.readany():
        chunks.append(chunk)
        size += len(chunk)
        if size > most_bytes:
            raise aiohttp.ClientResponseError(
                response.request_info, (), message=f"it is longer than {most_bytes:,} bytes."
            )
    return b"".join(chunks)
