"""instructor, over the transport that OpenAI's SDK recommends for high concurrency."""

import asyncio

import instructor
from openai import AsyncOpenAI, DefaultAioHttpClient
from task import Feedback, extract_all, messages_for, read_arguments, report


async def main(prompts, base_url, concurrency):
    async with AsyncOpenAI(base_url=base_url, http_client=DefaultAioHttpClient()) as sdk:
        client = instructor.from_openai(sdk, mode=instructor.Mode.JSON_SCHEMA)

        async def extract(prompt):
            messages = messages_for(prompt)
            return await client.create(model="sim", messages=messages, response_model=Feedback)

        report(await extract_all(extract, prompts, concurrency))


if __name__ == "__main__":
    asyncio.run(main(*read_arguments()))
