import shutil

import anyio
import pytest

from pipeline import Pipeline
from pipeline.store.engine.database import Database
from tests.groups.desk import Desk


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """Copying it is far quicker than running the migrations for each test."""
    path = tmp_path_factory.mktemp("groups") / "empty.db"

    async def create():
        async with Database(path, announce=False):
            pass

    anyio.run(create)
    return path


@pytest.fixture
async def desk(sim, empty_database, tmp_path):
    db = shutil.copy(empty_database, tmp_path / "p.db")
    async with Pipeline(db) as pipeline:
        yield Desk(pipeline, sim, db, tmp_path)


@pytest.fixture
async def desks(sim, db_url, empty_database, tmp_path):
    """A desk on each database."""
    if not db_url.startswith("postgres"):
        shutil.copy(empty_database, db_url)
    async with Pipeline(db_url) as pipeline:
        yield Desk(pipeline, sim, db_url, tmp_path)
