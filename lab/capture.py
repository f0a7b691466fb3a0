"""What crosses a machine's interfaces, as someone listening there would see it."""
import socket
import threading
from contextlib import suppress

from lab import Lab

ETH_P_ALL = 3


class Capture:
    """`with Capture(lab, "srv") as capture: ...`; then `capture.packets` holds IP packets of both directions."""

    def __init__(self, lab: Lab, machine: str) -> None:
        with lab.inside(machine):
            self._socket = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(ETH_P_ALL))
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
        self._socket.settimeout(0.1)
        self._wanted = True
        self._thread = threading.Thread(target=self._record, daemon=True)
        self.packets: list[bytes] = []

    def _record(self) -> None:
        while self._wanted:
            with suppress(TimeoutError):
                self.packets.append(self._socket.recv(1 << 17))
        self._socket.setblocking(False)
        with self._socket, suppress(BlockingIOError):
            while True:
                self.packets.append(self._socket.recv(1 << 17))

    def __enter__(self) -> "Capture":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._wanted = False
        self._thread.join()

    def holds(self, wanted: bytes) -> bool:
        return any(wanted in packet for packet in self.packets)
