import pytest
from rig import Rig


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as rig:
        yield rig


@pytest.fixture
def broker(rig):
    return rig.broker()


@pytest.fixture
def out(rig, broker):
    return rig.subscriber(broker)
