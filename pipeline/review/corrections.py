"""Comparing a record with another, and judging a person's correction of it."""

from collections.abc import Iterator

from pydantic import BaseModel

from pipeline.contract.schema.walk import Json
from pipeline.extraction.attempts import Verdict
from pipeline.extraction.carrying import fields_by_name
from pipeline.extraction.hashing import value_hash
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.judge import judge_record, judge_stored, rejection


def differing_fields(before: Json, after: Json) -> Iterator[tuple[str, Json, Json]]:
    """Yield the fields that differ, each with its two values. The order of items does not count."""
    old, new = fields_by_name(before), fields_by_name(after)
    for name in old | new:
        if _unordered(old.get(name)) != _unordered(new.get(name)):
            yield name, old.get(name), new.get(name)


def _unordered(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _unordered(child) for key, child in value.items()}
    return sorted(map(_unordered, value), key=value_hash) if isinstance(value, list) else value


def judge_given(
    job: CompiledJob, text: str, given: object, stored: Json, full_record: Json
) -> Verdict:
    """Judge a record that a person has given.

    `given` is an instance, a record as a model would give it, or an edited copy of `stored`.
    """
    record = job.contract.dump(given)
    if isinstance(given, BaseModel):  # It has been through its validators.
        return judge_stored(job, text, record)
    verdict = judge_record(job, text, record)
    if _is_copy(record, stored, verdict):
        return judge_corrected(job, text, record, stored, full_record)
    return verdict


def judge_corrected(
    job: CompiledJob, text: str, corrected: Json, stored: Json, full_record: Json
) -> Verdict:
    """Judge a person's correction of a stored record.

    Nobody is shown excluded fields, so those come from the `full_record` record.
    """
    if full_record is not None:
        try:
            corrected, before = (
                job.contract.dump(job.contract.load(each)) for each in (corrected, stored)
            )
        except Exception as error:
            return rejection(error)
        corrected, stored = _with_hidden(corrected, before, full_record), full_record
    return judge_stored(job, text, corrected, stored)


def _is_copy(record: Json, stored: Json, as_reply: Verdict) -> bool:
    """Whether a given record is an edited copy of the stored one.

    It repeats stored values that, read as a model's reply, would be changed or refused.
    """
    if not (isinstance(record, dict) and isinstance(stored, dict)):
        return False
    if as_reply.error is None:
        return any(
            name in record and record[name] == value != as_reply.record.get(name)
            for name, value in stored.items()
        )
    if as_reply.error.code != "schema_violation" or not stored.keys() <= record.keys():
        return False
    names = [issue.path.split("/")[1] for issue in as_reply.error.issues if issue.path]
    return any(record.get(name) == stored.get(name) for name in names)


def _with_hidden(after: Json, before: Json, whole: Json) -> Json:
    """Apply to `whole` the changes that lead from `before` to `after`."""
    if after == before:
        return whole
    if all(isinstance(each, dict) for each in (after, before, whole)):
        return {
            key: _with_hidden(value, before[key], whole[key])
            if key in before and key in whole
            else value
            for key, value in after.items()
        }
    if all(isinstance(each, list) for each in (after, before, whole)):
        return [_item_with_hidden(at, after, before, whole) for at in range(len(after))]
    return after


def _item_with_hidden(at: int, after: list[Json], before: list[Json], whole: list[Json]) -> Json:
    """Restore the excluded fields of one item of a list.

    An item is known by its values or else, in a list that kept its length, by its place.
    """
    item = after[at]
    if item in before and before[at : at + 1] != [item]:
        return whole[before.index(item)]
    if len(after) == len(before) or item in before:
        return _with_hidden(item, before[at], whole[at])
    return item
