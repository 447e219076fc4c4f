"""Telling whether two versions of a job differ only in what the model never sees."""

from collections.abc import Collection

from pipeline.contract.markers import FieldPath, objects_at
from pipeline.contract.schema.fingerprint import normal_form
from pipeline.contract.schema.walk import Json, Schema, copy_of, items_of, properties_of
from pipeline.extraction.job.job import CompiledJob


def request_hash(job: CompiledJob) -> str:
    """Hash the job as its version does, but without the fields that the model never sees."""
    filled = filled_paths(job)
    examples = [(text, without_fields(record, filled)) for text, record in job.examples]
    return job.hash_with(normal_form(job.contract.asked), examples)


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
