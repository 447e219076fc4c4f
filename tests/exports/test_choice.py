"""`export` with `where` and `limit`."""

import json

import pytest
from pydantic import BaseModel

from pipeline import Job, Pipeline, UsageError
from tests.support.helpers import on


class Scored(BaseModel):
    score: float
    odd: bool
    tags: list[str]
    note: str | None


async def test_an_export_takes_the_records_that_match_up_to_its_limit(db_url, sim, tmp_path):
    def respond(call):
        n = int(call.document)
        return {"score": n, "odd": n % 2 == 1, "tags": ["a", f"t{n}"], "note": "x" if n else None}

    sim.respond, path = respond, tmp_path / "out.jsonl"
    given = [{"id": n, "text": str(n), "shop": "O'Hara" if n < 4 else "b"} for n in range(6)]
    async with Pipeline(db_url) as pipe:
        await pipe.run(Job("scored", Scored), given, concurrency=1, **on(sim))

        async def ids(**options):
            done = await pipe.export("scored", output=path, **options)
            found = [int(json.loads(line)["id"]) for line in path.read_text().splitlines()]
            assert len(found) == done.records
            return sorted(found)

        assert await ids(where={"shop": "O'Hara", "odd": "True"}) == [1, 3]
        assert await ids(where={"score": 2}) == await ids(where={"tags": "t2"}) == [2]
        assert await ids(where={"note": ""}) == await ids(where={"id": "0"}) == [0]
        assert await ids(where={"shop": "c"}) == await ids(limit=0) == []
        first = await pipe.export("scored", output=path, where={"odd": True}, limit=2)
        assert (first.records, len(await ids(where={"odd": True}, after=first.seq))) == (2, 1)
        with pytest.raises(UsageError, match="shoop"):
            await ids(where={"shoop": "b"})
