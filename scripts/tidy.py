"""Runs clang-tidy on the named C files, or on all that this system compiles.

Its analyser takes seconds for a file, so a file that has passed is skipped until it, a header that it includes, its
flags, the checks or clang-tidy itself change.
usage: tidy.py BUILD CACHE [FILE...]
"""
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent


def fingerprint(entry: dict[str, Any], version: bytes) -> str:
    words = shlex.split(entry["command"])
    at = words.index("-o")
    del words[at:at + 2]
    rule = subprocess.run([*words, "-M", "-w"], cwd=entry["directory"], stdout=subprocess.PIPE, text=True, check=True)
    digest = hashlib.sha256(version + (ROOT / ".clang-tidy").read_bytes())
    digest.update(entry["command"].replace(str(ROOT), "").encode())
    for name in shlex.split(rule.stdout.replace("\\\n", " "))[1:]:
        digest.update(hashlib.sha256(Path(entry["directory"], name).read_bytes()).digest())
    return digest.hexdigest()


def passes(entry: dict[str, Any], build: Path, cache: Path, version: bytes) -> bool:
    stamp = cache / fingerprint(entry, version)
    if stamp.exists():
        return True
    run = subprocess.run(["clang-tidy", "--quiet", "-p", build, "--extra-arg=-fno-caret-diagnostics", entry["file"]])
    if run.returncode == 0:
        stamp.touch()
    return run.returncode == 0


def main(build: Path, cache: Path, files: set[Path]) -> bool:
    entries = [entry for entry in json.loads((build / "compile_commands.json").read_text())
               if (path := Path(entry["file"]).resolve()).is_relative_to(ROOT)
               and path.relative_to(ROOT).parts[0] in ("src", "tests") and (path in files or not files)]
    if not entries and not files:
        sys.exit(f"{build} holds no build of {ROOT}")
    version = subprocess.run(["clang-tidy", "--version"], stdout=subprocess.PIPE, check=True).stdout
    cache.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return all(list(pool.map(lambda entry: passes(entry, build, cache, version), entries)))


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1]), Path(sys.argv[2]), {Path(name).resolve() for name in sys.argv[3:]}))
