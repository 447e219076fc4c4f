"""A job whose records are its documents, and an encoder that knows only shared words."""

import csv
import json
import random
from functools import cache
from itertools import count

from pydantic import BaseModel

from pipeline import Job, Model
from tests.support.helpers import on, sql


class Entity(BaseModel):
    name: str
    type: str = "organization"
    aliases: list[str] = []


class Notes(BaseModel):
    issues: list[str] = []
    entities: list[Entity] = []


NOTES = Job("notes", Notes)
NAMES = "entities.name"


@cache
def direction(word):
    numbers = random.Random(word)
    return [numbers.gauss(0, 1) for _ in range(256)]


def embed(text):
    """The first word is the subject, and counts twice."""
    first, *others = text.lower().split()
    return [sum(parts) for parts in zip(*map(direction, [first, first, *others]), strict=True)]


def about(subject, how_many=4, start=0):
    return [f"{subject} {subject}{number}" for number in range(start, start + how_many)]


class Desk:
    def __init__(self, pipeline, sim, db, folder):
        self.pipeline, self.sim, self.db, self.sheet = pipeline, sim, db, folder / "sheet.csv"
        self.answer = None
        """Answers a question about groups."""
        self.questions = []
        self._ids = count()
        sim.embed, sim.respond = embed, self._respond

    def _respond(self, call):
        if call.document.startswith("{"):
            return call.document
        self.questions.append(call.document)
        return self.answer(call.document)

    async def add(self, *records, **options):
        rows = [(f"d{next(self._ids)}", json.dumps(each, ensure_ascii=False)) for each in records]
        return await self.pipeline.run(NOTES, rows, **on(self.sim), **options)

    async def add_issues(self, *issues):
        return await self.add(*({"issues": [issue]} for issue in issues))

    async def add_names(self, *documents):
        """A document is a list of names, or of tuples of name, type and aliases."""
        return await self.add(*({"entities": [*map(entity, names)]} for names in documents))

    async def group(self, field="issues", *, asks=False, **options):
        encoder = Model("openai:vectors", base_url=self.sim.base_url("openai"), price=(1, 0))
        options = {"encoder": encoder, **(on(self.sim) if asks else {}), **options}
        return await self.pipeline.group(NOTES, field, **options)

    def ids(self):
        return dict(sql(self.db, "SELECT value, group_id FROM grouped_notes"))

    def names(self):
        return dict(sql(self.db, "SELECT value, group_name FROM grouped_notes"))

    def partition(self):
        """The groups as sorted lists of values, without those that wait."""
        groups = {}
        for value, id in sql(self.db, "SELECT DISTINCT value, group_id FROM grouped_notes"):
            groups.setdefault(id, []).append(value)
        return sorted(sorted(values) for id, values in groups.items() if id)

    def read_sheet(self):
        with self.sheet.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def write_sheet(self, rows, encoding="utf-8"):
        with self.sheet.open("w", encoding=encoding, newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)

    async def teach(self, groups, field="issues"):
        self.write_sheet([{"value": value, "group": group} for value, group in groups.items()])
        return await self.group(field, from_=self.sheet)


def entity(given):
    parts = (given,) if isinstance(given, str) else given
    return dict(zip(("name", "type", "aliases"), parts, strict=False))
