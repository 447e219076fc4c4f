"""A job as it applies to one chunk, which may lack what the whole document must have."""

from functools import lru_cache
from typing import Any

from pipeline.contract.markers import GROUNDED
from pipeline.contract.schema.walk import Json, Schema, items_of, rewrite
from pipeline.extraction.grounding.mentions import find_mentions
from pipeline.extraction.job.job import CompiledJob


@lru_cache(maxsize=64)
def chunk_job(job: CompiledJob) -> CompiledJob:
    """The job's checks speak of whole documents, so they wait for the merged record."""
    changes: dict[str, Any] = {"checks": (), "warnings": ()}
    if quoted := _single_quotes(job):
        # Most chunks do not hold, say, the ticket's id, and must not be made to invent one.
        changes |= {
            "schema": _not_insisting_on(quoted, job.contract.marked),
            "examples": job.examples,
            "grounded": [path for path in job.definition.grounded if path.strip("/") not in quoted],
        }
    part = job.variant(**changes)
    part.is_part, part.contract.decimals = True, job.contract.decimals
    return part


def without_invented_quotes(job: CompiledJob, text: str, record: Json) -> Json:
    """A chunk's record without the single quotes that the chunk does not hold."""
    names = _single_quotes(job)
    if not names or job.definition.on_ungrounded == "warn":
        return record
    quotes = {name: record[name] for name in names if isinstance(record.get(name), str)}
    mentions = find_mentions(quotes.values(), text)
    return record | {name: None for name, quote in quotes.items() if not mentions[quote]}


def complete_all(job: CompiledJob, texts: list[str], records: list[Json]) -> list[Json]:
    """The chunks' records as whole ones. One without a single quote borrows the first."""
    if names := _single_quotes(job):
        firsts = {name: next((r[name] for r in records if r.get(name)), None) for name in names}
        records = [r | {name: r.get(name) or firsts[name] for name in names} for r in records]
    return list(map(job.contract.complete, records, texts))


@lru_cache(maxsize=64)
def _single_quotes(job: CompiledJob) -> tuple[str, ...]:
    """The grounded fields at the record's top that hold one text."""
    schema = job.contract.schema
    declared = schema.get("properties", {})
    return tuple(
        path[0]
        for path in (job.marks({}).grounded if declared else ())
        if len(path) == 1 and path[0] in declared and items_of(declared[path[0]], schema) is None
    )


def _not_insisting_on(quoted: tuple[str, ...], schema: Schema) -> Schema:
    def ungrounded(node: Schema) -> Schema:
        return {keyword: value for keyword, value in node.items() if keyword != GROUNDED}

    properties = schema["properties"]
    return schema | {
        "properties": properties | {name: rewrite(properties[name], ungrounded) for name in quoted},
        "required": [name for name in schema.get("required", ()) if name not in quoted],
    }
