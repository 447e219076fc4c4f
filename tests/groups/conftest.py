import shutil

import pytest

from pipeline import Pipeline
from tests.groups.desk import Desk


@pytest.fixture
async def desk(sim, migrated_sqlite, tmp_path):
    db = shutil.copy(migrated_sqlite, tmp_path / "p.db")
    async with Pipeline(db) as pipeline:
        yield Desk(pipeline, sim, db, tmp_path)


@pytest.fixture
async def desks(sim, db_url, tmp_path):
    """A desk on each database."""
    async with Pipeline(db_url) as pipeline:
        yield Desk(pipeline, sim, db_url, tmp_path)
