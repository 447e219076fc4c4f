"""The verdict on one reply."""

import inspect
import re
from collections.abc import Iterator, Sequence

from pydantic_core import to_json

from pipeline.contract.contract import Contract, Published
from pipeline.contract.forms import UnionContract
from pipeline.contract.parsing.answer import Reading, read_reply
from pipeline.contract.parsing.mend import drop_absent_nulls
from pipeline.contract.schema.walk import Json, Steps, pointer
from pipeline.display import as_text
from pipeline.errors import ContractError, ExtractionError, Issue, MultipleOutputsError, ParseError
from pipeline.extraction.attempts import AttemptOutcome, Verdict, failed
from pipeline.extraction.grounding.spans import ground
from pipeline.extraction.hashing import value_hash
from pipeline.extraction.job.job import Check, CompiledJob
from pipeline.extraction.messages import Reply, ToolCall

_LEADING_THOUGHTS = re.compile(r"\s*<(think|thinking)>.*?(</\1>|\Z)", re.DOTALL)
# Both are beyond what a model can write. Reading takes time for each value, wrong ones most.
_MOST_CHARACTERS = 2_000_000
_MOST_VALUES = 100_000

# Tabs and line breaks are often meant, so they count only where a word follows, as in `\times`.
_CONTROL = re.compile(r"[\x01-\x08\x0b\x0c\x0e-\x1f]|(?<![\n\t])\t(?=[a-z])|[\r\n](?=[a-z])")
_WORD = re.compile("[a-z]{1,30}")


def judge(job: CompiledJob, text: str, reply: Reply) -> Verdict:
    if reply.finish == "refusal":
        return failed("refused", "refused", f"The model refused: {reply.text or 'no reason given'}")
    if reply.finish == "length":
        error = ParseError("output_cut_off", "The reply was cut off by the cap on output tokens.")
        return Verdict("truncated", error=error)
    if reply.finish == "malformed":
        error = ParseError("malformed_json", "The provider discarded the reply as malformed.")
        return Verdict("parse_error", error=error)
    written = reply.written
    if not job.is_text and is_too_large(written):
        # It draws no repair, which would send all of it back.
        message = (
            f"The reply has over {_MOST_CHARACTERS:,} characters or {_MOST_VALUES:,} values, and "
            "is not read: lower --max-output-tokens, or the job's chunk_size."
        )
        return failed("aborted", "reply_too_large", message)
    if job.tools and any(call.name not in job.answer_tools for call in reply.tool_calls):
        return Verdict("tool_calls")
    try:
        reading = _read(job, text, reply)
        if reply.invented:
            refuse_invented(reply, reading.value)
    except Exception as error:
        return rejection(error)
    verdict = accept(job, text, reading.value, has_escapes="\\" in written or bool(reading.mends))
    verdict.mends = reading.mends
    return verdict


def judge_record(job: CompiledJob, text: str, record: Json) -> Verdict:
    """The verdict on values that a person gave, in the model's place."""
    try:
        return accept(job, text, job.contract.complete(record, text))
    except Exception as error:
        return rejection(error)


def judge_stored(
    job: CompiledJob,
    text: str,
    record: Json,
    made_from: Json = None,
    *,
    is_of_other_version: bool = False,
) -> Verdict:
    """The verdict on a record that has passed the validators, or on a corrected copy of one."""
    try:
        if is_of_other_version:
            record = job.contract.with_computed(record, text)
        earlier = [made_from] if isinstance(made_from, dict | list) else []
        return accept(job, text, job.contract.restore(record, text, earlier))
    except Exception as error:
        return rejection(error)


def accept(job: CompiledJob, text: str, record: Json, *, has_escapes: bool = True) -> Verdict:
    """Ground and check a record that already meets the schema.

    A reply without escapes can have lost no backslash, and is spared that check.
    """
    if not (job.has_checks or has_escapes):
        return Verdict("ok", record)
    definition = job.definition
    try:
        grounding = ground(record, text, job.marks(record), definition.on_ungrounded)
        if grounding.record is not record:
            job.contract.revalidate(grounding.record, record, text)
        warnings = grounding.warnings + stray_controls(grounding.record, text)
        if definition.checks or definition.warnings:
            loaded = job.contract.load(grounding.record)
            if errors := _findings(definition.checks, loaded, text):
                raise ContractError(errors, "check_failed")
            warnings += _findings(definition.warnings, loaded, text)
        verdict = Verdict("ok", grounding.record, warnings, grounding.spans)
        published = None if job.is_part else job.contract.publish(verdict.record)
    except Exception as error:
        return rejection(error)
    return _as_stored(verdict, published) if published else verdict


def _as_stored(verdict: Verdict, published: Published) -> Verdict:
    def renamed(path: str) -> str:
        return "/".join(published.renamed.get(step, step) for step in path.split("/"))

    return Verdict(
        "ok",
        published.record,
        [warning._replace(path=renamed(warning.path)) for warning in verdict.warnings],
        [span | {"path": renamed(span["path"])} for span in verdict.spans],
        full_record=verdict.record if published.excludes_fields else None,
    )


def refuse_invented(reply: Reply, value: Json) -> None:
    """Raise if this value of the reply holds a placeholder that stands for nothing."""
    message = "{} stands for nothing: use only the placeholders that you were given"
    if used := [name for name in reply.invented if name in as_text(value)]:
        issues = [Issue("", "unknown_placeholder", message.format(name)) for name in used]
        raise ContractError(issues, "unknown_placeholder")


def rejection(error: Exception) -> Verdict:
    """Anything but our own errors came from the job's code, and fails this document alone."""
    if not isinstance(error, ExtractionError):
        return Verdict("aborted", error=job_crashed(error))
    if error.code == "check_crashed":
        return Verdict("aborted", error=error)
    outcome: AttemptOutcome = "parse_error" if isinstance(error, ParseError) else "contract_error"
    return Verdict(outcome, mends=error.mends, error=error)


def job_crashed(error: Exception) -> ExtractionError:
    return ExtractionError("job_crashed", f"The job's code raised {describe(error)}")


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def is_too_large(answer: str) -> bool:
    return len(answer) > _MOST_CHARACTERS or answer.count(",") >= _MOST_VALUES


def _read(job: CompiledJob, text: str, reply: Reply) -> Reading[Json]:
    if job.is_text:
        return _read_text(job.contract, reply.text)
    if not reply.tool_calls:
        return _read_answer(job, job.contract, text, reply.text, reply)
    try:
        readings = [_read_call(job, text, call, reply) for call in reply.tool_calls]
    except ExtractionError:
        if len({call[1:] for call in reply.tool_calls}) == 1:
            raise
        raise MultipleOutputsError(len(reply.tool_calls)) from None
    if (count := len({value_hash(reading.value) for reading in readings})) > 1:
        raise MultipleOutputsError(count)
    return readings[0]


def _read_text(contract: Contract, answer: str) -> Reading[Json]:
    thoughts = _LEADING_THOUGHTS.match(answer)
    answer = answer[thoughts.end() if thoughts else 0 :].strip()
    if not answer:
        raise ParseError("empty_reply", "The reply is empty.")
    return Reading(contract.validate(answer, ""), ("reasoning",) if thoughts else ())


def _read_call(job: CompiledJob, text: str, call: ToolCall, reply: Reply) -> Reading[Json]:
    contract = job.answer_tools.get(call.name, job.contract)
    reading = _read_answer(job, contract, text, call.arguments, reply)
    if isinstance(job.contract, UnionContract) and contract is not job.contract:
        tag = {job.contract.tag: contract.title}
        # The tag stands first, and a lax member's stray key of that name does not replace it.
        return Reading(tag | reading.value | tag, reading.mends)
    return reading


def _read_answer(
    job: CompiledJob, contract: Contract, text: str, answer: str, reply: Reply
) -> Reading[Json]:
    gate = contract.validate_for_later if job.is_part else contract.validate

    def validate(value: Json) -> Json:
        try:
            return gate(value, text)
        except ContractError:
            if not reply.null_means_absent:
                raise
        return gate(drop_absent_nulls(value, contract.schema), text)

    mend = job.definition.mend
    return read_reply(answer, contract.asked, validate, mend=mend, envelope=contract.envelope)


def _findings(checks: Sequence[Check], record: object, text: str) -> list[Issue]:
    findings = []
    for check in checks:
        name = getattr(check, "__name__", type(check).__name__)
        try:
            finding = check(record, text)
        except (Exception, SystemExit) as error:
            message = f"The check {name} raised {describe(error)}"
            raise ExtractionError("check_crashed", message) from error
        if finding is False:
            findings.append(Issue("", name, _complaint(check, name)))
        elif finding and finding is not True:
            findings.append(Issue("", name, str(finding)))
    return findings


def _complaint(check: Check, name: str) -> str:
    """The message for a check that only says False."""
    docstring = inspect.getdoc(check) if inspect.isroutine(check) else None
    return docstring or f"The check {name} does not hold."


def stray_controls(record: Json, text: str) -> list[Issue]:
    """A warning for each value with a control character that the document does not have."""
    return list(_strays(record, text, ())) if b"\\" in to_json(record) else []


def _strays(value: Json, text: str, steps: Steps) -> Iterator[Issue]:
    if isinstance(value, list | dict):
        for key, child in enumerate(value) if isinstance(value, list) else value.items():
            yield from _strays(child, text, (*steps, key))
    elif isinstance(value, str):
        found = {(m[0], _word_at(value, m.end())) for m in _CONTROL.finditer(value)}
        if strays := {control for control, word in found if _is_stray(control, word, text)}:
            listed = ", ".join(f"U+{ord(control):04X}" for control in sorted(strays))
            message = f"It holds {listed}, which the text does not: a backslash was likely lost"
            yield Issue(pointer(steps), "control_character", message)


def _word_at(value: str, offset: int) -> str:
    """Return the word that follows a control character. Only a line break is judged by its word."""
    word = _WORD.match(value, offset) if value[offset - 1] == "\n" else None
    return word[0] if word else ""


def _is_stray(control: str, word: str, text: str) -> bool:
    return f"\\n{word}" in text if control == "\n" else control not in text
