"""Records that are made in part: some values are carried over, and the model is asked the rest."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import lru_cache

from pipeline.contract.markers import COMPUTED, without_fields
from pipeline.contract.schema.walk import Json, Schema, reachable
from pipeline.errors import ExtractionError
from pipeline.extraction.attempts import Carried, History, Verdict
from pipeline.extraction.grounding.spans import still_dropped
from pipeline.extraction.hashing import value_hash
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.job.outline import asked_fields, filled_paths
from pipeline.extraction.judge import judge_stored, rejection

_EXAMPLES_OF_AN_ANSWER = 3


def fields_by_name(record: Json) -> dict[str, Json]:
    """A record's top-level values. One that is a text or a list has the one field `record`."""
    return record if isinstance(record, dict) else {"record": record}


def values_in(job: CompiledJob, verdict: Verdict) -> dict[str, Json]:
    """A verdict's values by their stored names, with those that its type excludes."""
    values = fields_by_name(verdict.record)
    if isinstance(full := verdict.full_record, dict):
        return values | {job.contract.stored_name(name): value for name, value in full.items()}
    return values


def with_pins(job: CompiledJob, carried: Carried, pinned: Carried) -> Carried:
    """Lay a person's values over the carried ones. The model is not asked for those fields."""
    fields = asked_fields(job)
    names = [name for name in pinned.values if name in fields or not fields]
    wanted = fields if carried.asked is None else carried.asked
    asked = tuple(name for name in wanted if name not in names)
    return carried._replace(
        values=carried.values | {name: pinned.values[name] for name in names},
        origins=carried.origins | {name: pinned.origins[name] for name in names},
        asked=None if asked and job.tools else asked,
    )


def is_all_pinned(job: CompiledJob, carried: Carried) -> bool:
    return bool(pinned := carried.pinned().values) and pinned.keys() >= set(asked_fields(job))


def asked_job(job: CompiledJob, history: History) -> CompiledJob:
    """The job as the model is next asked it for one task."""
    return cut_job(job, history.asked)


@lru_cache(maxsize=256)
def cut_job(job: CompiledJob, fields: tuple[str, ...] | None) -> CompiledJob:
    """The job with its schema and examples cut to some fields. Its checks wait for the whole."""
    if not fields:
        return job
    contract = job.contract
    names = [name for name in contract.asked["properties"] if contract.stored_name(name) in fields]
    cut = job.variant(
        schema=_cut_schema(contract.marked, names),
        examples=list(_cut_examples(job, names)),
        grounded=[path for path in job.definition.grounded if _is_in(path, names)],
        checks=(),
        warnings=(),
        merge=None,
    )
    cut.contract.stand_in_for(contract)
    return cut


def _is_in(path: str, names: Collection[str]) -> bool:
    return path in names or re.split(r"[./\[]", path.lstrip("/"))[0] in names


def _cut_schema(schema: Schema, names: Collection[str]) -> Schema:
    # A model that answers with the whole record has still answered, so other fields are ignored.
    fields = {
        name: node if name in names else {COMPUTED: lambda text: None}
        for name, node in schema["properties"].items()
    }
    cut = {key: schema[key] for key in ("title", "description") if key in schema} | {
        "type": "object",
        "properties": fields,
        "required": [name for name in schema.get("required", ()) if name in names],
    }
    if schema.get("additionalProperties") is False:
        cut["additionalProperties"] = False
    used = reachable(cut, schema)
    return cut | ({"$defs": used} if used else {})


def _cut_examples(job: CompiledJob, names: Collection[str]) -> Iterator[tuple[str, Json]]:
    """Yield the examples that speak of these fields, but for many with the same answer."""
    seen = Counter[str]()
    for text, record in job.examples:
        answer = {name: value for name, value in record.items() if name in names}
        seen[key := value_hash(answer)] += 1
        if answer and seen[key] <= _EXAMPLES_OF_AN_ANSWER:
            yield text, answer


def merge(job: CompiledJob, text: str, carried: Carried, answer: Verdict | None = None) -> Verdict:
    """Judge the record that the carried values make with the model's answer for the others."""
    try:
        values = _answered(job, text, carried, answer) | carried.values
    except Exception as error:
        return rejection(error)
    declared = job.contract.stored_schema.get("properties", ())
    values = {name: values[name] for name in declared if name in values} | values
    is_bare = values.keys() == {"record"} and not asked_fields(job)
    record = values["record"] if is_bare else values
    verdict = judge_stored(job, text, record, is_of_other_version=True)
    if not verdict.error and (moved := _moved_pin(job, carried, verdict)):
        message = f"The job's rules would change the value that a person gave for {moved}."
        return Verdict("contract_error", error=ExtractionError("check_failed", message))
    if verdict.error:
        return verdict
    earlier = [*carried.warnings, *(answer.warnings if answer else ())]
    lost = [w for w in earlier if w.code == "ungrounded" and w not in verdict.warnings]
    lost = still_dropped(lost, verdict.record, job.marks(verdict.record))
    # What nobody gave is a default, which code has filled in.
    origins = {
        name: carried.origins.get(name, {"origin": "code"})
        for name in fields_by_name(verdict.record)
        if name in carried.values or not (carried.asked is None or name in carried.asked)
    }
    return replace(verdict, warnings=[*lost, *verdict.warnings], origins=origins or None)


def _answered(
    job: CompiledJob, text: str, carried: Carried, answer: Verdict | None
) -> dict[str, Json]:
    """The answer's values, once they have been through the validators of the job's type."""
    if answer is None or carried.asked is None:
        return values_in(job, answer) if answer else {}
    contract, asked = job.contract, carried.asked

    def wanted(record: Json) -> dict[str, Json]:
        renamed = {contract.stored_name(name): value for name, value in record.items()}
        return {name: value for name, value in renamed.items() if name in asked}

    whole = contract.with_computed(carried.values | wanted(answer.record), text)
    if contract.is_stored_otherwise:
        whole = contract.dump(contract.load(whole))
    return wanted(contract.complete(whole, text))


def _moved_pin(job: CompiledJob, carried: Carried, verdict: Verdict) -> str | None:
    """Name a person's value that a validator or grounding has altered, if there is one."""
    if not (pinned := carried.pinned().values):
        return None
    pinned, now = (
        without_fields(each, filled_paths(job)) for each in (pinned, fields_by_name(verdict.record))
    )
    shown = (name for name in pinned if name in now and pinned[name] is not None)
    return next((name for name in shown if not _is_within(pinned[name], now[name])), None)


def _is_within(given: Json, now: Json) -> bool:
    """Whether a value is as it was given, apart from keys that its objects have gained or lost."""
    if isinstance(given, dict) and isinstance(now, dict):
        return all(_is_within(given[key], now[key]) for key in given.keys() & now)
    if isinstance(given, list) and isinstance(now, list):
        return len(given) == len(now) and all(map(_is_within, given, now))
    return bool(given == now)
