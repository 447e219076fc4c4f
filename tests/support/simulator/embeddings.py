"""OpenAI's embeddings API."""

from functools import partial

from aiohttp import web

from .answers import Error, Raw
from .calls import count_tokens
from .responses import send
from .wires import openai


def routes(provider):
    return [web.post("/{_:(?:.*/)?}embeddings", partial(_answer, provider))]


async def _answer(provider, request):
    return await send(request, openai, _embed(provider, await request.json(), request.headers))


def _embed(provider, body, headers):
    if not provider.accepts_key(openai, headers):
        return openai.BAD_KEY
    texts = body["input"]
    if not all(texts):
        return Error(400, "'$.input' is invalid.")
    if provider.max_texts and len(texts) > provider.max_texts:
        provider.refused_encodings += 1
        return Error(
            413, f"batch size {len(texts)} > maximum allowed batch size {provider.max_texts}"
        )
    data = []
    for index, text in enumerate(texts):
        if isinstance(vector := provider.embed(text), Error | Raw):
            return vector
        data.append({"object": "embedding", "index": index, "embedding": vector})
    provider.encoded += texts
    usage = dict.fromkeys(("prompt_tokens", "total_tokens"), sum(map(count_tokens, texts)))
    return Raw(200, {"object": "list", "data": data, "model": body["model"], "usage": usage})
