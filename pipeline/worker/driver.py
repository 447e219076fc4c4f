"""Carrying out what `plan` and `next_step` decide, for every way of running a job."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from anyio import to_thread

from pipeline.clock import Clock
from pipeline.concurrency import task_group
from pipeline.errors import ExtractionError
from pipeline.extraction.attempts import Attempt, History, Verdict
from pipeline.extraction.carrying import asked_job, is_all_pinned, merge
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.messages import Message
from pipeline.extraction.plan import Part, must_be_cut, plan
from pipeline.extraction.steps import (
    CallModel,
    CallTools,
    Fail,
    Policy,
    Succeed,
    ending_of,
    next_step,
)
from pipeline.extraction.subject import Subject
from pipeline.worker.journal import Conversation, Journal
from pipeline.worker.tools import call_tool

_LONGEST_MASKED_IN_LOOP = 20_000


class Carrier(Protocol):
    """What takes requests to a model: live calls, or a provider's batches."""

    clock: Clock

    def policy(self, job: CompiledJob) -> Policy: ...

    async def call(self, step: CallModel, conversation: Conversation) -> None:
        """Add the call's attempts to the conversation, or raise to leave it for later."""


async def extract_document(
    job: CompiledJob,
    subject: Subject,
    history: History,
    carrier: Carrier,
    journal: Journal,
    before: Sequence[Message] = (),
) -> Succeed | Fail:
    """Go on from `history`, adding to it, until the document has its end."""
    if len(subject.text) > _LONGEST_MASKED_IN_LOOP and subject.mask:
        await to_thread.run_sync(lambda: subject.placeholders)
    if history.carried is None:
        return await _ask(job, subject, history, carrier, journal, before)
    while True:
        carried, given, last = history.carried, None, None
        if carried.asked != ():
            answer = await _ask(asked_job(job, history), subject, history, carrier, journal, before)
            if isinstance(answer, Fail) or not carried.values:
                return answer
            given, last = answer.verdict, answer.attempt
        verdict = merge(job, subject.text, carried, given)
        if verdict.error and carried.asked is None:  # The whole is at hand already.
            verdict = merge(job, subject.text, carried.pinned(), given)
        if last and not verdict.error:
            return Succeed(verdict, last)
        if verdict.error and verdict.outcome == "aborted":
            return Fail(verdict.error, last)
        if verdict.error and (carried.asked is None or is_all_pinned(job, carried)):
            return Fail(_blaming_pins(verdict), last)
        # If this attempt has an error, the history turns to asking for the whole record.
        attempt = Attempt("refill", verdict, last.model if last else carried.model, last)
        Conversation(Part(job, subject.text), history, journal).add(attempt)
        if not verdict.error:
            return Succeed(verdict, attempt)


def _blaming_pins(verdict: Verdict) -> ExtractionError:
    assert verdict.error is not None
    message = f"{verdict.error}\n(With a person's values: resolve it again, or with --undo.)"
    return ExtractionError(verdict.error.code, message, verdict.error.issues)


async def _ask(
    job: CompiledJob,
    subject: Subject,
    history: History,
    carrier: Carrier,
    journal: Journal,
    before: Sequence[Message],
) -> Succeed | Fail:
    while True:
        policy = carrier.policy(job)
        if not isinstance(parts := plan(job, policy, subject.text, history), list):
            return parts
        first = Conversation(parts[0], history, journal, before)
        if first.part.extent is not None:
            conversations = [replace(first, part=part) for part in parts]
            await _converse_side_by_side(job, subject, conversations, carrier)
        elif ending := await _converse(job, subject, first, carrier, policy):
            return ending


async def _converse_side_by_side(
    job: CompiledJob, subject: Subject, conversations: list[Conversation], carrier: Carrier
) -> None:
    """Run a document's conversations at once.

    An error waits until all have ended, so that no chunk loses a call that is paid for.
    """
    errors: dict[int, Exception] = {}

    async def converse(number: int) -> None:
        try:
            await _converse(job, subject, conversations[number], carrier, carrier.policy(job))
        except Exception as error:
            errors[number] = error

    async with task_group() as group:
        for number in range(len(conversations)):
            group.start_soon(converse, number)
    if errors:
        raise errors[min(errors)]


async def _converse(
    job: CompiledJob, subject: Subject, conversation: Conversation, carrier: Carrier, policy: Policy
) -> Succeed | Fail | None:
    """Take one conversation to its end.

    None if the part is to be cut smaller, or may be, since more is known of the window.
    """
    part, history = conversation.part, conversation.history
    window = policy.choices[0].context_window
    while not must_be_cut(part, policy, history) and window == policy.choices[0].context_window:
        step = next_step(part.job, policy, part.text, conversation.attempts, conversation.before)
        if isinstance(step, CallModel):
            await carrier.call(subject.outgoing(step, part, len(conversation.before)), conversation)
        elif isinstance(step, CallTools):
            await call_tool(step, conversation, carrier.clock)
        else:
            return step
        if ending := ending_of(part.job, conversation.attempts):
            return ending
        policy = carrier.policy(job)
    return None
