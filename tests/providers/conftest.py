import pytest

from tests.support.simulator import Simulator


@pytest.fixture
def sim():
    with Simulator() as simulator:
        yield simulator
