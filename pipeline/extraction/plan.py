"""What happens next to a whole document: which conversations to hold, or how it ends."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from pipeline.contract.markers import FieldPath
from pipeline.contract.schema.walk import Json, copy_of
from pipeline.extraction.attempts import NO_PROGRESS, Extent, History, Verdict
from pipeline.extraction.chunking import chunks, merging, partial
from pipeline.extraction.chunking.chunks import find_tables, header_at
from pipeline.extraction.chunking.lists import Chunk
from pipeline.extraction.grounding.spans import still_dropped
from pipeline.extraction.job.job import SMALLEST_CHUNK, CompiledJob
from pipeline.extraction.judge import accept, rejection
from pipeline.extraction.prompts import compact, estimate_tokens, prompt_for, prompt_tokens
from pipeline.extraction.steps import CallModel, Fail, Policy, Succeed, next_step

_SHARE_OF_WINDOW = 0.8


class Part(NamedTuple):
    """The subject of one conversation."""

    job: CompiledJob
    text: str
    extent: Extent | None = None

    @property
    def can_be_cut(self) -> bool:
        if self.extent and self.extent.stage:
            return self.text.count("\n") > 1  # A line for each chunk's values.
        return len(self.text) > 2 * SMALLEST_CHUNK


Plan: TypeAlias = list[Part] | Succeed | Fail


class _Values(NamedTuple):
    """What a range of the text says about the disputed fields."""

    start: int
    end: int
    line: str


def plan(job: CompiledJob, policy: Policy, text: str, history: History) -> Plan:
    """The conversations that are still open or, once there are none, the document's end."""
    size = _chunk_size(job, policy, text)
    whole = Part(job, text)
    if not history.conversations and len(text) <= size:
        return [whole]
    if _goes_whole(whole, size, policy, history):
        step = next_step(job, policy, text, history.current(None))
        return step if isinstance(step, Succeed | Fail) else [whole]

    parts = parts_at(job, text, _extents(job, policy, text, size, history))
    successes, unfinished = _survey(parts, policy, history)
    if unfinished:
        return unfinished
    try:
        return _assemble(job, policy, text, history, parts, successes)
    except Exception as error:  # The job's merge function, or a record that breaks the schema.
        return _ending(rejection(error), successes[-1])


def parts_at(job: CompiledJob, text: str, extents: Sequence[Extent]) -> list[Part]:
    """A chunk that begins inside a table is given the table's header."""
    tables, parts = find_tables(text), []
    for extent in extents:
        header = header_at(
            tables, extent.start, job.definition.chunk_size - extent.end + extent.start
        )
        parts.append(Part(partial.chunk_job(job), header + text[extent.start : extent.end], extent))
    return parts


def _chunk_size(job: CompiledJob, policy: Policy, text: str) -> int:
    """The job's chunk size in characters, or less if the first model's window needs it."""
    first = policy.choices[0]
    if first.context_window is None:
        return job.definition.chunk_size
    prefix = prompt_tokens(prompt_for(job, first.strategy))
    cap = min(first.max_output_tokens, first.context_window // 2)
    room = _SHARE_OF_WINDOW * (first.context_window - cap - prefix)
    fitting = int(room * len(text) / estimate_tokens(text))
    return min(job.definition.chunk_size, max(2 * SMALLEST_CHUNK, fitting))


def must_be_cut(part: Part, policy: Policy, history: History) -> bool:
    """A part that was too long for one model is cut once no other is left to take it whole."""
    if not (history.too_long and part.can_be_cut and history.was_too_long(part.extent)):
        return False
    attempts = history.current(part.extent)
    if not attempts or (part.extent and part.extent.stage) or history.is_divided(part.extent):
        return True
    step = next_step(part.job, policy, part.text, attempts)
    return isinstance(step, Fail) or (isinstance(step, CallModel) and step.choice.is_down)


def _goes_whole(whole: Part, size: int, policy: Policy, history: History) -> bool:
    if history.is_cut or must_be_cut(whole, policy, history):
        return False
    has_begun = any(attempt.outcome not in NO_PROGRESS for attempt in history.current(None))
    return len(whole.text) <= size or has_begun


def _extents(
    job: CompiledJob, policy: Policy, text: str, size: int, history: History
) -> list[Extent]:
    """Chunks already begun keep their offsets, whatever the size now is; only gaps are cut."""
    too_long = {
        extent or Extent(0, len(text))
        for extent in {attempt.extent for attempt in history.too_long}
        if not (extent and extent.stage)
        and must_be_cut(
            parts_at(job, text, [extent])[0] if extent else Part(job, text), policy, history
        )
    }
    begun = sorted(e for e in history.conversations if e and not e.stage and e not in too_long)
    if too_long:
        # The size falls well under the shortest refused, or its neighbours would be refused too.
        size = min(size, min(extent.end - extent.start for extent in too_long) * 3 // 5)

    extents, covered, tables = [], 0, find_tables(text)
    for following in [*begun, Extent(len(text), len(text))]:
        if following.start > covered:
            start = chunks.overlap_start(text, covered, size, tables) if covered else 0
            end = min(len(text), following.start + chunks.overlap(size))
            extents += [Extent(*offsets) for offsets in chunks.cut(text, start, end, size, tables)]
        extents.append(following)
        covered = max(covered, following.end)
    return extents[:-1]


def _survey(
    parts: list[Part], policy: Policy, history: History
) -> tuple[list[Succeed], list[Part] | Fail]:
    """The successes, and what stands in the way: the open parts, or else the first failure."""
    steps = [next_step(p.job, policy, p.text, history.current(p.extent)) for p in parts]
    pairs = list(zip(parts, steps, strict=True))
    successes = [step for step in steps if isinstance(step, Succeed)]
    if still_open := [part for part, step in pairs if not isinstance(step, Succeed | Fail)]:
        return successes, still_open
    return successes, next((step for step in steps if isinstance(step, Fail)), [])


def _assemble(
    job: CompiledJob,
    policy: Policy,
    text: str,
    history: History,
    parts: list[Part],
    successes: list[Succeed],
) -> Plan:
    records = [
        partial.without_invented_quotes(job, part.text, copy_of(success.verdict.record))
        for part, success in zip(parts, successes, strict=True)
    ]
    last = successes[-1]
    if merge := job.definition.merge:
        whole = partial.complete_all(job, [part.text for part in parts], records)
        merged = job.contract.dump(merge(list(map(job.contract.load, whole))))
        record = job.contract.restore(merged, text, whole)
    elif (joined := merging.join(job, records, _chunks(text, parts))).disputed:
        values = _values(parts, records, joined.disputed)
        answer = _merge_disputed(job, joined.disputed, values, policy, history)
        if not isinstance(answer, Succeed):
            return answer
        last, merged = answer, merging.with_merged(joined, copy_of(answer.verdict.record))
        record = job.contract.complete(merged, text)
    else:
        record = job.contract.complete(joined.record, text)
    verdict = accept(job, text, record)
    if not verdict.error and job.definition.on_ungrounded == "drop":
        # These alone of the chunks' warnings cannot be found again in the merged record.
        dropped = (warning for success in successes for warning in success.verdict.warnings)
        verdict.warnings += still_dropped(dropped, record, job.marks(record))
    return _ending(verdict, last)


def _chunks(text: str, parts: list[Part]) -> list[Chunk]:
    extents = [part.extent for part in parts if part.extent]
    ends = [0, *(extent.end for extent in extents)]
    return [Chunk(text[e.start : e.end], text[e.start : ends[n]]) for n, e in enumerate(extents)]


def _values(
    parts: list[Part], records: list[Json], disputed: tuple[FieldPath, ...]
) -> list[_Values]:
    return [
        _Values(part.extent.start, part.extent.end, compact(found))
        for part, record in zip(parts, records, strict=True)
        if part.extent and (found := merging.disputed_values(record, disputed))
    ]


def _merge_disputed(
    job: CompiledJob,
    disputed: tuple[FieldPath, ...],
    values: list[_Values],
    policy: Policy,
    history: History,
) -> Plan:
    """Merge neighbouring values, stage by stage, until one call has seen the whole document."""
    merging_job = merging.merge_job(job, disputed)
    size = _chunk_size(job, policy, "".join(value.line for value in values))
    stage = 1
    while True:
        groups = [g for packed in _pack(values, size) for g in _halve(packed, stage, history)]
        parts = {
            number: Part(merging_job, "\n".join(v.line for v in group), _extent(group, stage))
            for number, group in enumerate(groups)
            if len(group) > 1
        }
        successes, unfinished = _survey(list(parts.values()), policy, history)
        if unfinished:
            return unfinished
        if len(groups) == 1:
            return successes[0]
        values = [group[0] for group in groups]
        for number, success in zip(parts, successes, strict=True):
            found = {k: v for k, v in success.verdict.record.items() if v is not None}
            values[number] = _Values(*_extent(groups[number], stage)[:2], compact(found))
        stage += 1


def _pack(values: list[_Values], size: int) -> Iterator[list[_Values]]:
    """Groups that fit `size`, yet of two at least, so that every stage has fewer values."""
    group: list[_Values] = []
    length = 0
    for value in values:
        if len(group) > 1 and length + len(value.line) > size:
            yield group
            group, length = [], 0
        group.append(value)
        length += len(value.line) + 1
    yield group


def _halve(group: list[_Values], stage: int, history: History) -> list[list[_Values]]:
    if len(group) <= 2 or not history.was_too_long(_extent(group, stage)):
        return [group]
    middle = (len(group) + 1) // 2
    return _halve(group[:middle], stage, history) + _halve(group[middle:], stage, history)


def _extent(group: list[_Values], stage: int) -> Extent:
    return Extent(group[0].start, group[-1].end, stage)


def _ending(verdict: Verdict, last: Succeed) -> Succeed | Fail:
    return Fail(verdict.error, last.attempt) if verdict.error else Succeed(verdict, last.attempt)
