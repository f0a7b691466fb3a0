"""A `porthole` that can turn machines into Windows ones."""
import pytest
from wine import MixedPorthole


@pytest.fixture
def porthole(lab):
    program = MixedPorthole(lab)
    yield program
    program.finish()


@pytest.fixture
def pc(porthole):
    """Windows, on the machine that has only loopback."""
    return porthole.make_windows("pc")
