"""A host on machine "a" that shares the stand-in game with a guest on "b", and what tests ask of such a pair."""
import os
import socket
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import traffic
from lab import SERVER
from porthole import Porthole, local_port
from process import PATIENCE_S, until

GAME = 5000


class Session:
    """The machines must exist, and the server run. `flags` go to both sides."""

    def __init__(self, porthole: Porthole, *flags: object, server: str | None = SERVER,
                 host_flags: Sequence[object] = ()) -> None:
        self.lab = porthole.lab
        self.game = self.lab.service("a", GAME)
        self.host, self.invite = porthole.host("a", GAME, f"{GAME}/udp", *flags, *host_flags, server=server)
        self.guest, self.port = porthole.join("b", self.invite, *flags)
        self.udp_port = local_port(self.guest.events("listening")[0], protocol="udp")

    def connect(self, mode: bytes = traffic.ECHO) -> socket.socket:
        with self.lab.inside("b"):
            return traffic.connect(self.port, mode)

    def flow(self) -> socket.socket:
        with self.lab.inside("b"):
            s = socket.socket(type=socket.SOCK_DGRAM)
        s.connect(("127.0.0.1", self.udp_port))
        return s

    def relayed_share(self) -> float:
        """How much of an echoed transfer the server's network card saw: about 1 on the relay, and 0 off it."""
        rounds, size = 2, 100_000
        with self.connect() as s:
            before = self.lab.server_bytes()
            for _ in range(rounds):
                traffic.round_trip_ms(s, size)
            return (self.lab.server_bytes() - before) / (2 * rounds * size)

    def kinds(self) -> list[str | None]:
        """The path that each side last reported."""
        return [paths[-1]["kind"] if (paths := each.events("path")) else None for each in (self.host, self.guest)]

    def await_direct(self, seconds: float = PATIENCE_S) -> None:
        until(lambda: not {"relayed", None} & set(self.kinds()) and self.relayed_share() < 0.1,
              "traffic to leave the relay", seconds)

    def await_relay(self) -> None:
        until(lambda: self.kinds() == ["relayed"] * 2 and self.relayed_share() > 0.9, "traffic to take the relay")


def echo_datagram(flow: socket.socket, seconds: float = PATIENCE_S) -> None:
    """Sends, as a game would, until one datagram comes back."""
    sent = os.urandom(32)
    flow.settimeout(0.25)

    def came_back() -> bool:
        flow.send(sent)
        with suppress(TimeoutError):
            while flow.recv(65535) != sent:
                pass
            return True
        return False

    until(came_back, "a datagram to come back", seconds)


class Player:
    """Keeps one TCP connection and one UDP flow busy, and checks every byte. Leaving the `with` raises any fault."""

    def __init__(self, session: Session, patience_s: float = PATIENCE_S) -> None:
        self._tcp, self._udp = session.connect(), session.flow()
        self._tcp.settimeout(patience_s)
        self._patience_s = patience_s
        self._stopping = threading.Event()
        self._pool = ThreadPoolExecutor()
        self.exchanges, self.longest_stall_s = 0, 0.0
        self._playing = self._pool.submit(self._play)

    def _play(self) -> None:
        while not self._stopping.wait(0.02):
            self.longest_stall_s = max(self.longest_stall_s, traffic.round_trip_ms(self._tcp, 2000) / 1e3)
            self.exchanges += 1

    def await_progress(self) -> None:
        """Returns once both have carried something that was sent after this call."""
        goal = self.exchanges + 2
        until(lambda: self.exchanges >= goal or self._playing.done(), "the connection to go on", self._patience_s)
        if self._playing.done():
            self._playing.result()
        echo_datagram(self._udp)

    def play_for(self, seconds: float) -> None:
        time.sleep(seconds)
        self.await_progress()

    def __enter__(self) -> "Player":
        self.await_progress()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._stopping.set()
        if failure:
            with suppress(OSError):
                self._tcp.shutdown(socket.SHUT_RDWR)
        with self._tcp, self._udp:
            self._pool.shutdown()
        if not failure:
            self._playing.result()
