"""The unit tests, built for Windows."""
import pytest
from lab import ROOT, Lab
from wine import BUILD, Windows

NAMES = sorted(path.stem for path in (ROOT / "tests/unit").glob("*.c") if not path.stem.startswith("linux_"))


@pytest.fixture(scope="module")
def shared_pc():
    with Lab() as lab:
        yield Windows(lab, "pc")


@pytest.mark.parametrize("name", NAMES)
def test_unit(shared_pc, name):
    run = shared_pc.run(BUILD / f"tests/unit_{name}.exe", status=None, seconds=400)
    assert run.finish() == 0 and "[  PASSED  ]" in run.stdout + run.stderr, run.log()
