import pytest

from pipeline import Pipeline
from tests.support.helpers import assert_consistent


@pytest.fixture
async def pipe(db_url):
    async with Pipeline(db_url) as opened:
        yield opened
    assert_consistent(db_url)
