"""Runs every benchmark in this folder, or those named. A missed target is printed as MISSED, and is no failure.

usage: run.py [NAME[:ARGUMENT,...]]...
"""
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ONLY_WHEN_NAMED = {"soak"}


def main(wanted: list[str]) -> str | None:
    known = sorted(path.stem for path in HERE.glob("[a-z]*.py") if path.stem not in ("run", "figures"))
    failed = []
    for each in wanted or [name for name in known if name not in ONLY_WHEN_NAMED]:
        name, _, arguments = each.partition(":")
        if name not in known:
            return f"No benchmark named {name}. There are: {', '.join(known)}."
        print(f"\n== {name}", flush=True)
        command = [sys.executable, str(HERE / f"{name}.py"), *filter(None, arguments.split(","))]
        if subprocess.run(command, env={**os.environ, "PYTHONPATH": str(HERE.parent / "lab")}).returncode:
            failed.append(name)
    return f"Did not finish: {', '.join(failed)}." if failed else None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
