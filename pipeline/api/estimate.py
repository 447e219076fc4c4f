"""What a dry run says that the work would cost."""

from collections import Counter
from typing import Any

from pipeline.api.results import Summary
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.model import Model
from pipeline.extraction.prompts import prompt_for, prompt_tokens
from pipeline.options import WorkOptions
from pipeline.providers.endpoint import Endpoint
from pipeline.providers.prices import OwnPrice
from pipeline.providers.response import Usage

_OUTPUT_TOKENS_GUESS = 150


def add_estimate(
    summary: Summary, job: CompiledJob, tally: Counter[str], stored: Any, options: WorkOptions
) -> None:
    """With no model named, the price is what the `stored` job's calls have cost so far."""
    calls, has_past = tally["calls"], stored and stored.output_tokens
    output = likely_output_tokens(stored)
    summary.dry_run, summary.calls = True, calls
    summary.input_tokens = tally["text_tokens"] + calls * prompt_tokens(prompt_for(job, "prompt"))
    summary.output_tokens = calls * output
    if not calls:
        return
    usage = Usage(summary.input_tokens // calls, output)
    if options.model or job.models or options.price:
        each = _price(options.models(job.models)[0], usage, options.batch)
    elif has_past and stored.cost:
        each = stored.cost / (stored.calls - stored.unpriced_calls)
    else:
        each = _price(Model((stored and stored.model) or "local"), usage, options.batch)
    summary.cost = None if each is None else each * calls


def likely_output_tokens(stored: Any) -> int:
    """For one call: the mean of the `stored` job's calls, if it has made any."""
    has_past = stored and stored.output_tokens
    return int(stored.output_tokens // stored.calls) if has_past else _OUTPUT_TOKENS_GUESS


def _price(model: Model, usage: Usage, batch: bool) -> float | None:
    if model.price:
        return OwnPrice(*model.price).cost(usage, batch)
    if model.name.partition(":")[0] == "local":
        return 0
    return Endpoint(model, api_key="not needed for a price").cost(usage, batch=batch)
