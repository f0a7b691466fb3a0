"""Network namespaces, held by descriptor: they need no names, and end with their last user."""
import ctypes
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

CLONE_NEWNET = 0x40000000
CURRENT = "/proc/thread-self/ns/net"
libc = ctypes.CDLL(None, use_errno=True)


def _check(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@contextmanager
def _coming_back() -> Iterator[None]:
    with open(CURRENT) as origin:
        try:
            yield
        finally:
            _check(libc.setns(origin.fileno(), CLONE_NEWNET))


class Namespace:
    def __init__(self) -> None:
        with _coming_back():
            _check(libc.unshare(CLONE_NEWNET))
            self._fd = os.open(CURRENT, os.O_RDONLY)
        self.path = f"/proc/{os.getpid()}/fd/{self._fd}"
        self.sysctl("ipv6/conf/default/accept_dad", 0)  # addresses work at once
        self.ip("link set lo up")

    def close(self) -> None:
        os.close(self._fd)

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Sockets and programs that this thread makes meanwhile belong to the namespace, and stay there."""
        with _coming_back():
            _check(libc.setns(self._fd, CLONE_NEWNET))
            yield

    def run(self, *argv: str, stdin: str = "") -> str:
        with self.entered():
            done = subprocess.run(argv, input=stdin, text=True, capture_output=True)
        if done.returncode:
            raise RuntimeError(f"{' '.join(argv)} failed: {done.stderr}{stdin}")
        return done.stdout

    def ip(self, *commands: str) -> None:
        self.run("ip", "-batch", "-", stdin="\n".join(commands) + "\n")

    def nft(self, script: str) -> None:
        self.run("nft", "-f", "-", stdin=script + "\n")

    def sysctl(self, name: str, value: object) -> None:
        with self.entered():
            Path("/proc/sys/net", name).write_text(str(value))

    def proc(self, name: str) -> str:
        """A file in the namespace's /proc/net."""
        with self.entered():
            return Path("/proc/thread-self/net", name).read_text()

    def device_bytes(self, device: str) -> tuple[int, int]:
        """Received and sent."""
        counters = self.proc("dev").split(f" {device}:")[1].split()
        return int(counters[0]), int(counters[8])

    def cable(self, device: str, other: "Namespace", other_device: str, options: str = "") -> None:
        self.ip(f"link add name {device} {options} up type veth peer name {other_device} {options} netns {other.path}")
        other.ip(f"link set dev {other_device} up")

    def pids(self) -> list[int]:
        """The other processes that live here."""
        identity, found = os.readlink(self.path), []
        for entry in Path("/proc").glob("[0-9]*"):
            try:
                if os.readlink(entry / "ns/net") == identity and int(entry.name) != os.getpid():
                    found.append(int(entry.name))
            except OSError:
                pass  # it has just ended
        return found
