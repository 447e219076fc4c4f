"""What a version of a job asks about each field, so that two versions can be compared."""

from collections.abc import Collection, Sequence

from pipeline.contract.markers import FieldPath, without_fields
from pipeline.contract.schema.fingerprint import normal_form
from pipeline.contract.schema.walk import Json, Schema, items_of, properties_of
from pipeline.extraction.hashing import value_hash
from pipeline.extraction.job.job import CompiledJob


def asked_fields(job: CompiledJob) -> list[str]:
    """List the top-level fields that the model fills, by their stored names.

    There are none if the record is a text, a list or one of a union.
    """
    return list(map(job.contract.stored_name, job.contract.asked.get("properties", ())))


def request_hash(job: CompiledJob) -> str:
    """Hash the job as its version does, but without the fields that the model never sees."""
    return job.hash_with(normal_form(job.contract.asked), _examples_as_asked(job))


def filled_paths(job: CompiledJob) -> set[FieldPath]:
    """The fields that code fills in."""
    marks = [kind.marks({}) for kind in job.contract.kinds]
    return {path for each in marks for path in (*each.computed, *each.mentions)}


def fields_in(root: Schema) -> dict[FieldPath, Schema]:
    """Find every field of a schema, at any depth."""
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


def outline_of(job: CompiledJob) -> Json:
    """Hash what is asked about each field, and what all of them share."""
    asked = asked_fields(job)
    stored = job.contract.stored_schema.get("properties", ())
    computed = {"computed": [name for name in stored if name not in asked]}
    if job.tools or not asked:
        return computed
    return computed | _hashes(job, job.contract.asked, _examples_as_asked(job))


def recovered_outline(job: CompiledJob, schema: Schema, hashes: Collection[str | None]) -> Json:
    """Outline a version that was stored without an outline, if only its schema was different.

    That is so if this job, given that schema, has one of the version's `hashes`.
    """
    if job.tools or not (asked_fields(job) and (names := schema.get("properties"))):
        return None
    examples = [
        (text, {name: value for name, value in record.items() if name in names})
        for text, record in job.examples
    ]
    is_same = job.hash_with(normal_form(schema), examples) in hashes
    return _hashes(job, schema, examples) if is_same else None


def fields_to_ask(before: Json, after: Json) -> list[str] | None:
    """List the fields that were added or redefined. None if a change may bear on every field."""
    if not (before and "shared" in after and before.get("shared") == after["shared"]):
        return None
    changed = []
    for name, (definition, examples) in after["fields"].items():
        old_definition, old_examples = before["fields"].get(name, (None, None))
        if definition != old_definition:
            changed.append(name)
        elif examples != old_examples:
            return None
    return changed


def _examples_as_asked(job: CompiledJob) -> list[tuple[str, Json]]:
    filled = filled_paths(job)
    return [(text, without_fields(record, filled)) for text, record in job.examples]


def _hashes(job: CompiledJob, schema: Schema, examples: Sequence[tuple[str, Json]]) -> Json:
    root = normal_form(schema)
    fields, required = root.pop("properties"), root.pop("required", ())
    texts = [text for text, _ in examples]
    return {
        "shared": value_hash([root, job.definition.instructions.strip(), texts]),
        "fields": {
            job.contract.stored_name(name): [
                value_hash([node, name in required]),
                job.hash_with(None, [(text, record.get(name)) for text, record in examples]),
            ]
            for name, node in fields.items()
        },
    }
