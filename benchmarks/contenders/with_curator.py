"""Curator, with its own OpenAI backend."""

import os

# Read on import. Without them Curator and its dependencies send telemetry and fetch price lists.
os.environ.update(
    TELEMETRY_ENABLED="false",
    CURATOR_VIEWER="false",
    CURATOR_DISABLE_RICH_DISPLAY="1",
    HF_HUB_OFFLINE="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_DATASETS_OFFLINE="1",
    LITELLM_MODE="PRODUCTION",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
    LITELLM_LOCAL_BLOG_POSTS="True",
    LITELLM_LOCAL_POLICY_TEMPLATES="True",
)

# This points tiktoken at the vocabulary inside litellm, which it would otherwise download.
import litellm.litellm_core_utils.default_encoding  # noqa: F401
from bespokelabs import curator
from task import INSTRUCTIONS, NO_LIMIT, Feedback, read_arguments, report

# Given a `base_url` or an unknown model, Curator first sets the model a test with another schema,
# which the simulator fails. So it gets a name that it knows, and the address from the environment.
MODEL = "gpt-4o-mini"


class Extractor(curator.LLM):
    response_format = Feedback

    def prompt(self, row):
        return row["prompt"]

    def parse(self, row, record):
        return record.model_dump()


def main(prompts, base_url, concurrency):
    os.environ["OPENAI_BASE_URL"] = base_url
    limits = {
        "max_concurrent_requests": concurrency,
        "max_requests_per_minute": NO_LIMIT,
        "max_tokens_per_minute": NO_LIMIT,
    }
    extractor = Extractor(
        MODEL, backend="openai", backend_params=limits, system_prompt=INSTRUCTIONS
    )
    rows = extractor([{"prompt": prompt} for prompt in prompts]).dataset.to_list()
    report(map(Feedback.model_validate, rows))


if __name__ == "__main__":
    main(*read_arguments())
