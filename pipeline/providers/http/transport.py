"""HTTP to one endpoint."""

from collections.abc import AsyncIterable, Mapping

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from pipeline.providers.http.auth import Access, credentials_in, find_proxy
from pipeline.providers.http.faults import Faults
from pipeline.providers.presets import Preset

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
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
            proxy=proxy,
        )

    async def request(
        self,
        method: str,
        url: URL,
        body: bytes | AsyncIterable[bytes] | aiohttp.Payload | None = None,
        extra_headers: Mapping[str, str] | None = None,
    ) -> aiohttp.ClientResponse:
        """Returns once the headers are in. Enter the response, so that it is released."""
        if (tokens := self.access.token) is None:
            return await self._send(method, url, body, extra_headers)
        # A token can lapse before its time, as when the machine slept. It is replaced once.
        may_renew = self._token_has_passed and isinstance(body, bytes | None)
        while True:
            self.faults.add_secret(token := await tokens.current())
            headers = {**(extra_headers or {}), "Authorization": f"Bearer {token}"}
            response = await self._send(method, url, body, headers)
            self._token_has_passed = response.status != 401
            if self._token_has_passed or not may_renew:
                return response
            response.release()
            tokens.note_refusal(token)
            may_renew = False

    async def _send(
        self,
        method: str,
        url: URL,
        body: bytes | AsyncIterable[bytes] | aiohttp.Payload | None,
        extra_headers: Mapping[str, str] | None,
    ) -> aiohttp.ClientResponse:
        headers = self._headers
        if extra_headers:
            headers = headers.copy()
            headers.update(extra_headers)
        # A redirect would carry the key to wherever it points.
        return await self._session.request(
            method, url, data=body, headers=headers, allow_redirects=False
        )

    async def close(self) -> None:
        await self._session.close()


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
