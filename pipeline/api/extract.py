"""One document, with no database."""

from dataclasses import dataclass, field
from typing import Any, Generic

from pipeline.errors import ExtractionError, UsageError
from pipeline.extraction.attempts import Attempt, History
from pipeline.extraction.grounding.spans import Span
from pipeline.extraction.job.job import CompiledJob, Job, Record, compiled_job
from pipeline.extraction.messages import Message
from pipeline.extraction.prompts import compact, document_message
from pipeline.extraction.prompts import transcript as transcript_of
from pipeline.extraction.steps import Fail, Succeed
from pipeline.options.keywords import takes
from pipeline.options.methods import ExtractOptions
from pipeline.worker.journal import Journal
from pipeline.worker.runtime import subject_of
from pipeline.worker.session import announce_local, open_session


@dataclass(frozen=True)
class Outcome(Generic[Record]):
    """A record, or else the error that explains why there is none."""

    record: Record | Any = None
    """None if there is an error. `Any` stands for that, so that checking `error` is enough."""
    error: ExtractionError | None = None
    warnings: list[dict[str, str]] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list, repr=False)
    transcript: list[Message] = field(default_factory=list, repr=False)
    """Pass it to `extract` to go on with the conversation."""


@takes(ExtractOptions)
async def extract(job: Job[Record], text: str, options: ExtractOptions) -> Outcome[Record]:
    """Extract one document, with no database.

    Raises the reply's error if the job's `on_invalid` declines to repair it.
    """
    compiled, history, transcript = compiled_job(job), History(), options.transcript
    if not isinstance(text, str) or not text.strip():
        raise UsageError("There is no text to extract from: pass a string that is not blank.")
    if not options.model and not compiled.models:
        announce_local()
    mask = compiled.mask | options.asked_mask
    if missing := [name for name in mask.fields if name not in options.context]:
        raise UsageError(f"{missing[0]} is to be masked: give its value in context={{…}}.")
    subject = subject_of(compiled, text, options.context, mask)
    models = options.models(compiled.models)
    async with open_session(
        models, options.for_session, None, command="extract", is_shared=True
    ) as session:
        ending = await session.extract(compiled, subject, history, Journal(), transcript)
    asked = [*transcript, document_message(text, subject.context)]
    if isinstance(ending, Fail):
        if ending.repair_declined:
            raise ending.error
        return Outcome(error=ending.error, attempts=history.attempts, transcript=asked)
    return Outcome(
        compiled.contract.load(ending.verdict.full_record or ending.verdict.record),
        warnings=[warning._asdict() for warning in ending.verdict.warnings],
        spans=ending.verdict.spans,
        attempts=history.attempts,
        transcript=[*asked, *_turns(compiled, text, history, ending)],
    )


def _turns(job: CompiledJob, text: str, history: History, ending: Succeed) -> list[Message]:
    """Build the turns of the transcript that follow the document."""
    last, record = ending.attempt, ending.verdict.record
    if last.extent:  # No one conversation read the whole of a long document.
        answer = record if job.is_text else compact(record)
        return [Message("assistant", answer)]
    own = [a for a in history.current(None) if a.model == last.model and a.outcome != "alive"]
    return transcript_of(job, text, own, last.strategy)[1:]
