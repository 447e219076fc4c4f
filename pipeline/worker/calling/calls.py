"""From a request to its size, and from its response to an attempt."""

from pipeline.extraction.attempts import Attempt, AttemptOutcome, failed
from pipeline.extraction.judge import judge
from pipeline.extraction.messages import Reply, Request
from pipeline.extraction.plan import Part
from pipeline.extraction.prompts import input_tokens
from pipeline.extraction.steps import CallModel
from pipeline.providers.endpoint import Endpoint
from pipeline.providers.response import Remedy, Response, Usage

_OUTCOMES: dict[Remedy, AttemptOutcome] = {
    Remedy.STEP_DOWN: "strategy_rejected",
    Remedy.SHORTEN: "too_long",
    Remedy.FAIL: "rejected",
}
_MOST_TOKENS_FOR_ONE_ESTIMATED = 3
_LONG_REASONING_TOKENS = 32_000


def worst_cost(endpoint: Endpoint, request: Request, *, batch: bool = False) -> float:
    most = Usage(_MOST_TOKENS_FOR_ONE_ESTIMATED * input_tokens(request), request.max_output_tokens)
    return endpoint.cost(most, batch=batch) or 0


def uncapped_cost(endpoint: Endpoint) -> float:
    """What long reasoning costs, where it may not count against the output cap."""
    return 0 if endpoint.caps_reasoning else endpoint.cost(Usage(0, _LONG_REASONING_TOKENS)) or 0


def attempt_from(
    step: CallModel, part: Part, endpoint: Endpoint, response: Response, batch_id: int | None = None
) -> Attempt:
    """Judge a response as one task's attempt, whether it came live or in a batch."""
    result = response.result
    if isinstance(result, Reply):
        if step.placeholders is not None:
            result = step.placeholders.restore(result, is_json=not part.job.is_text)
        reply = result
        verdict = step.read_pack(reply) if step.read_pack else judge(part.job, part.text, reply)
    else:
        outcome = _OUTCOMES.get(result.remedy, "transport_error")
        reply, verdict = None, failed(outcome, result.code, result.message)
    attempt = Attempt(
        step.reason,
        verdict,
        step.choice.model,
        strategy=step.request.prompt.strategy,
        reply=reply,
        max_output_tokens=step.request.max_output_tokens,
        status=response.status,
        served_model=response.served_model,
        fingerprint=response.fingerprint,
        latency_ms=response.latency_ms,
        batch_id=batch_id,
    )
    if usage := response.usage:
        attempt.input_tokens, attempt.output_tokens = usage.input_tokens, usage.output_tokens
        attempt.cached_tokens = usage.cached_tokens
        attempt.reasoning_tokens = usage.reasoning_tokens
        attempt.cost = endpoint.cost(usage, batch=batch_id is not None)
    return attempt
