"""Why first replies failed, and what bad habits the model got away with."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from pipeline.contract.code import unfence
from pipeline.contract.contract import Contract
from pipeline.contract.markers import find_marks, texts_at
from pipeline.contract.parsing.answer import read_reply
from pipeline.contract.parsing.shapes import Shape
from pipeline.contract.schema.walk import Json
from pipeline.errors import ExtractionError, Issue
from pipeline.extraction.attempts import Attempt
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.messages import Reply
from pipeline.measure.labels import unknown_fields
from pipeline.measure.trials import PROVIDER_FAULTS, Trial

_MEND_NAMES = {"prose": "wrapped_in_prose", "fence": "wrapped_in_fence"}


def failures(trials: Iterable[Trial]) -> dict[str, int]:
    """Count, for each reason, the trials whose first reply it spoiled. A trial may have several."""
    return histogram(_failures(trial) for trial in trials if not trial.conformed)


def habits(job: CompiledJob, trials: Iterable[Trial]) -> dict[str, int]:
    """Count, for each flaw that failed nothing, the trials whose first reply had it."""
    return histogram(
        {habit for reply in trial.first_replies for habit in _habits(job, reply)} - _failures(trial)
        for trial in trials
    )


def provider_faults(attempts: Iterable[Attempt]) -> dict[str, int]:
    """Calls that brought no reply. They say nothing about the model."""
    faults = (attempt for attempt in attempts if attempt.outcome in PROVIDER_FAULTS)
    return histogram([f.verdict.error.code if f.verdict.error else f.outcome] for f in faults)


def histogram(groups: Iterable[Iterable[str]]) -> dict[str, int]:
    counts = Counter(name for group in groups for name in group)
    return dict(sorted(counts.items(), key=lambda entry: (-entry[1], entry[0])))


def _failures(trial: Trial) -> set[str]:
    errors = [error for reply in trial.first_replies if (error := reply.verdict.error)]
    if not errors and trial.error:  # Chunks that passed but do not merge, or a tool loop's limit.
        errors = [trial.error]
    return {reason for error in errors for reason in [*map(_broken, error.issues)] or [error.code]}


def _broken(issue: Issue) -> str:
    """Name the reason for an issue.

    A reason reads as `missing: entities.type`, whichever item of the list it was.
    """
    field = re.sub(r"/\d+(?=/|$)", "", issue.path).removeprefix("/").replace("/", ".")
    return f"{issue.code}: {field}" if field else issue.code


def _habits(job: CompiledJob, attempt: Attempt) -> Iterator[str]:
    yield from (_MEND_NAMES.get(mend, mend) for mend in attempt.verdict.mends)
    if job.is_text or attempt.reply is None:
        return
    contract, value = _as_written(job, attempt.reply)
    for path in unknown_fields(value, Shape.of(contract.schema)):
        yield f"extra_key: {'.'.join(path)}"
    for path in find_marks(contract.marked).code:
        if any(unfence(place.value) is None for place in texts_at(value, path)):
            yield f"code_without_fence: {'.'.join(path)}"


def _as_written(job: CompiledJob, reply: Reply) -> tuple[Contract, Json]:
    """The answer before validation, which drops unknown keys and takes code out of its fence."""
    contract, answer = job.contract, reply.text
    if reply.tool_calls:
        call = reply.tool_calls[0]
        contract, answer = job.answer_tools.get(call.name, contract), call.arguments
    try:
        reading = read_reply(answer, contract.asked, lambda v: v, envelope=contract.envelope)
    except ExtractionError:
        return contract, None
    return contract, reading.value
