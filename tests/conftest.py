"""What the system tests and those for Windows share: each has a lab of its own."""
import os

import pytest
from lab import NOT_ISOLATED, Lab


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
