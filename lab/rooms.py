"""A member's side of Porthole's room protocol, written from docs/protocol/rooms.md, for tests of the server."""
import hashlib
import os
import socket
import struct

from nacl.signing import SigningKey
from process import PATIENCE_S
from traffic import receive

PREFACE = b"\xf7PHR\x01\r\n\r\n"
CHALLENGE, ENTER, ENTERED, REFUSED, ARRIVED, LISTED, DEPARTED, PING, PONG, DELIVERY = range(1, 11)
BIND, BOUND, PACKET, UNBOUND = range(0xf0, 0xf4)
REFUSALS = [None, "malformed", "version", "no_such_room", "wrong_code", "wrong_password", "room_full", "server_full",
            "address_limit", "private", "replaced"]


class Room:
    def __init__(self, room_id: bytes = b"") -> None:
        self.id = room_id or b"game-" + os.urandom(3).hex().encode()
        self.key = SigningKey.generate()


class Member:
    """Connects and asks to enter. Then `refusal` says why not, or `others` has the seats of those who were there."""

    def __init__(self, server: tuple[str, int], room: Room, create: bool = False, key: SigningKey | None = None,
                 signer: SigningKey | None = None, source: str = "") -> None:
        self.key = key or SigningKey.generate()
        self.node = hashlib.sha256(bytes(self.key.verify_key)).digest()[:15] + b"\x01"
        self.socket = socket.create_connection(server, PATIENCE_S, (source, 0) if source else None)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket.sendall(PREFACE)
        nonce = self.expect(CHALLENGE)[2:34]
        claim = (bytes([create]) + room.id.ljust(12, b"\0") + bytes(room.key.verify_key) + bytes(self.key.verify_key)
                 + self.node)
        signed = b"porthole-enter1\0" + nonce + claim
        self.send(ENTER, claim + (signer or room.key).sign(signed).signature + self.key.sign(signed).signature
                  + bytes(64))
        kind, body = self.next()
        self.refusal = REFUSALS[body[0]] if kind == REFUSED else None
        self.token = body[:16]
        self.others: dict[bytes, int] = {}
        while kind not in (REFUSED, LISTED):
            kind, body = self.next()
            if kind == ARRIVED:
                self.others[body[:16]] = int.from_bytes(body[16:18])

    def send(self, kind: int, body: bytes = b"") -> None:
        self.socket.sendall(struct.pack(">HB", 1 + len(body), kind) + body)

    def next(self) -> tuple[int, bytes]:
        frame = receive(self.socket, int.from_bytes(receive(self.socket, 2)))
        return frame[0], bytes(frame[1:])

    def expect(self, kind: int) -> bytes:
        got, body = self.next()
        assert got == kind, f"frame type {got}, not {kind}"
        return body

    def bind(self, number: int = 1) -> socket.socket:
        """A UDP socket through which the relay now takes and delivers this member's packets."""
        udp = socket.socket(type=socket.SOCK_DGRAM)
        udp.settimeout(PATIENCE_S)
        udp.connect(self.socket.getpeername())
        udp.send(bytes([BIND]) + self.token + number.to_bytes(4))
        assert udp.recv(100)[0] == BOUND
        self.send(DELIVERY, b"\x01")
        self.send(PING)
        while self.next()[0] != PONG:
            pass
        return udp
