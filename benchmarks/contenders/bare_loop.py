"""The floor: aiohttp and pydantic, with no retries, limits or storage."""

import asyncio
import os

import aiohttp
from task import Feedback, extract_all, messages_for, read_arguments, report

RESPONSE_FORMAT = {
    "type": "json_schema",
    "json_schema": {"name": "Feedback", "strict": True, "schema": Feedback.model_json_schema()},
}


async def main(prompts, base_url, concurrency):
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=concurrency),
        headers={"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"},
        raise_for_status=True,
    ) as session:

        async def extract(prompt):
            messages = messages_for(prompt)
            body = {"model": "sim", "messages": messages, "response_format": RESPONSE_FORMAT}
            async with session.post(f"{base_url}/chat/completions", json=body) as response:
                reply = await response.json()
            return Feedback.model_validate_json(reply["choices"][0]["message"]["content"])

        report(await extract_all(extract, prompts, concurrency))


if __name__ == "__main__":
    asyncio.run(main(*read_arguments()))
