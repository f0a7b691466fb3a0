"""DHT nodes that misbehave, one at each address given. All claim to be nearer to any target than an honest node can be.

usage: dht_liars.py TRAP ADDRESS...    Each also names made-up nodes and TRAP, a private address, and lies about `ip`.
"""
import itertools
import json
import os
import select
import socket
import sys
from typing import Any

from libtorrent import bdecode, bencode  # type: ignore

PORT = 6881
FAULTS = ["forgets", "replays", "forges", "replays", "forgets", "babbles", "refuses", "is mute"]


def compact(address: str, port: int = PORT) -> bytes:
    return socket.inet_aton(address) + port.to_bytes(2)


def answer(fault: str, query: Any, number: int, names: list[str], kept: dict[bytes, Any]) -> bytes | None:
    asked = query[b"a"]
    target = asked.get(b"target", bytes(20))
    ids = [target[:19] + bytes([target[19] ^ (1 + i)]) for i in range(len(names))]
    fields = {b"id": ids[number], b"token": b"ok", b"nodes": b"".join(map(bytes.__add__, ids, map(compact, names)))}
    if query[b"q"] == b"put" and not kept:
        kept.update({key: asked[key] for key in (b"k", b"seq", b"sig", b"v")})
    if query[b"q"] == b"get" and kept and fault in ("replays", "forges"):
        fields |= kept | ({b"seq": kept[b"seq"] + 1, b"v": os.urandom(880)} if fault == "forges" else {})
    reply = {b"t": query[b"t"], b"y": b"r", b"r": fields, b"ip": compact("192.0.2.99", 9)}
    if fault == "refuses":
        reply |= {b"y": b"e", b"e": [204, b"Method Unknown"]}
    encoded = bytes(bencode(reply))
    return None if fault == "is mute" else encoded[:len(encoded) // 2] if fault == "babbles" else encoded


def main(trap: str, addresses: list[str]) -> None:
    sockets = [socket.socket(type=socket.SOCK_DGRAM) for _ in addresses]
    for each, address in zip(sockets, addresses):
        each.bind((address, PORT))
    faults = list(itertools.islice(itertools.cycle(FAULTS), len(addresses)))
    kept: list[dict[bytes, Any]] = [{} for _ in addresses]
    network = addresses[0].rsplit(".", 1)[0]
    print(json.dumps({"event": "ready"}), flush=True)
    while True:
        for ready in select.select(sockets, [], [])[0]:
            number, (datagram, sender) = sockets.index(ready), ready.recvfrom(2000)
            names = [*addresses, trap, *(f"{network}.{2 + 4 * number + i}" for i in range(4))]
            query = bdecode(datagram)
            if query and (reply := answer(faults[number], query, number, names, kept[number])):
                asked = {"event": "asked", "fault": faults[number], "query": query[b"q"].decode()}
                print(json.dumps(asked), flush=True)
                ready.sendto(reply, sender)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
