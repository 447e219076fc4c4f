import csv
from datetime import date, datetime
from typing import Literal

import pytest
from pydantic import BaseModel

from pipeline import Job, Pipeline
from tests.support.helpers import on


class Note(BaseModel, extra="forbid"):
    mood: Literal["glad", "sad"]
    code: str | None = None
    issues: list[str] = []
    amount: float | None = None
    due: date | None = None
    seen: datetime | None = None
    urgent: bool = False


class Desk:
    """A job with records, and a person who edits its sheet as CSV."""

    job = Job("notes", Note)

    def __init__(self, pipe, sim, folder):
        self.pipe, self.sim, self.path = pipe, sim, folder / "sheet.csv"
        sim.respond = lambda call: {"mood": "glad"}

    async def run(self, rows, job=None, **options):
        return await self.pipe.run(
            job or self.job, rows, allow_forgotten=True, **on(self.sim) | options
        )

    async def review(self, **options):
        await self.pipe.review("notes", output=self.path, **options)
        with self.path.open(encoding="utf-8-sig", newline="") as file:
            return {row["id"]: row for row in csv.DictReader(file)}

    async def give_back(self, rows, job=None, encoding="utf-8", **dialect):
        with self.path.open("w", encoding=encoding, errors="replace", newline="") as file:
            writer = csv.DictWriter(file, next(iter(rows.values())), **dialect)
            writer.writeheader()
            writer.writerows(rows.values())
        return await self.pipe.resolve(job or self.job, from_=self.path)

    async def records(self):
        return {item.id: item.record async for item in self.pipe.records("notes")}


@pytest.fixture
async def desk(sim, tmp_path):
    async with Pipeline(tmp_path / "p.db") as pipe:
        yield Desk(pipe, sim, tmp_path)


@pytest.fixture
async def either_desk(sim, tmp_path, db_url):
    async with Pipeline(db_url) as pipe:
        yield Desk(pipe, sim, tmp_path)
