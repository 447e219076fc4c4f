"""Serve recorded provider answers from loopback, and check how the product reads each.

    python -m benchmarks.replay FOLDER [-v]

FOLDER holds .jsonl files, each line with `provider`, `method`, `path`, `status`, `headers` and
`body`. Exits with 1 if any answer is misread.
"""

import argparse
import json
import re
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryFile

import anyio
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from pipeline import Model
from pipeline.extraction.messages import Message, Prompt, Request, ToolSpec
from pipeline.providers.batch.protocol import BatchStatus
from pipeline.providers.endpoint import Endpoint
from pipeline.providers.presets import PRESETS

from .harness import recordings

TOOL = ToolSpec("look_up", "", {"type": "object", "properties": {}})
PROMPT = Prompt("native", "Answer in JSON.", answers=(TOOL,), tools=(TOOL,))
HOSTS = {"api.mistral.ai": "mistral", "api.z.ai": "glm", "bedrock-mantle": "bedrock"}
TRANSFER_HEADERS = ("content-length", "content-encoding", "transfer-encoding")


def provider_of(recording):
    """The preset through which the product takes this route, or None if it never does."""
    path, host = recording["path"], recording["provider"]
    name = next((name for start, name in HOSTS.items() if host.startswith(start)), host)
    if path.endswith("/responses"):
        return "openai-responses"
    if path.endswith("/messages"):
        return "anthropic"
    if path.endswith(":generateContent"):
        return "vertex" if "/publishers/" in path else "gemini"
    if path.endswith("/chat/completions"):
        return name if name in PRESETS and PRESETS[name].wire == "openai" else "openai"
    has_batches = name in PRESETS and PRESETS[name].batches
    return name if has_batches and re.search("batch|/files", path) else None


async def read_call(endpoint, recording):
    response = await endpoint.call(Request(PROMPT, [Message("user", "Hello.")], 100), 10)
    return recordings.check_call(recording, response)


async def read_batch_step(endpoint, recording):
    api, path, body = endpoint.batches(), recording["path"], recording["body"]
    if path.endswith("/files"):
        with TemporaryFile() as lines:
            file_id = await api.upload(lines, "key")
        return "upload", [] if file_id == body["id"] else [f"the id is {file_id}"]
    if path.endswith(("/content", "/results")):
        is_on_responses = '"object": "response"' in str(body)
        status = BatchStatus("id", True, 0, result_files=("f",), is_on_responses=is_on_responses)
    else:
        status = await api.poll("id")
        if problems := recordings.check_batch(body, status):
            return "batch", problems
    if not (items := recordings.items_in(body)):
        return "batch ended" if status.ended else "batch pending", []
    responses = {id: response async for id, response in api.results(status, lambda id: PROMPT)}
    if responses.keys() != items.keys():
        return "batch results", [f"the ids are {list(responses)}"]
    checked = (
        recordings.check_call({"status": 200, "body": items[id], "headers": {}}, responses[id])
        for id in items
    )
    return "batch results", [problem for _, problems in checked for problem in problems]


async def replay(recording, provider):
    async def answer(request):
        await request.read()
        body, headers = recording["body"], recording["headers"].items()
        return web.Response(
            status=recording["status"],
            body=(body if isinstance(body, str) else json.dumps(body)).encode(),
            headers={k: str(v) for k, v in headers if k.lower() not in TRANSFER_HEADERS},
        )

    async with RawTestServer(answer) as server:
        model = Model(f"{provider}:recorded", base_url=str(server.make_url("/v1")))
        async with Endpoint(model, api_key="a-key-for-loopback") as endpoint:
            is_batch = re.search("batch|/files", recording["path"])
            return await (read_batch_step if is_batch else read_call)(endpoint, recording)


async def main(folder, is_verbose):
    tally = Counter()
    for file in sorted(folder.glob("*.jsonl")):
        for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
            recording = json.loads(line)
            provider = provider_of(recording)
            if provider is None or recordings.is_of_embeddings(recording):
                tally["of routes that are not used"] += 1
                continue
            reading, problems = await replay(recording, provider)
            tally["misread" if problems else "read rightly"] += 1
            if problems or is_verbose:
                print(f"{file.name}:{number} {provider}: {reading}", *problems, sep="\n  wrong: ")
    if not tally:
        sys.exit(f"{folder} holds no recordings: name the folder of the .jsonl files.")
    print(", ".join(f"{count} {what}" for what, count in tally.most_common()))
    return 1 if tally["misread"] else 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.replay", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("-v", "--verbose", action="store_true", help="show every reading")
    arguments = parser.parse_args()
    sys.exit(anyio.run(main, arguments.folder, arguments.verbose))
