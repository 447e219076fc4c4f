"""Making one record of the records of a document's chunks."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from pipeline.contract.forms import UnionContract
from pipeline.contract.markers import COMPUTED, FieldPath
from pipeline.contract.numbers import as_decimal, is_decimal
from pipeline.contract.schema.walk import (
    Json,
    Schema,
    branches,
    closed_object,
    properties_of,
    schema_at,
    value_at,
)
from pipeline.extraction.chunking.lists import Chunk, join_lists
from pipeline.extraction.hashing import value_hash
from pipeline.extraction.job.job import CompiledJob, Job, compiled_job
from pipeline.extraction.prompts import MERGE_INSTRUCTIONS


class Joined(NamedTuple):
    record: Json
    """The first chunk's value stands in for each disputed one."""
    disputed: tuple[FieldPath, ...]


def join(job: CompiledJob, records: list[Json], chunks: Sequence[Chunk]) -> Joined:
    """Join the lists, keep what the chunks agree on, and name the rest."""
    schema, disputed = job.contract.marked, []
    if isinstance(union := job.contract, UnionContract) and (
        len({record[union.tag] for record in records}) > 1
    ):
        return Joined(records[0], ((),))
    marks, decimals = job.marks(records[0]), job.contract.decimals

    def merge(given: dict[int, Json], node: Schema, path: FieldPath) -> Json:
        present = {number: value for number, value in given.items() if value is not None}
        values = _distinct(list(present.values()))
        if decimals and len(values) > 1 and is_decimal(schema_at(decimals, path), decimals):
            amounts = set(map(as_decimal, values))  # 19.9 and 19.90 do not disagree.
            values = values[:1] if len(amounts) == 1 and None not in amounts else values
        if not values or path in marks.computed or path in marks.mentions:
            return next(iter(given.values()))
        if all(isinstance(value, dict) for value in values):
            nodes = properties_of(node, schema)
            return {
                key: merge(
                    {n: v[key] for n, v in present.items() if key in v},
                    nodes.get(key, {}),
                    (*path, key),
                )
                for key in dict.fromkeys(key for value in values for key in value)
            }
        if all(isinstance(value, list) for value in values):
            items = join_lists(present, chunks, node, schema)
            if _can_hold(node, schema, len(items)):
                return items
        if len(values) > 1:
            disputed.append(path)
        return values[0]

    return Joined(merge(dict(enumerate(records)), schema, ()), tuple(disputed))


def disputed_values(record: Json, disputed: tuple[FieldPath, ...]) -> dict[str, Json]:
    values = {_label(path): value_at(record, path) for path in disputed}
    return {label: value for label, value in values.items() if value is not None}


def with_merged(joined: Joined, values: dict[str, Json]) -> Json:
    record = joined.record
    for path in joined.disputed:
        if not path:
            return values[_label(path)]
        value_at(record, path[:-1])[path[-1]] = values[_label(path)]
    return record


@lru_cache(maxsize=64)
def merge_job(job: CompiledJob, disputed: tuple[FieldPath, ...]) -> CompiledJob:
    """The job of picking one value for each disputed field."""
    asked = job.contract.asked
    wanted = {_label(path): schema_at(asked, path) for path in disputed}
    # A model that answers with the whole record has still answered.
    whole = job.contract.schema
    ignored = {name: {COMPUTED: lambda text: None} for name in properties_of(whole, whole)}
    schema = {"title": job.contract.title} | closed_object(wanted, asked)
    schema["properties"] = ignored | wanted
    background = job.definition.instructions.strip()
    instructions = f"{MERGE_INSTRUCTIONS}\n\nEach part was read with these instructions:\n"
    settling = compiled_job(
        Job(
            job.name,
            schema,
            instructions=instructions + background if background else MERGE_INSTRUCTIONS,
            on_invalid=job.definition.on_invalid,
            mend=job.definition.mend,
        )
    )
    if decimals := job.contract.decimals:
        fields = {_label(path): schema_at(decimals, path) for path in disputed}
        settling.contract.decimals = {"properties": fields, "$defs": decimals.get("$defs", {})}
    return settling


def _label(path: FieldPath) -> str:
    return ".".join(path) or "answer"


def _distinct(values: list[Json]) -> list[Json]:
    firsts: dict[str, Json] = {}
    for value in values:
        firsts.setdefault(value_hash(value), value)
    return list(firsts.values())


def _can_hold(node: Schema, root: Schema, count: int) -> bool:
    return all(count <= branch.get("maxItems", count) for branch in branches(node, root))
