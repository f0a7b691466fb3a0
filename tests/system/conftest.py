"""Fixtures for every system test: a lab of its own, and the program to run in it."""
import os

import pytest
from lab import NOT_ISOLATED, Lab
from porthole import Porthole


def pytest_configure():
    if not os.environ.get("PORTHOLE_ISOLATED"):
        raise pytest.UsageError(NOT_ISOLATED)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    lab = getattr(item, "funcargs", {}).get("lab")
    if report.failed and lab:
        report.sections.append(("What ran in the lab", lab.logs()))


@pytest.fixture
def lab():
    with Lab() as made:
        yield made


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
