"""Enough of NDR2 to be a client of a tracker and a rendezvous, written apart from Porthole's own codec."""
import hashlib
import socket
import struct
import time

from nacl.signing import SigningKey
from process import PATIENCE_S
from traffic import receive

SPKI = bytes.fromhex("302a300506032b6570032100")
U16, U32, BYTES, NESTED = 2, 3, 6, 8
FULL_ARCHIVE, WORLD_SEEDER = 6, 7
Fields = dict[int, bytes]


def sized(data: bytes) -> bytes:
    return len(data).to_bytes(4) + data


def tlv(*fields: tuple[int, int, bytes]) -> bytes:
    return b"".join(struct.pack(">HB", number, code) + sized(value) for number, code, value in fields)


def frame(kind: int, *fields: tuple[int, int, bytes]) -> bytes:
    return b"NDR2" + struct.pack(">HHHQ", 2, kind, 4, 0) + sized(tlv(*fields))


def parse(body: bytes) -> Fields:
    fields, at = {}, 0
    while at < len(body):
        number, _, length = struct.unpack_from(">HBI", body, at)
        fields[number] = body[at + 7:at + 7 + length]
        at += 7 + length
    return fields


def rows(value: bytes) -> list[Fields]:
    found, at = [], 4
    while at < len(value):
        length = int.from_bytes(value[at:at + 4])
        found.append(parse(value[at + 4:at + 4 + length]))
        at += 4 + length
    return found


def world_id(name: object) -> bytes:
    return hashlib.sha256(str(name).encode()).digest()


def query(world: bytes) -> bytes:
    return frame(27, (1, BYTES, world))


def catalog() -> bytes:
    return frame(44, (1, U32, bytes(4)))


class Peer:
    def __init__(self, number: int, key: int | None = None) -> None:
        self.id = world_id(("peer", number))[:16]
        self.key = SigningKey(world_id(("key", number if key is None else key)))

    def _head(self, world: bytes) -> bytes:
        return sized(world) + b"\0\1\0\1" + self.id + sized(SPKI + bytes(self.key.verify_key))

    @staticmethod
    def _caps(role: int) -> bytes:
        return struct.pack(">HHIQIdII?IB", 2, 1, 4, 1 << 32, 50, 0.95, 4, 8, True, 1, role)

    def announce(self, world: bytes, name: str = "", role: int = FULL_ARCHIVE, players: int = 0,
                 route: str = "203.0.113.7:25620") -> bytes:
        signed = (b"\0\x21\0\1" + self._head(world) + b"\0" + b"\0\0\0\1" + sized(route.encode()) + self._caps(role)
                  + b"\0\0\0\1" + sized(world) + sized(b"\xff" * 16) + sized(name.encode())
                  + struct.pack(">QIQQ", 0, 9000, players, int(time.time() * 1000)))
        return frame(33, (1, BYTES, signed + sized(self.key.sign(signed).signature)))

    def register(self, world: bytes) -> bytes:
        now = int(time.time() * 1000)
        record = (b"\0\x5b\0\1" + bytes(16) + self._head(world) + b"\0" + bytes(4) + self._caps(FULL_ARCHIVE)
                  + struct.pack(">QQ", now, now + 300000))
        return frame(35, (1, NESTED, tlv((1, BYTES, record), (2, BYTES, self.key.sign(record).signature))))

    def reserve(self, world: bytes) -> bytes:
        return frame(38, (1, BYTES, bytes(16)), (2, BYTES, world), (3, BYTES, self.id))

    def connect(self, world: bytes, target: "Peer") -> bytes:
        return frame(40, (1, BYTES, bytes(16)), (2, BYTES, world), (3, BYTES, self.id), (4, BYTES, target.id))


class Connection:
    def __init__(self, host: str, port: int) -> None:
        self.socket = socket.create_connection((host, port), PATIENCE_S)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send(self, request: bytes) -> None:
        self.socket.sendall(sized(request))

    def read(self) -> bytes:
        return bytes(receive(self.socket, int.from_bytes(receive(self.socket, 4))))

    def expect(self, kind: int) -> Fields:
        reply = self.read()
        assert int.from_bytes(reply[6:8]) == kind, reply[:22]
        return parse(reply[22:])

    def ask(self, request: bytes, kind: int) -> Fields:
        self.send(request)
        return self.expect(kind)


def circuit(host: str, port: int) -> tuple[socket.socket, socket.socket]:
    """The source's end and the target's."""
    world, peer = world_id("circuit"), Peer(1)
    source, target = Connection(host, port), Connection(host, port)
    proof = target.ask(peer.reserve(world), 39)[6]
    source.ask(peer.register(world), 43)
    source.send(Peer(2).connect(world, peer))
    assert target.expect(41)[5] == proof
    return source.socket, target.socket
