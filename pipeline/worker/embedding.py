"""Turning texts into vectors, under the limiter and the budget, and through passing faults."""

from collections.abc import Sequence
from typing import NamedTuple

import tenacity

from pipeline.errors import Stopped
from pipeline.extraction.messages import Message, Prompt, Reply, Request
from pipeline.providers.response import Fault, Response, Usage
from pipeline.worker.calling.route import PASSING
from pipeline.worker.calling.triage import stop_if_outage_is_long
from pipeline.worker.session import Session

_NO_PROMPT = Prompt("prompt", "")
_backoff = tenacity.wait_exponential(multiplier=0.2, max=10) + tenacity.wait_random(0, 0.2)


class Encoded(NamedTuple):
    vectors: list[list[float]]
    tokens: int
    cost: float | None


async def encode(session: Session, texts: Sequence[str]) -> Encoded:
    """One call to the session's encoder, repeated while its fault may pass."""
    route, sender = session.caller.routes[0], session.caller.sender
    request = Request(_NO_PROMPT, [Message("user", text) for text in texts], 0)

    async def send() -> Response:
        response = await sender.send(route, request, lambda: None, lambda _: None)
        if isinstance(fault := response.result, Fault):
            if fault.remedy not in PASSING:
                raise Stopped(fault.code, f"The encoder {route.name} refuses. {fault.message}")
            stop_if_outage_is_long(route.health, fault, session.settings.max_outage)
        return response

    has_failed = tenacity.retry_if_result(lambda response: isinstance(response.result, Fault))
    response: Response = await tenacity.AsyncRetrying(
        sender.sleep, wait=_backoff, retry=has_failed
    )(send)
    assert isinstance(response.result, Reply)
    usage = response.usage or Usage(0, 0)
    return Encoded(response.result.echo, usage.input_tokens, route.endpoint.cost(usage))
