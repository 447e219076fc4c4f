"""The endpoints that answer while the client waits."""

from functools import partial

from aiohttp import web

from .answers import Error
from .responses import send
from .wires import anthropic, gemini, openai, openai_responses


def routes(provider):
    return [
        web.post("/{_:(?:anthropic/)?}v1/messages", partial(_answer, provider, anthropic)),
        web.post(
            "/{_:v1|v1beta|v1beta1/projects/.+/publishers/google}/models/{model}:generateContent",
            partial(_gemini, provider),
        ),
        # Compatible servers each put this under a path of their own.
        web.post("/{_:(?:.*/)?}chat/completions", partial(_answer, provider, openai)),
        web.post("/{_:(?:.*/)?}responses", partial(_answer, provider, openai_responses)),
    ]


async def _gemini(provider, request):
    return await _answer(provider, gemini, request, model=request.match_info["model"])


async def _answer(provider, wire, request, **from_path):
    try:
        call = wire.read(await request.json(), **from_path)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        return await send(request, wire, Error(400, f"Malformed request: {error!r}"))
    call.path, call.headers = request.path_qs, request.headers
    return await send(request, wire, await provider.answer_live(call))
