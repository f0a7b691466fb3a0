"""Lab machines that run Windows programs, under Wine."""
import fcntl
import os
import shutil
import signal
import subprocess
from collections.abc import Mapping
from pathlib import Path

from lab import ROOT, Lab
from porthole import Porthole
from process import PATIENCE_S, Process

BUILD = ROOT / "build/windows"
PROGRAM = BUILD / "porthole.exe"
WINE, WINESERVER = "/usr/lib/wine/wine64", "/usr/lib/wine/wineserver64"
WINE_DLLS = Path("/usr/lib/x86_64-linux-gnu/wine/x86_64-windows")
# No .NET, no browser engine, and no entries in the Linux desktop's menus.
SETTINGS = {"WINEDEBUG": "-all", "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe="}
BOOT_S = 300


def windows_tool(name: str) -> Path:
    """tests/windows/NAME.c"""
    return BUILD / "tests" / f"tools_{name}.exe"


def windows_path(path: Path) -> str:
    """Wine shows the whole disk as Z:."""
    return "Z:" + str(path).replace("/", "\\")


def _make_template(prefix: Path) -> None:
    prefix.mkdir()
    env = {"PATH": os.environ["PATH"], "HOME": str(prefix), "WINEPREFIX": str(prefix), "LANG": "C.UTF-8", **SETTINGS}
    for command in ([WINE, "wineboot", "-i"],
                    [WINE, "reg", "add", r"HKCU\Software\Wine\Drivers", "/v", "Graphics", "/d", "null", "/f"],
                    [WINE, "winecfg", "-v", "win10"], [WINESERVER, "-w"]):
        subprocess.run(command, env=env, check=True, timeout=BOOT_S, stdout=subprocess.DEVNULL)
    for copy in (prefix / "drive_c/windows").rglob("*"):  # 700 MB, or 13 with links
        original = WINE_DLLS / copy.name
        if copy.is_file() and original.is_file() and copy.stat().st_size == original.stat().st_size:
            copy.unlink()
            copy.symlink_to(original)
    (prefix / ".update-timestamp").write_text("disable\n")


def _template() -> Path:
    """A fresh Windows 10 with no screen. It takes half a minute to make, so it is kept, and copied."""
    template, draft = BUILD / "wine-prefix", BUILD / "wine-prefix.new"
    with (BUILD / "wine-prefix.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not template.exists():
            shutil.rmtree(draft, ignore_errors=True)
            _make_template(draft)
            draft.rename(template)
    return template


class Windows:
    """Turns a machine into a Windows one. Each has a Wine server of its own, because that is who opens the sockets."""

    def __init__(self, lab: Lab, machine: str) -> None:
        self.lab, self.machine = lab, machine
        prefix = lab.dir / machine / "wine"
        shutil.copytree(_template(), prefix, symlinks=True)
        self.drive = prefix / "drive_c"
        self.profile = next(each for each in (self.drive / "users").iterdir() if each.name != "Public")
        self.env: dict[str, object] = {"WINEPREFIX": prefix, **SETTINGS}
        # Wine's services start with its first program, and would keep that one's output open.
        lab.run(machine, "sh", "-c", f"({WINESERVER} -p && {WINE} cmd /c exit) >/dev/null 2>&1", env=self.env,
                seconds=BOOT_S)

    def start(self, *argv: object, env: Mapping[str, object] = {}) -> Process:
        """To such a process, SIGINT is Ctrl-C, and SIGTERM is as sudden as SIGKILL."""
        return self.lab.start(self.machine, WINE, *argv, env={**self.env, **env})

    def run(self, *argv: object, env: Mapping[str, object] = {}, status: int | None = 0,
            seconds: float = PATIENCE_S) -> Process:
        return self.lab.run(self.machine, WINE, *argv, env={**self.env, **env}, status=status, seconds=seconds)


class MixedPorthole(Porthole):
    """Runs porthole.exe on the machines that `make_windows` was given, and the Linux program on the others."""

    def __init__(self, lab: Lab) -> None:
        super().__init__(lab)
        self.windows: dict[str, Windows] = {}
        self._on_windows: list[Process] = []

    def make_windows(self, machine: str) -> Windows:
        self.windows[machine] = Windows(self.lab, machine)
        return self.windows[machine]

    def start(self, machine: str, *args: object, env: Mapping[str, object] = {}, json: bool = True) -> Process:
        if machine not in self.windows:
            return super().start(machine, *args, env=env, json=json)
        self._on_windows.append(self.windows[machine].start(PROGRAM, *["--json"] * json, *args, env=env))
        return self._on_windows[-1]

    def run(self, machine: str, *args: object, env: Mapping[str, object] = {}, json: bool = True,
            status: int | None = 0, seconds: float = PATIENCE_S) -> Process:
        if machine not in self.windows:
            return super().run(machine, *args, env=env, json=json, status=status, seconds=seconds)
        return self.windows[machine].run(PROGRAM, *["--json"] * json, *args, env=env, status=status, seconds=seconds)

    def finish(self) -> None:
        for process in reversed(self._on_windows):
            if process.running:
                process.stop(signal.SIGINT)
        for process in self.lab.processes:
            assert "wine: Unhandled" not in process.stderr, f"crashed: {process.log()}"
        super().finish()
