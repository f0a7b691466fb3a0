"""The system tests' fixtures, with a `porthole` that can turn machines into Windows ones."""
import pytest
from lab import Lab
from wine import MixedPorthole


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
    program = MixedPorthole(lab)
    yield program
    program.finish()


@pytest.fixture
def pc(porthole):
    """Windows, on the machine that has only loopback."""
    return porthole.make_windows("pc")
