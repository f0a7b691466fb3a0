"""Save folders for tests and benchmarks, and playing the notebook game through a guest's port."""
import hashlib
import os
import random
import socket
import sys
from contextlib import suppress
from pathlib import Path

from lab import ROOT, Lab
from process import PATIENCE_S, until

MIB = 1 << 20
NOTEBOOK = f"exec {sys.executable} -S {ROOT / 'lab/notebook.py'}"


def make_world(folder: Path, mib: int, file_mib: int = 4) -> Path:
    """Incompressible files."""
    (folder / "region").mkdir(parents=True)
    for number in range(max(1, mib // file_mib)):
        with (folder / f"region/r.{number}.mca").open("wb") as file:
            for _ in range(min(mib, file_mib)):
                file.write(os.urandom(MIB))
    return folder


def play(folder: Path, share: float = 0.01, seed: int = 1) -> None:
    """Rewrites that share of the world, as scattered 8 KiB records."""
    files, chance = sorted(folder.glob("region/*")), random.Random(seed)
    size = files[0].stat().st_size
    for _ in range(max(1, int(share * len(files) * size / 8192))):
        with chance.choice(files).open("r+b") as file:
            file.seek(chance.randrange(size // 8192) * 8192)
            file.write(os.urandom(8192))


def contents(folder: Path) -> dict[str, str]:
    """Every file's hash and every folder, less Porthole's marker and its drafts."""
    return {str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""
            for path in folder.rglob("*")
            if path.name != ".porthole-world" and not path.match(".porthole-world.draft-??????")}


def say(lab: Lab, machine: str, port: int, *lines: str, seconds: float = PATIENCE_S) -> list[str]:
    """Sends lines to the notebook, waiting for a host if need be. Returns all its notes."""
    def attempt() -> tuple[list[str]] | None:
        with suppress(OSError), lab.inside(machine), socket.create_connection(("127.0.0.1", port), 0.5) as s:
            answers = s.makefile()
            for line in "", *lines:
                s.sendall(f"{line}\n".encode())
                if not (answer := answers.readline()):
                    return None
                s.settimeout(seconds)
            return (answer.split(),)
        return None

    return until(attempt, "the game to answer", seconds)[0]
