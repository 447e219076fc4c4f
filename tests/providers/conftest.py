import pytest

from tests.simulator import Simulator


@pytest.fixture
def sim():
    with Simulator() as simulator:
        yield simulator
