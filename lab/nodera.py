"""Daemons as Nodera's mod sees them, and a stranger on their peer port."""
import base64
import json
import os
import socket
from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from lab import SERVER
from ndr2 import SPKI, Connection, Peer
from porthole import Porthole
from process import PATIENCE_S

SERVICES = {"NODERA_TRACKER_ENDPOINTS": f"{SERVER}:25600", "NODERA_RENDEZVOUS_ENDPOINTS": f"{SERVER}:25601"}


def b64(data: object) -> str:
    return base64.b64encode(data if isinstance(data, bytes) else str(data).encode()).decode()


class Worker:
    """A daemon on a machine, once it is ready."""

    def __init__(self, porthole: Porthole, machine: str, *args: object, env: Mapping[str, object] = SERVICES) -> None:
        self.porthole, self.lab, self.machine, self.args, self.env = porthole, porthole.lab, machine, args, env
        self.home = Path(str(env.get("HOME", self.lab.dir / machine)))
        self.start()

    def start(self) -> None:
        self.process = self.porthole.start(self.machine, "daemon", *self.args, env=self.env)
        self.dashboard = str(self.process.wait("ready")["dashboard"])

    def connect(self, port: int | None = None) -> socket.socket:
        with self.lab.inside(self.machine):
            return socket.create_connection(("127.0.0.1", port or int(str(self.env.get("NODERA_CONTROL_PORT", 25610)))),
                                            PATIENCE_S)

    def ask(self, verb: str, *args: object) -> str:
        """The last line of the answer."""
        with self.connect() as s:
            s.sendall(" ".join([f"NODERA-{verb}", "2", *map(str, args)]).encode() + b"\n")
            return s.makefile().read().splitlines()[-1]

    def ok(self, verb: str, *args: object) -> list[str]:
        words = self.ask(verb, *args).split()
        assert words[0] == "NODERA-OK", " ".join(words)
        return words[1:]

    def json(self, verb: str, *args: object) -> Any:
        return json.loads(self.ask(verb, *args))

    def call(self, operation: str, **args: object) -> list[Any]:
        """The events of one of the dashboard's operations."""
        url = urlsplit(self.dashboard)
        with self.lab.inside(self.machine), closing(HTTPConnection(url.netloc, timeout=PATIENCE_S)) as connection:
            connection.request("POST", f"/api/{operation}", json.dumps(args),
                               {"Authorization": f"Bearer {url.fragment}"})
            return [json.loads(line) for line in connection.getresponse()]

    def row(self, world: str) -> Any:
        return next((row for row in self.json("STATE")["connected_worlds"] if row["world_id"] == world), None)

    def is_listed(self, world: str) -> bool:
        return any(row["session_id"] == world and row["pieces"] for row in self.json("DIRECTORY")["worlds"])

    def share(self, name: str) -> str:
        """As the mod shares a save. Returns the world's id."""
        world = base64.b64decode(self.ok("WORLDID", b64(name), 1, 1, 1, 0, "", "-")[0])[8:40].hex()
        self.ok("HOST", world, b64(name), '{"listed":true}')
        return world

    def file(self, folder: str) -> Path:
        """Where the mod would have an archive."""
        (self.home / "save/nodera" / folder).mkdir(parents=True, exist_ok=True)
        return self.home / "save/nodera" / folder / "world.nar"


def greet(line: Connection, peer: Peer) -> Connection:
    """Nodera's authenticated TCP, with no route of our own."""
    line.send(b"\xa7" + os.urandom(32))
    key = SPKI + bytes(peer.key.verify_key)
    signature = peer.key.sign(line.read()[1:] + peer.id + key).signature
    line.send(b"\xa8" + peer.id + b"\0\0\0\x2c" + key + b"\0\x40" + signature)
    assert line.read()[0] == 0xa8
    return line


def await_kind(line: Connection, kind: int) -> bytes:
    """The next frame of that kind, whole."""
    while int.from_bytes((frame := line.read())[6:8]) != kind:
        pass
    return frame
