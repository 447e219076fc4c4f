"""lm-deluge. It returns text, so validating it is left to us."""

import asyncio

from lm_deluge import Conversation, LLMClient
from lm_deluge.models import register_model
from task import INSTRUCTIONS, NO_LIMIT, Feedback, read_arguments, report


async def main(prompts, base_url, concurrency):
    register_model("sim", "sim", base_url, "OPENAI_API_KEY", supports_json=True)
    client = LLMClient(
        "sim",
        max_concurrent_requests=concurrency,
        max_requests_per_minute=NO_LIMIT,
        max_tokens_per_minute=NO_LIMIT,
    )
    conversations = [Conversation().system(INSTRUCTIONS).user(prompt) for prompt in prompts]
    # Given the class, it would derive the schema again for every call.
    replies = await client.process_prompts_async(
        conversations, output_schema=Feedback.model_json_schema(), show_progress=False
    )
    report(Feedback.model_validate_json(reply.completion) for reply in replies)


if __name__ == "__main__":
    asyncio.run(main(*read_arguments()))
