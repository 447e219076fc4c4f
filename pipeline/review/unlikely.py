"""Finding choices and booleans that are unlike those of similar documents, with no call.

A classifier learns each field from the job's own records, and judges each record without having
seen it. All of this runs in the process, so no text leaves the machine.
"""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple, Self

from pipeline.concurrency import in_daemon_thread
from pipeline.contract.markers import FieldPath
from pipeline.contract.parsing.shapes import Shape
from pipeline.contract.schema.walk import Json, Schema, schema_at, types_of, value_at
from pipeline.display import as_text, counted
from pipeline.errors import Stopped, UsageError, missing_extra
from pipeline.extraction.carrying import fields_by_name
from pipeline.extraction.model import Model
from pipeline.providers.encoder import encoding_request
from pipeline.providers.factory import open_encoder
from pipeline.providers.response import Fault
from pipeline.review import queries
from pipeline.store import jobs
from pipeline.store.database import Database, batched, draw_ids, lot
from pipeline.store.pins import Texted, context_of

log = logging.getLogger("pipeline")

MOST_RECORDS, _MOST_OF_PEOPLE = 3000, 1000
_LEAST_RECORDS, _LEAST_WITH_A_VALUE = 20, 3
_DEEPEST_FIELD = 4
_CHARS_READ = 2000
_DOCUMENTS_A_READ = 200
_TEXTS_A_CALL, _TEXTS_A_NOTE, _TIMEOUT_SECONDS = 25, 500, 600
_PURPOSE = "Comparing records with those of similar documents"


class Doubt(NamedTuple):
    strength: float
    """From 0 to 1."""
    reason: str


class _Document(NamedTuple):
    id: str
    text: str
    context: str
    values: Mapping[str, Json]
    is_by_person: bool

    @classmethod
    def of(cls, stored: Texted, values: Json, *, is_by_person: bool) -> Self:
        context = " ".join(context_of(stored).values())
        return cls(stored.id, stored.text[:_CHARS_READ], context, values, is_by_person)


async def unlikely_values(database: Database, job: str, seed: int) -> dict[str, list[Doubt]]:
    """Find, by document, the values that a classifier would have chosen otherwise."""
    if not (fields := _choice_fields(await database.read(jobs.current_schema, job))):
        return {}
    documents = await _documents(database, job, seed)
    labelled = {
        ".".join(path): found
        for path, choices in fields.items()
        if (found := _labelled(documents, path, choices))
    }
    if not labelled:
        return {}
    if not find_spec("scipy"):
        log.warning("%s Until then, only the lineage counts.", missing_extra(_PURPOSE, "local"))
        return {}
    from pipeline.providers.local.regression import suggestions

    vectors = await encode([document.text for document in documents])
    doubts: dict[str, list[Doubt]] = {}
    for name, labels in labelled.items():
        rows = [documents[at] for at in labels]
        texts = [f"{row.text}\n{row.context}" for row in rows]
        points, is_trusted = [vectors[at] for at in labels], [row.is_by_person for row in rows]
        judge = partial(suggestions, texts, points, list(labels.values()), is_trusted)
        for at, likelier, strength in await in_daemon_thread(judge):
            reason = f"unlike similar documents: {name} is likelier {likelier}"
            doubts.setdefault(rows[at].id, []).append(Doubt(strength, reason))
    return doubts


def _choice_fields(schema: Schema) -> dict[FieldPath, list[Json]]:
    """Find the choices and booleans outside lists, each with the values that it may have."""

    def walk(path: FieldPath, shape: Shape) -> Iterator[tuple[FieldPath, list[Json]]]:
        is_boolean = types_of(schema_at(schema, path), schema) - {"null"} == {"boolean"}
        if choices := [True, False] if is_boolean else shape.members:
            yield path or ("record",), [*choices, None] if shape.allows(None) else choices
        for name in sorted(shape.names) if len(path) < _DEEPEST_FIELD else ():
            yield from walk((*path, name), shape.field(name))

    return dict(walk((), Shape.of(schema)))


async def _documents(database: Database, job: str, seed: int) -> list[_Document]:
    """Read people's values, and then a sample of the model's, without those that are pinned."""
    ids = await draw_ids(database.pages(queries.unreviewed, job, after=""), MOST_RECORDS + 1, seed)
    if len(ids) > MOST_RECORDS:
        note = "Looking for wrong values among %s at random; another --seed draws others."
        log.info(note, counted(MOST_RECORDS, "record"))
    reviewed = sorted(await database.read(queries.expected, job), key=lambda row: lot(seed, row.id))
    pinned = {row.id: row.pinned for row in reviewed}
    found = [_Document.of(row, row.pinned, is_by_person=True) for row in reviewed[:_MOST_OF_PEOPLE]]
    for page in batched(ids[:MOST_RECORDS], _DOCUMENTS_A_READ):
        for id, shown in sorted((await database.read(queries.shown, job, page)).items()):
            values = fields_by_name(shown.record) if shown.result_id else {}
            values = {name: values[name] for name in values if name not in pinned.get(id, ())}
            found.append(_Document.of(shown, values, is_by_person=False))
    return found


def _labelled(
    documents: Sequence[_Document], path: FieldPath, choices: list[Json]
) -> dict[int, str]:
    """Find the documents to learn a field from, by number. With too few, there are none."""
    # A copy of a document would vouch for it, and so only the first counts.
    firsts: dict[tuple[str, str, str], int] = {}
    for at, document in enumerate(documents):
        holder = value_at(document.values, path[:-1])
        if isinstance(holder, dict) and path[-1] in holder and holder[path[-1]] in choices:
            firsts.setdefault((document.text, document.context, as_text(holder[path[-1]])), at)
    counts = Counter(label for _, _, label in firsts)
    found = {
        at: label for (*_, label), at in firsts.items() if counts[label] >= _LEAST_WITH_A_VALUE
    }
    return found if len(found) >= _LEAST_RECORDS and len(set(found.values())) > 1 else {}


async def encode(texts: Sequence[str]) -> list[list[float]]:
    """Encode texts with the embedded encoder. If it cannot be had, the vectors are empty."""
    vectors: dict[str, list[float]] = {}
    distinct = list(dict.fromkeys(texts))
    try:
        async with open_encoder(Model("local")) as encoder:
            log.info("Encoding %s on this machine.", counted(len(distinct), "text"))
            for page in batched(distinct, _TEXTS_A_CALL):
                result = (await encoder.call(encoding_request(page), _TIMEOUT_SECONDS)).result
                if isinstance(result, Fault):
                    raise Stopped(result.code, result.message)
                vectors.update(zip(page, result.echo, strict=True))
                if len(vectors) % _TEXTS_A_NOTE == 0:
                    log.info("Encoded %d of %d.", len(vectors), len(distinct))
    except (UsageError, Stopped) as error:
        log.warning("Without the encoder, documents are compared by their words alone. %s", error)
        return [[] for _ in texts]
    return [vectors[text] for text in texts]
