"""Compiles every file for macOS with zig, and checks that only the libraries' own symbols are then missing.

The libraries' headers are this system's, and the libraries are not built, so there is no program to run.
usage: check_macos.py BUILD CACHE
"""
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from os_boundary import LIBRARIES

ZIG_VERSION = "0.15.2"
TARGET = "-target", "aarch64-macos"
LIBRARY_HEADERS = ("uv.h uv jansson.h jansson_config.h sodium.h sodium sqlite3.h zstd.h zstd_errors.h zlib.h zconf.h "
                   "argon2.h microhttpd.h natpmp.h natpmp_declspec.h qrencode.h gnutls ngtcp2 curl miniupnpc").split()


def find_zig(cache: Path) -> str | None:
    prefix = cache / f"zig-{ZIG_VERSION}"
    if not (prefix / "bin/zig").exists() and not shutil.which("zig") and shutil.which("micromamba"):
        subprocess.run(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", f"zig={ZIG_VERSION}"],
                       check=True)
    return shutil.which("zig", path=f"{prefix / 'bin'}:{os.environ['PATH']}")


def native_flags(build: Path) -> dict[Path, list[str]]:
    """Each source's definitions, include folders and warnings in the native build. macOS's own get a Unix file's."""
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        flags[Path(entry["file"]).resolve()] = [word for word in words if re.match(r"-(D|I|W|isystem|std=)", word)]
    usual = flags[Path("src/os/unix/process.c").resolve()]
    return {path: flags.get(path.resolve(), usual) for path in sorted(Path("src").rglob("*.c"))
            if path.parts[1:3] not in (("os", "linux"), ("os", "win"))}


def link_library_headers(folder: Path) -> None:
    """Without the rest of /usr/include, which is Linux's."""
    for name in LIBRARY_HEADERS:
        for found in [*Path("/usr/include").glob(name), *Path("/usr/include").glob(f"*-linux-gnu/{name}")][:1]:
            (folder / name).symlink_to(found)


def faults(zig: str, build: Path, work: Path) -> list[str]:
    def run(*args: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run([zig, "cc", *TARGET, *args], capture_output=True, text=True)

    flags = native_flags(build)
    objects = {path: work / f"{'-'.join(path.parts)}.o" for path in flags}
    link_library_headers(work)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        compiled = list(pool.map(lambda path: run(
            *flags[path], "-D_DARWIN_C_SOURCE", "-D__APPLE_USE_RFC_3542", "-isystem", work, "-U_FORTIFY_SOURCE", "-O0",
            "-g0", "-fno-sanitize=all", "-c", path, "-o", objects[path]), flags))
    if failed := [each.stderr for each in compiled if each.returncode]:
        return failed
    errors = re.findall(r"error: (.*)", run(*objects.values(), "-o", work / "porthole").stderr)
    missing = [error for error in errors if LIBRARIES.fullmatch(error.removeprefix("undefined symbol: _"))]
    print(f"{len(objects)} files compile for macOS, and lack {len(missing)} symbols of the libraries.")
    return sorted(set(errors) - set(missing)) if missing else ["The linker did not name the missing symbols."]


def main(build: Path, cache: Path) -> str | None:
    if not (zig := find_zig(cache)):
        print("Skipped the check for macOS: it needs zig, or micromamba to install that.")
        return None
    work = build / "macos"
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir()
    return "\n".join(faults(zig, build, work)) or None


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
