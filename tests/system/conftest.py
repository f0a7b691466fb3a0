"""Fixtures for every system test: the program to run in its lab."""
import pytest
from porthole import Porthole


@pytest.fixture
def porthole(lab):
    program = Porthole(lab)
    yield program
    program.finish()


@pytest.fixture
def homes(lab, porthole):
    """A running server, and the machines "a" and "b" behind ordinary NATs, whose routers these are."""
    routers = lab.home("a"), lab.home("b")
    porthole.serve()
    return routers
