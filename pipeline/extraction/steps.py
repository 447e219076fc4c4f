"""What happens next in one conversation, decided from its attempts alone."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from pipeline.errors import ExtractionError
from pipeline.extraction.attempts import (
    NO_PROGRESS,
    REPAIRABLE,
    Attempt,
    Reason,
    Verdict,
    is_oversized_repair,
)
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.judge import job_crashed
from pipeline.extraction.messages import Message, Reply, Request, Strategy, ToolCall
from pipeline.extraction.prompts import (
    brief_transcript,
    document_message,
    input_tokens,
    prompt_for,
    transcript,
    wants_repair,
)

if TYPE_CHECKING:
    from pipeline.extraction.masking.placeholders import Placeholders

_SMALLEST_RAISED_CAP = 1024
_ESTIMATE_MARGIN = 1.1


class Choice(NamedTuple):
    """A model, with the strategy and the limits that hold for it at present."""

    model: str
    strategy: Strategy
    max_output_tokens: int
    context_window: int | None = None
    strategy_in_doubt: bool = False
    """`auto` chose the strategy, and no reply has yet shown that the endpoint honours it."""
    is_down: bool = False


class Policy(NamedTuple):
    """The models to try, in order, and how many repairs each may make."""

    choices: tuple[Choice, ...]
    repairs: int = 1


@dataclass(slots=True)
class CallModel:
    choice: Choice
    reason: Reason
    request: Request
    placeholders: "Placeholders | None" = None
    """Set once the request is masked."""
    read_pack: Callable[[Reply], Verdict] | None = None
    """Set for a pack, whose reply is not judged as one record."""


@dataclass(slots=True)
class CallTools:
    asked_in: Attempt
    calls: list[ToolCall]
    seconds_left: float


@dataclass(slots=True)
class Succeed:
    verdict: Verdict
    attempt: Attempt


@dataclass(slots=True)
class Fail:
    error: ExtractionError
    attempt: Attempt | None
    repair_declined: bool = False
    """The job's `on_invalid` wants no repair for this error."""


Step: TypeAlias = CallModel | CallTools | Succeed | Fail


def next_step(
    job: CompiledJob,
    policy: Policy,
    text: str,
    attempts: Sequence[Attempt],
    before: Sequence[Message] = (),
) -> Step:
    """Decide what a conversation does next.

    `before` is an earlier transcript that this conversation continues.
    """
    if not attempts and not (first := policy.choices[0]).is_down:
        messages = [*before, document_message(text)]
        request = Request(prompt_for(job, first.strategy), messages, first.max_output_tokens)
        return CallModel(first, "first", request)
    if ending := ending_of(job, attempts):
        return ending
    progress = [attempt for attempt in attempts if attempt.outcome not in NO_PROGRESS]
    failure = None
    # A model that is down gets its turn only once the others have had theirs.
    for choice in sorted(policy.choices, key=attrgetter("is_down")):
        own = [attempt for attempt in progress if attempt.model == choice.model]
        strategy = choice.strategy
        if misguessed := [attempt for attempt in own if _ignores_a_guess(choice, attempt)]:
            # The next call relies on no strategy, and is made even with repairs off.
            strategy = "prompt"
            own = own if policy.repairs else [a for a in own if a not in misguessed]
        if failure := _exhaustion(job, policy, own):
            continue
        if tools := _pending_tools(job, own):
            return tools
        try:
            request = _request(job, choice, strategy, text, own, before)
        except Exception as error:  # The job's `on_invalid` function raised it.
            return Fail(job_crashed(error), own[-1])
        return CallModel(choice, _reason(policy, choice, attempts), request)
    assert failure is not None
    return failure


def _request(
    job: CompiledJob,
    choice: Choice,
    strategy: Strategy,
    text: str,
    own: list[Attempt],
    before: Sequence[Message],
) -> Request:
    """A repair that would not fit the window shows the last error alone, without the replies."""
    messages = [*before, *transcript(job, text, own, strategy)]
    request = Request(prompt_for(job, strategy), messages, _cap(choice, own))
    if not own:
        return request
    if _room(choice, request) < request.max_output_tokens or any(
        attempt.outcome == "too_long" for attempt in own
    ):
        request.messages = [*before, *brief_transcript(job, text, own, strategy)]
    if _room(choice, request) < choice.max_output_tokens:  # Not even the error fits.
        valid = [attempt for attempt in own if attempt.outcome not in REPAIRABLE]
        request.messages = [*before, *transcript(job, text, valid, strategy)]
    fitting = max(choice.max_output_tokens, _room(choice, request))
    request.max_output_tokens = int(min(request.max_output_tokens, fitting))
    return request


def _room(choice: Choice, request: Request) -> float:
    """The tokens that the window leaves for the reply, allowing for a low estimate."""
    if choice.context_window is None:
        return math.inf
    return choice.context_window - _ESTIMATE_MARGIN * input_tokens(request)


def ignores_strategy(attempt: Attempt) -> bool:
    """Whether a reply is one that an endpoint honouring the strategy could not have given."""
    if attempt.reply is None or attempt.outcome not in ("parse_error", "contract_error"):
        return False
    if attempt.strategy == "tool":
        return not attempt.reply.tool_calls
    error = attempt.verdict.error
    return attempt.strategy != "prompt" and error is not None and error.code == "no_json"


def ending_of(job: CompiledJob, attempts: Sequence[Attempt]) -> Succeed | Fail | None:
    """The outcomes after which no other model is asked, whatever the policy."""
    for last in reversed(attempts):
        if last.outcome not in NO_PROGRESS:
            break
    else:
        return None
    error = last.verdict.error
    if last.outcome == "ok":
        return Succeed(last.verdict, last)
    if error and last.outcome == "aborted":
        return Fail(error, last)
    if error and last.outcome in REPAIRABLE and not wants_repair(job, error):
        return Fail(error, last, repair_declined=True)
    return None


def _exhaustion(job: CompiledJob, policy: Policy, own: list[Attempt]) -> Fail | None:
    """Why one model has no more turns, if it has none."""
    if not own:
        return None
    last, limits = own[-1], job.definition
    if error := last.verdict.error:
        invalid = sum(attempt.outcome in REPAIRABLE for attempt in own)
        too_long = sum(attempt.outcome == "too_long" for attempt in own)
        can_be_briefer = too_long == 1 and is_oversized_repair(last, own)
        is_final = last.outcome in ("refused", "rejected", "too_long") and not can_be_briefer
        if is_final or invalid > policy.repairs:
            return Fail(error, last)
    steps = sum(attempt.outcome == "tool_calls" for attempt in own)
    if steps > limits.max_tool_steps:
        message = f"No answer after {limits.max_tool_steps} tool steps: raise max_tool_steps."
        return Fail(ExtractionError("tool_step_limit", message), last)
    if steps and _seconds_left(job, own) <= 0:
        return Fail(out_of_tool_time(job), last)
    return None


def out_of_tool_time(job: CompiledJob) -> ExtractionError:
    seconds = job.definition.max_tool_seconds
    message = f"No answer after {seconds:g} seconds with tools: raise max_tool_seconds."
    return ExtractionError("tool_time_limit", message)


def _seconds_left(job: CompiledJob, own: list[Attempt]) -> float:
    return job.definition.max_tool_seconds - sum(a.latency_ms or 0 for a in own) / 1000


def _pending_tools(job: CompiledJob, own: list[Attempt]) -> CallTools | None:
    answered = 0
    for attempt in reversed(own):
        if attempt.tool_call:
            answered += 1
            continue
        if attempt.outcome != "tool_calls" or attempt.reply is None:
            return None
        calls = [call for call in attempt.reply.tool_calls if call.name not in job.answer_tools]
        pending = calls[answered:]
        return CallTools(attempt, pending, _seconds_left(job, own)) if pending else None
    return None


def _ignores_a_guess(choice: Choice, attempt: Attempt) -> bool:
    """Whether a reply ignored a strategy that was only a guess.

    No document may fail for a strategy that `auto` chose, and still doubts or has given up.
    """
    was_a_guess = choice.strategy_in_doubt or attempt.strategy != choice.strategy
    return was_a_guess and ignores_strategy(attempt)


def _cap(choice: Choice, own: list[Attempt]) -> int:
    cap = choice.max_output_tokens
    for attempt in own:
        if attempt.outcome == "truncated":
            cap = max(2 * (attempt.max_output_tokens or cap), _SMALLEST_RAISED_CAP)
    return cap


def _reason(policy: Policy, choice: Choice, attempts: Sequence[Attempt]) -> Reason:
    if not attempts:
        return "first" if choice is policy.choices[0] else "fallback"
    last = attempts[-1]
    if last.outcome == "pack_failed":
        return "alone"
    if last.model != choice.model:
        return "fallback"
    if last.outcome == "strategy_rejected":
        return "strategy"
    if last.outcome in NO_PROGRESS:
        return "retry"
    if last.outcome in (*REPAIRABLE, "too_long"):
        return "repair" if policy.repairs else "strategy"
    return "continue"
