"""The connections and limiters that concurrent `extract` calls have in common."""

from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from anyio.lowlevel import RunVar

from pipeline.extraction.model import Model
from pipeline.providers.endpoint import Endpoint
from pipeline.providers.factory import open_endpoint
from pipeline.providers.limits.limiter import Limiter
from pipeline.worker.calling.route import Route

# Each event loop has its own, since neither sockets nor locks can pass between loops.
_users = RunVar[Counter[Endpoint]]("users")
_limiters = RunVar[dict[object, Limiter]]("limiters")


@asynccontextmanager
async def shared_endpoint(model: Model) -> AsyncIterator[Endpoint]:
    """The first to come opens the endpoint, and the last to leave closes it."""
    _users.set(users := _users.get(Counter[Endpoint]()))
    new = open_endpoint(model)
    alike = (each for each in users if (each.model, each.quota_key) == (model, new.quota_key))
    endpoint = next(alike, None) or await new.__aenter__()
    users[endpoint] += 1
    try:
        yield endpoint
    finally:
        users[endpoint] -= 1
        if not users[endpoint]:
            del users[endpoint]
            await endpoint.__aexit__()


def share_limiter(route: Route) -> None:
    """A new route takes its quota's limiter, which outlives it so that later calls are paced."""
    _limiters.set(limiters := _limiters.get(dict[object, Limiter]()))
    key = route.endpoint.quota_key, route.limiter.limits
    route.limiter = limiters.setdefault(key, route.limiter)
