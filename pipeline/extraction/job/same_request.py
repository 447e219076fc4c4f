"""Telling whether two versions of a job differ only in what the model never sees."""

import re
from collections.abc import Collection, Sequence

from pipeline.contract.contract import Contract
from pipeline.contract.forms import UnionContract, contract_for
from pipeline.contract.markers import CODE, COMPUTED, FieldPath, objects_at
from pipeline.contract.schema.fingerprint import normal_form
from pipeline.contract.schema.walk import Json, Schema, copy_of, items_of, properties_of, walk
from pipeline.extraction.job.job import CompiledJob


def request_hash(job: CompiledJob) -> str:
    """Like the job's version, but without the fields that the model never sees."""
    return job.hash_with(normal_form(job.contract.asked), _examples(job, filled_paths(job)))


def asked_the_same(
    job: CompiledJob, version: str, schema: Schema, answers: Sequence[tuple[str, Json]]
) -> bool:
    """For a version that was stored without a request hash, and with no markers in its `schema`.

    Its examples and tools were not stored at all. They are today's if they hash to that version.
    `answers` are some of its replies, each with its record.
    """
    schema = copy_of(schema)
    before, asked = fields_in(schema), fields_in(job.contract.asked)
    now, filled = fields_in(job.contract.marked), filled_paths(job)
    for path, field in before.items():
        if path in asked:
            for old, new in zip(walk(field), walk(now[path]), strict=False):
                old |= {CODE: new[CODE]} if CODE in new else {}
        elif path in filled or _was_filled(path, field, answers):
            field[COMPUTED] = True
    contract = _contract_like(job, schema)
    examples = _examples(job, [path for path in filled if path not in before])
    return (
        normal_form(contract.asked) == normal_form(job.contract.asked)
        and job.hash_with(contract.normal_form, examples) == version
    )


def filled_paths(job: CompiledJob) -> set[FieldPath]:
    """The fields that code fills in."""
    marks = [kind.marks({}) for kind in job.contract.kinds]
    return {path for each in marks for path in (*each.computed, *each.mentions)}


def fields_in(root: Schema) -> dict[FieldPath, Schema]:
    found: dict[FieldPath, Schema] = {}

    def visit(node: Schema, path: FieldPath, above: tuple[Schema, ...]) -> None:
        if node in above:
            return
        if items := items_of(node, root):
            visit(items, path, (*above, node))
        for name, child in properties_of(node, root).items():
            found[*path, name] = child
            visit(child, (*path, name), (*above, node))

    visit(root, (), ())
    return found


def without_fields(record: Json, paths: Collection[FieldPath]) -> Json:
    record = copy_of(record)
    for path in paths:
        for holder, _ in objects_at(record, path[:-1]):
            holder.pop(path[-1], None)
    return record


def _examples(job: CompiledJob, left_out: Collection[FieldPath]) -> list[tuple[str, Json]]:
    return [(text, without_fields(record, left_out)) for text, record in job.examples]


def _was_filled(path: FieldPath, field: Schema, answers: Sequence[tuple[str, Json]]) -> bool:
    """No reply names the field, and yet a record has a value for it that is not its default."""
    key = re.compile(rf"""\b{re.escape(path[-1])}["']?\s*:""")
    holders = (holder for _, record in answers for holder, _ in objects_at(record, path[:-1]))
    usual: tuple[Json, ...] = (None, [], {}, field.get("default"))
    has_value = any(holder.get(path[-1]) not in usual for holder in holders)
    return has_value and not any(key.search(reply) for reply, _ in answers)


def _contract_like(job: CompiledJob, schema: Schema) -> Contract:
    """A union is stored as one schema, whose alternatives have a tag that its members lack."""
    if not isinstance(job.contract, UnionContract):
        return contract_for(schema, job.name)
    tag, members = job.contract.tag, []
    for member in schema.get("anyOf", ()):
        if tag not in member.get("properties", ()):
            return contract_for(schema, job.name)
        [title] = member["properties"].pop(tag)["enum"]
        member["required"].remove(tag)
        members.append(member | {"title": title, "$defs": schema.get("$defs", {})})
    return contract_for(members or schema, job.name)
