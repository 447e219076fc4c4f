"""Telling the user when a job's prompt just misses the provider's cache."""

from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.prompts import prompt_for, prompt_tokens
from pipeline.worker.calling.route import Route

_NEARLY = 0.75


def cache_advice(route: Route, job: CompiledJob) -> str | None:
    """The prefix's length is an estimate, so ask only when nothing was read from the cache."""
    minimum = route.endpoint.min_cached_tokens
    tokens = prompt_tokens(prompt_for(job, route.selector(job).strategy))
    if minimum is None or not _NEARLY * minimum <= tokens < minimum:
        return None
    return (
        f"The prefix that all calls of {job.name} share is about {tokens:,} tokens, just under the "
        f"minimum of {minimum:,} that {route.name} will cache: a further example or longer "
        "instructions would make calls cheaper."
    )
