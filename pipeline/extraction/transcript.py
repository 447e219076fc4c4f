"""The messages that a conversation's attempts amount to."""

from collections.abc import Sequence

from pipeline.display import clipped
from pipeline.errors import ExtractionError
from pipeline.extraction.attempts import Attempt
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.messages import Message, Reply, Strategy
from pipeline.extraction.prompts import (
    ANSWERED_TOO_SOON,
    REPLY_LEFT_OUT,
    document_message,
    repair_request,
)

_BRIEF_ERROR_CHARACTERS = 800


def transcript(
    job: CompiledJob, text: str, attempts: Sequence[Attempt], strategy: Strategy | None
) -> list[Message]:
    """The document, then one model's replies, each with what was said back to it."""
    messages = [document_message(text)]
    for attempt in attempts:
        reply = attempt.reply
        if reply is None or attempt.outcome == "truncated":
            continue
        if attempt.tool_call:
            is_error = attempt.outcome != "tool_result"
            messages.append(
                Message("tool", reply.text, answers=attempt.tool_call, is_error=is_error)
            )
        elif attempt.outcome == "tool_calls":
            messages.append(_said(reply))
            messages += [
                Message("tool", ANSWERED_TOO_SOON, answers=call, is_error=True)
                for call in reply.tool_calls
                if call.name in job.answer_tools
            ]
        else:
            messages += _answer_and_response(job, attempt, reply, strategy)
    return messages


def brief_transcript(
    job: CompiledJob, text: str, attempts: Sequence[Attempt], strategy: Strategy | None
) -> list[Message]:
    """As `transcript`, but the invalid replies are left out, and only the last error is told."""
    invalid = [a for a in attempts if a.outcome in ("parse_error", "contract_error")]
    messages = transcript(job, text, [a for a in attempts if a not in invalid], strategy)
    if invalid and (error := invalid[-1].verdict.error):
        told = clipped(_repair_message(job, error), _BRIEF_ERROR_CHARACTERS)
        messages += [Message("assistant", REPLY_LEFT_OUT), Message("user", told)]
    return messages


def wants_repair(job: CompiledJob, error: ExtractionError) -> bool:
    on_invalid = job.definition.on_invalid
    if isinstance(on_invalid, type):
        return isinstance(error, on_invalid)
    if isinstance(on_invalid, list | tuple):
        return isinstance(error, tuple(on_invalid))
    return on_invalid is not False


def _answer_and_response(
    job: CompiledJob, attempt: Attempt, reply: Reply, strategy: Strategy | None
) -> list[Message]:
    error = attempt.verdict.error
    response = _repair_message(job, error) if error else job.definition.acknowledgement
    if reply.tool_calls and strategy == "tool":
        return [_said(reply)] + [
            Message("tool", response, answers=call, is_error=error is not None)
            for call in reply.tool_calls
        ]
    if reply.tool_calls:  # They call an answer tool that is no longer on offer.
        reply = Reply(reply.written)
    # Providers refuse an empty turn.
    said = [_said(reply)] if reply.text.strip() else []
    return [*said, Message("user", response)] if error else said


def _said(reply: Reply) -> Message:
    return Message("assistant", reply.text, reply.tool_calls, reply.echo)


def _repair_message(job: CompiledJob, error: ExtractionError) -> str:
    on_invalid = job.definition.on_invalid
    if isinstance(on_invalid, str):
        return on_invalid
    if callable(on_invalid) and not isinstance(on_invalid, type):
        return str(on_invalid(error))
    return repair_request(error)
