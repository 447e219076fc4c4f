"""From answers to HTTP."""

import asyncio
import json
from contextlib import suppress
from dataclasses import replace
from http.client import responses as phrases

from aiohttp import web

from .answers import CallTools, Disconnect, Drip, Error, Raw, Refusal, Say
from .wires import WIRES

DRIP_SECONDS = 0.02


def render(call, answer):
    """Put an answer into the words of the call's wire, and note on the call how it ended."""
    wire = WIRES[call.wire]
    if isinstance(answer, Say | Refusal | CallTools):
        call.usage = call.usage_of(answer)
        answer = Raw(200, wire.reply(call, answer))
    elif isinstance(answer, Error):
        answer = render_error(wire, answer)
    if not isinstance(answer, Disconnect):
        call.status = 200 if isinstance(answer, Drip) else answer.status
    return answer


def render_error(wire, error):
    error = replace(error, message=error.message or phrases.get(error.status, "Overloaded"))
    headers = {} if error.retry_after is None else wire.retry_headers(error.retry_after)
    return Raw(error.status, wire.error(error), headers)


async def send(request, wire, answer):
    match answer:
        case Error():
            return _response(render_error(wire, answer))
        case Raw():
            return _response(answer)
        case Drip():
            return await _drip(request)
        case Disconnect():
            return hang_up(request)


def hang_up(request):
    if request.transport:
        request.transport.close()
    return web.Response()


def _response(raw):
    body, content_type = raw.body, "text/plain"
    if not isinstance(body, str | bytes):
        body, content_type = json.dumps(body), "application/json"
    response = web.Response(
        status=raw.status,
        body=body.encode() if isinstance(body, str) else body,
        content_type=content_type,
    )
    response.headers.update(raw.headers)
    return response


async def _drip(request):
    response = web.StreamResponse(headers={"Content-Type": "application/json"})
    with suppress(ConnectionError):
        await response.prepare(request)
        while True:
            await response.write(b"\n")
            await asyncio.sleep(DRIP_SECONDS)
    return response
