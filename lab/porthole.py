"""Runs the program under test on a lab's machines."""
import os
import re
import signal
from collections.abc import Mapping, Sequence
from pathlib import Path

from lab import ROOT, SERVER, Lab
from process import PATIENCE_S, Event, Process

BINARY = Path(os.environ.get("PORTHOLE_BINARY", ROOT / "build/porthole")).resolve()
SANITIZED = BINARY.parent.name == "sanitized"
SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|: runtime error: ")
CRASHES = {-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS, -signal.SIGILL, -signal.SIGFPE}


def tool(name: str) -> Path:
    """tests/tools/NAME.c, from the same build as the program."""
    return BINARY.parent / "tests" / f"tools_{name}"


def local_port(listening: Event, remote: int | None = None, protocol: str | None = None) -> int:
    """Where a guest's `listening` event says that one of the host's ports is; by default the first."""
    return next(int(each["port"]) for each in listening["ports"]
                if remote in (None, each["remote"]) and protocol in (None, each["protocol"]))


class Porthole:
    """Each machine is one account. For a second one there, pass env={"PORTHOLE_HOME": ...}."""

    def __init__(self, lab: Lab, binary: Path = BINARY, wrapper: Sequence[str] = ()) -> None:
        self.lab, self.binary, self.wrapper = lab, binary, wrapper
        self.started: list[Process] = []

    def start(self, machine: str, *args: object, env: Mapping[str, object] = {}, json: bool = True) -> Process:
        self.started.append(self.lab.start(machine, *self.wrapper, self.binary, *["--json"] * json, *args, env=env))
        return self.started[-1]

    def run(self, machine: str, *args: object, env: Mapping[str, object] = {}, json: bool = True,
            status: int | None = 0, seconds: float = PATIENCE_S) -> Process:
        """Runs a command to its end, and insists on its exit status unless that is None."""
        return self.lab.run(machine, self.binary, *["--json"] * json, *args, env=env, status=status, seconds=seconds)

    def serve(self, *args: object) -> Process:
        """The server, at SERVER, once it is ready."""
        server = self.start("srv", "serve", *args)
        server.wait("ready")
        return server

    def host(self, machine: str, *args: object, server: str | None = SERVER) -> tuple[Process, str]:
        """A host, once it is hosting, and its invite."""
        host = self.start(machine, "host", *args, *(["--server", server] if server else []))
        return host, host.wait("hosting")["invite"]

    def join(self, machine: str, invite: str, *args: object) -> tuple[Process, int]:
        """A guest, once it is listening, and its first local port."""
        guest = self.start(machine, "join", invite, *args)
        return guest, local_port(guest.wait("listening"))

    def finish(self) -> None:
        """Stops what still runs, newest first, so that leaks get reported. Fails on any report or crash in the lab."""
        for process in reversed(self.started):
            if process.running:
                process.send_signal(signal.SIGCONT)
                process.send_signal(signal.SIGTERM)
                process.finish()
        for process in self.lab.processes:
            assert not SANITIZER_REPORT.search(process.stderr), f"{process.label}\n{process.stderr[-8000:]}"
        for process in self.lab.processes:
            assert process.popen.poll() not in CRASHES, f"crashed: {process.log()}"


def await_direct(member: Process, seconds: float = PATIENCE_S) -> Event:
    """The next `path` event that says that it has left the relay."""
    return member.wait("path", seconds, lambda event: event["kind"] != "relayed")
