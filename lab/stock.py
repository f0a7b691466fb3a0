"""A scripted peer that behaves as Nodera's own worker does, and Nodera's formats, written apart from Porthole's."""
import hashlib
import socket
import struct
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from lab import SERVER, Lab
from nacl.signing import SigningKey
from ndr2 import BYTES, SPKI, U32, Connection, Peer, frame, parse, sized, tlv, world_id
from nodera import greet

U64, STRING, LIST = 4, 7, 9
GRANT, CLAIM, TOMBSTONE = 60, 62, 66


def sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def tag(number: int, version: int = 1) -> bytes:
    return struct.pack(">HH", number, version)


def listed(items: Sequence[bytes]) -> bytes:
    return len(items).to_bytes(4) + b"".join(items)


def public(key: SigningKey) -> bytes:
    return sized(SPKI + bytes(key.verify_key))


def signed(body: bytes, *keys: SigningKey) -> bytes:
    return body + b"".join(sized(key.sign(body).signature) for key in keys)


def gossip(kind: int, world: bytes, record: bytes) -> bytes:
    return frame(kind, (1, BYTES, tag(kind) + sized(world) + sized(record)))


class Owner:
    """What a peer can sign about a world, whether it is its own or not."""

    def __init__(self, peer: Peer, world: bytes) -> None:
        self.peer, self.world, self.world_key = peer, world, SigningKey(world_id((peer.id, world)))
        self.who = tag(1) + peer.id + public(peer.key)

    def identity(self) -> bytes:
        """The save's nodera-world.dat."""
        return signed(tag(92) + sized(self.world) + self.who + bytes(8) + b"\1\1\0" + sized(b""), self.peer.key)

    def claim(self) -> bytes:
        return signed(tag(109) + sized(self.world) + public(self.world_key) + self.who + bytes(8),
                      self.world_key, self.peer.key)

    def tombstone(self, reason: bytes) -> bytes:
        now = int(time.time() * 1000).to_bytes(8)
        return signed(tag(114) + sized(self.world) + sized(self.claim()) + now + sized(reason),
                      self.world_key, self.peer.key)

    def grant(self, subject: Peer, role: int) -> bytes:
        return signed(tag(93, 2) + sized(self.world) + tag(1) + subject.id + public(subject.key) + bytes([role])
                      + (1).to_bytes(8) + self.who, self.peer.key)


def region_id(name: str, x: int, z: int) -> bytes:
    return tag(11) + tag(10) + b"".join(sized(part.encode()) for part in name.split(":")) + struct.pack(">ii", x, z)


class Version:
    """Pieces and their manifest."""

    def __init__(self, number: int, pieces: Sequence[bytes], region: bytes = region_id("nodera:world_archive", 0, 0),
                 tick: int | None = None, index: bytes = b"") -> None:
        self.pieces, self.blob = pieces, b"".join(pieces)
        self.root = sha256(listed([struct.pack(">IQ", i, len(each)) + sized(sha256(each))
                                   for i, each in enumerate(pieces)]))
        rows, offset = [], 0
        for i, each in enumerate(pieces):
            rows.append(tag(70) + struct.pack(">IQQ", i, offset, len(each)) + sized(sha256(each)))
            offset += len(each)
        self.manifest = (tag(71, 2 if index else 1) + region + tag(30) + struct.pack(">QQ", number, tick or number)
                         + tag(31) + 2 * sized(sha256(self.blob)) + struct.pack(">QBQBB", offset, 0, offset, 0, 0)
                         + listed(rows) + sized(self.root) + index)


def archive(number: int, files: Mapping[str, bytes]) -> Version:
    """With a piece for each file."""
    return Version(number, [b"NARCHIV1" + len(files).to_bytes(4),
                            *(sized(name.encode()) + sized(files[name]) for name in sorted(files))])


def split_snapshot(snapshot: bytes) -> list[bytes]:
    """The header, each column, and the rest."""
    def after_list(at: int, item_bytes: int) -> int:
        return at + 4 + item_bytes * int.from_bytes(snapshot[at:at + 4])

    cuts = [0, after_list(after_list(12, 1), 1) + 8 + 12 + 8 + 4]
    for _ in range(int.from_bytes(snapshot[cuts[1] - 4:cuts[1]])):
        end = after_list(cuts[-1] + 20, 4)
        cuts.append(after_list(end, 4 + 4 * 4096) if snapshot[cuts[-1] + 3] == 2 else end)
    return [snapshot[start:end] for start, end in zip(cuts, [*cuts[1:], len(snapshot)])]


def index_root(snapshot: bytes) -> bytes:
    level = [sha256(b"\0" + each[4:12] + sized(sha256(each))) for each in split_snapshot(snapshot)[1:-1]]
    while len(level) > 1:
        level = [sha256(b"\1" + level[i] + level[min(i + 1, len(level) - 1)]) for i in range(0, len(level), 2)]
    return level[0]


def region(snapshot: bytes, indexed_as: bytes | None = None) -> Version:
    """A region's first manifest, of version 2. A forger gives it the index of another snapshot."""
    pieces = split_snapshot(snapshot)
    name, (number, tick) = pieces[0][4:-24], struct.unpack(">QQ", pieces[0][-20:-4])
    clock = tag(122) + struct.pack(">QQ", tick, 0) + sized(b"00000000-0000-0000-0000-000000000000")
    columns = split_snapshot(indexed_as or snapshot)[1:-1]
    index = (tag(124, 2) + name + listed([tag(123) + each[4:12] + sized(sha256(each)) + clock for each in columns])
             + sized(index_root(indexed_as or snapshot)) + listed([(i + 1).to_bytes(4) for i in range(len(columns))]))
    return Version(number, pieces, name, tick, index)


def member_entry(peer: Peer) -> list[tuple[int, int, bytes]]:
    return [(1, BYTES, peer.id), (2, STRING, b""), (5, BYTES, public(peer.key)[4:])]


def dial(lab: Lab, machine: str, peer: Peer, join: bool = False) -> Connection:
    """Connects to the daemon on that machine."""
    with lab.inside(machine):
        connection = greet(Connection("127.0.0.1", 25620), peer)
    if join:
        connection.send(frame(19, *member_entry(peer)))
    return connection


class Seeder:
    """Announces a world from the server's machine, and serves its versions to whoever connects."""

    def __init__(self, lab: Lab, number: int, world: bytes, *versions: Version) -> None:
        self.peer, self.world, self.versions = Peer(number), world, list(versions)
        self.lacks: dict[bytes, Iterable[int]] = {}  # by root
        self.served: list[tuple[bytes, int]] = []
        with lab.inside("srv"):
            self.listener = socket.create_server((SERVER, 0))
            route = f"{SERVER}:{self.listener.getsockname()[1]}"
            Connection(SERVER, 25600).ask(self.peer.announce(world, "Stock", route=route), 34)
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        while True:
            connection = Connection.__new__(Connection)
            connection.socket = self.listener.accept()[0]
            threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection: Connection) -> None:
        with suppress(OSError, EOFError), connection.socket:
            greet(connection, self.peer)
            while True:
                request = connection.read()
                kind, fields = int.from_bytes(request[6:8]), parse(request[22:])
                if kind == 51:
                    manifests = [sized(tlv((1, BYTES, each.manifest))) for each in self.versions]
                    connection.send(frame(52, (1, BYTES, self.world), (2, LIST, listed(manifests))))
                elif kind == 24:
                    self._send_pieces(connection, fields[1], [i for i, in struct.iter_unpack(">I", fields[2])])

    def _send_pieces(self, connection: Connection, root: bytes, asked: Sequence[int]) -> None:
        pieces = next((each.pieces for each in self.versions if each.root == root), [])
        held = set(range(len(pieces))) - set(self.lacks.get(root, []))
        for i in sorted(held & set(asked)):
            self.served.append((root, i))
            connection.send(frame(25, (1, BYTES, root), (2, U32, i.to_bytes(4)), (3, BYTES, pieces[i])))
        if not held >= set(asked):
            bitmap = sum(1 << i for i in held).to_bytes(len(pieces) // 8 + 1, "little").rstrip(b"\0")
            holding = sized(tlv((1, BYTES, root), (2, BYTES, bitmap)))
            connection.send(frame(26, (1, BYTES, self.peer.id), (2, LIST, listed([holding]))))
