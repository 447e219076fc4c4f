"""`export --examples`: varied records that people corrected or confirmed, under the job's mask."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa
from anyio import to_thread

from pipeline.contract.parsing.shapes import Shape
from pipeline.contract.schema.walk import Json
from pipeline.display import as_text, counted
from pipeline.errors import UsageError
from pipeline.exports.layout import Column
from pipeline.exports.overwriting import protect_output
from pipeline.exports.records import Exported
from pipeline.exports.writers import write_table
from pipeline.extraction.carrying import fields_by_name
from pipeline.extraction.grounding.mentions import find_mentions, fold
from pipeline.extraction.job.example_files import PLACEHOLDER
from pipeline.extraction.job.job import Job
from pipeline.extraction.masking.columns import texts_in
from pipeline.extraction.masking.mask import Mask
from pipeline.options.methods import ExportOptions
from pipeline.providers.local.segments import words
from pipeline.review import queries
from pipeline.store import jobs, pins
from pipeline.store.database import lot
from pipeline.store.engine.dialect import DbRow, Tx
from pipeline.store.filter import Filter
from pipeline.store.masked import MaskedDocuments
from pipeline.store.tables import documents, results
from pipeline.worker.runtime import Runtime

log = logging.getLogger("pipeline")

_MOST_CANDIDATES = 2000
_WORTH_OF_A_CORRECTION = 0.25
_LONGEST_CHANCE_MATCH = 3
_COLUMNS = [Column("text", "text"), Column("record", "json")]

_TOO_LONG = "too long to send with every call"
_OUTDATED = "not valid under the job's present schema"
_NOT_MASKABLE = "no longer valid or true to the text once masked"


class _Example(NamedTuple):
    text: str
    record: Json
    is_correction: bool


async def export_examples(
    runtime: Runtime, job: str, mask: Mask, options: ExportOptions
) -> Exported:
    """Write examples for a job's `examples_file`. `mask` is added to the one that it remembers."""
    path = None if str(options.output) == "-" else options.path
    if path and path.suffix.lower() not in (".jsonl", ".ndjson") and not options.format:
        raise UsageError(f"Examples are JSON Lines: end the name {path} in .jsonl.")
    await protect_output(runtime, job, path)
    database, wanted = await runtime.database(), options.examples or 0
    usable, left_out = await database.read(_candidates, job, mask, options.where or {})
    for why, count in left_out.items():
        log.warning("Left out %s: %s.", counted(count, "reviewed record"), why)
    if not usable:
        raise UsageError(
            f"{job} has no record that a person corrected or confirmed and that can be an example: "
            "start with `pipeline review`."
        )
    shape = Shape.of(await database.read(jobs.current_schema, job))
    chosen = await to_thread.run_sync(_most_varied, usable, shape, wanted)
    rows = [(example.text, example.record) for example in chosen]
    await to_thread.run_sync(write_table, path, "jsonl", _COLUMNS, rows)
    return Exported(len(chosen), options.after)


def _candidates(
    tx: Tx, job: str, mask: Mask, where: Mapping[str, Any]
) -> tuple[list[_Example], Counter[str]]:
    """Read the reviewed records that can be examples, and count the others by the reason."""
    reviewed = queries.expected(tx, job)
    matching = sa.select(documents.c.id).filter_by(job=job).where(Filter(tx, job, where).matches())
    ids = set(tx.run(matching.where(tx.among(documents.c.id, [r.id for r in reviewed]))).scalars())
    reviewed = sorted(
        (row for row in reviewed if row.id in ids),
        key=lambda row: (not row.is_correction, lot(0, row.id)),
    )[:_MOST_CANDIDATES]
    ids = {row.id for row in reviewed}
    seen = sa.select(*results.c["id", "unabridged"])
    seen = seen.where(tx.among(results.c.id, [row.result_id for row in reviewed]))
    full_records = {id: record for id, record in tx.run(seen) if record is not None}
    shown, masked = queries.shown(tx, job, ids), MaskedDocuments(tx, job, ids, mask)
    schema, version = jobs.current_schema(tx, job), jobs.require(tx, job).version
    required = set(schema.get("required", ()))
    # Stored times may lack the zone that their format wants, so formats count only after masking.
    objection, strict_objection = (pins.objection_of(schema, formats=f) for f in (False, True))

    def brought_up_to_date(row: DbRow, seen: Json, now: Json) -> Json:
        """Keep what the person saw, and add what the model has since said in new fields."""
        if row.job_version == version or not (isinstance(seen, dict) and "properties" in schema):
            return seen
        names = {*row.record, *fields_by_name(shown[row.id].record or {})}
        removed = names - schema["properties"].keys()
        return {k: v for k, v in (fields_by_name(now or {}) | seen).items() if k not in removed}

    usable, left_out = dict[str, _Example](), Counter[str]()
    for row in reviewed:
        now = shown[row.id]
        stored = brought_up_to_date(row, row.record, now.record)
        # The model must also be shown the fields that the stored record excludes.
        full = full_records.get(row.result_id, row.record)
        full = brought_up_to_date(row, full, now.full_record or now.record)
        if len(row.text) > Job.chunk_size:
            left_out[_TOO_LONG] += 1
        elif objection(fields_by_name(stored)) or required - fields_by_name(stored).keys():
            left_out[_OUTDATED] += 1
        else:
            text, (hidden, record), agree = _masked(masked, row.id, [stored, full])
            if agree and (hidden == stored or not strict_objection(fields_by_name(hidden))):
                usable.setdefault(fold(text), _Example(text, record, row.is_correction))
            else:
                left_out[_NOT_MASKABLE] += 1
    return list(usable.values()), left_out


def _masked(masked: MaskedDocuments, id: str, records: Json) -> tuple[str, Json, bool]:
    """Mask a text and its records with the same placeholders, and say whether they still agree.

    They do not if a quote begins or ends inside an identifier, or spells one in another way.
    """
    real = masked.text(id)
    if not masked.mask:
        return real, records, True
    placeholders = masked.placeholders(id)
    text = placeholders.hide_range(0, len(real))
    values = {value: placeholders.hide(value) for value in texts_in(records)}
    records = _with_texts(records, placeholders.hide)
    before, after = find_mentions(values, real), find_mentions(values.values(), text)
    is_unquoted = any(
        (before[value] or (len(value) > _LONGEST_CHANCE_MATCH and value in real))
        and not (after[hidden] or hidden in text)
        for value, hidden in values.items()
    )
    is_invented = any(each[0] not in text for each in PLACEHOLDER.finditer(as_text(records)))
    return text, records, not (is_unquoted or is_invented)


def _with_texts(value: Json, change: Callable[[str], str]) -> Json:
    """Change every text and key. A number that would change as text, as a phone number, does."""
    if isinstance(value, dict):
        return {change(key): _with_texts(child, change) for key, child in value.items()}
    if isinstance(value, list):
        return [_with_texts(item, change) for item in value]
    if value is None or isinstance(value, bool):
        return value
    written = value if isinstance(value, str) else texts_in(value)[0]
    return value if (changed := change(written)) == written else changed


def _most_varied(examples: Sequence[_Example], shape: Shape, count: int) -> list[_Example]:
    """Take, each time, the example whose choices and words are least like those already taken."""
    traits = [set(_traits(example.record, shape, "")) for example in examples]
    worded = [set(words(example.text)) for example in examples]
    likeness = dict.fromkeys(range(len(examples)), 0.0)
    shown, chosen = Counter[tuple[str, str]](), list[_Example]()

    def worth(at: int) -> float:
        novelty = sum(2.0 ** -shown[trait] for trait in traits[at])
        return novelty + _WORTH_OF_A_CORRECTION * examples[at].is_correction - likeness[at] / 2

    while likeness and len(chosen) < count:
        best = max(likeness, key=worth)
        chosen.append(examples[best])
        shown.update(traits[best])
        del likeness[best]
        for at in likeness:
            shared = len(worded[at] & worded[best]) / (len(worded[at] | worded[best]) or 1)
            likeness[at] = max(likeness[at], shared)
    return chosen


def _traits(value: Json, shape: Shape, path: str) -> Iterator[tuple[str, str]]:
    """Describe a record by its choices and booleans, and by which other fields are empty."""
    if isinstance(value, dict):
        for key, child in value.items():
            name = key if key in shape.names else "*"
            yield from _traits(child, shape.field(key), f"{path}/{name}")
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield from _traits(item, shape.item(index), path)
    else:
        is_choice = shape.members or isinstance(value, bool) or value in (None, [])
        yield path, as_text(value) if is_choice else "given"
