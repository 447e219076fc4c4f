"""Serves a provider on loopback, from a background thread."""

import asyncio
import threading

from aiohttp import web

from . import anthropic_batches, embeddings, gemini_batches, live, openai_batches
from .provider import Provider
from .wires import WIRES

MAX_REQUEST_BYTES = 256 * 2**20
BACKLOG = 4096  # thousands of clients may connect at once


class Simulator(Provider):
    """The package's docstring is the manual."""

    def __init__(self, *args, port=0, **settings):
        super().__init__(*args, **settings)
        self.port = port
        self._crashes = []

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._on_loop(self._start())
        return self

    def __exit__(self, *exception):
        self._on_loop(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        if self._crashes:
            raise self._crashes[0]

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def base_url(self, wire="openai"):
        return self.url + WIRES[wire].BASE_PATH

    def hold(self):
        self._loop.call_soon_threadsafe(self._released.clear)

    def release(self):
        self._loop.call_soon_threadsafe(self._released.set)

    def _on_loop(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _start(self):
        app = web.Application(client_max_size=MAX_REQUEST_BYTES, middlewares=[self._note_crashes])
        app.router.add_get("/stats", self._show_stats)
        for endpoints in (live, embeddings, openai_batches, anthropic_batches, gemini_batches):
            app.add_routes(endpoints.routes(self))
        # Held and dripping calls end only by cancellation: when their client goes, or we do.
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=BACKLOG).start()
        self.port = self._runner.addresses[0][1]

    async def _show_stats(self, request):
        return web.json_response(self.stats.as_dict())

    @web.middleware
    async def _note_crashes(self, request, handler):
        """A bug in a test's own callback must not pass for a provider's fault and be retried."""
        try:
            return await handler(request)
        except (web.HTTPException, ConnectionError):
            raise
        except Exception as crash:
            self._crashes.append(crash)
            return web.Response(status=500, text=repr(crash))
