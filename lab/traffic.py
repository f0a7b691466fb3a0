"""A stand-in for a game, and the clients that measure a tunnel to it. Each client prints one `result` event.

usage: traffic.py FUNCTION PORT ARGUMENT...
"""
import hashlib
import json
import os
import resource
import select
import socket
import struct
import sys
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

Result = dict[str, object]

BLOCK = os.urandom(1 << 18)
TIMEOUT_S = 40
# A connection's first byte says what the service should do.
ECHO, DOWNLOAD, DIGEST, WHO = b"E", b"D", b"H", b"W"


def emit(event: str, fields: Mapping[str, object] = {}) -> None:
    print(json.dumps({"event": event, **fields}), flush=True)


def connect(port: float, mode: bytes, address: str = "127.0.0.1") -> socket.socket:
    s = socket.create_connection((address, int(port)), timeout=TIMEOUT_S)
    s.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    s.sendall(mode)
    return s


def receive(s: socket.socket, count: int) -> bytes:
    got = bytearray()
    while len(got) < count:
        if not (data := s.recv(count - len(got))):
            raise EOFError(f"closed after {len(got)} of {count} bytes")
        got += data
    return bytes(got)


def round_trip_ms(s: socket.socket, size: int = 64) -> float:
    """One checked exchange on an ECHO connection. Up to about a megabyte fits the buffers."""
    sent, start = os.urandom(size), time.monotonic()
    s.sendall(sent)
    assert receive(s, size) == sent, "the echo differs"
    return (time.monotonic() - start) * 1e3


def answer(s: socket.socket) -> None:
    with s, suppress(OSError):
        s.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        mode = s.recv(1)
        if mode == ECHO:
            while data := s.recv(1 << 16):
                s.sendall(data)
        elif mode == DOWNLOAD:
            until = time.monotonic() + 60
            while time.monotonic() < until:
                s.sendall(BLOCK)
        elif mode == DIGEST:  # answers only after the client's half-close
            digest = hashlib.sha256()
            while data := s.recv(1 << 16):
                digest.update(data)
            s.sendall(digest.digest())
        elif mode == WHO:
            s.sendall(s.getpeername()[0].encode())


def serve(port: float, address: str = "127.0.0.1") -> Result:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    udp = socket.socket(family, socket.SOCK_DGRAM)
    udp.bind((address, int(port)))

    def echo() -> None:
        while True:
            udp.sendto(*udp.recvfrom(65535))

    threading.Thread(target=echo, daemon=True).start()
    listener = socket.create_server((address, int(port)), family=family, backlog=1024)
    emit("ready")
    while True:
        threading.Thread(target=answer, args=(listener.accept()[0],), daemon=True).start()


def download(port: float, seconds: float, warmup: float = 2) -> Result:
    with connect(port, DOWNLOAD) as s:
        buffer, got, start = bytearray(1 << 20), 0, time.monotonic() + warmup
        while (now := time.monotonic()) < start + seconds:
            if not (count := s.recv_into(buffer)):
                raise EOFError
            got += count if now >= start else 0
        return {"mbit": got * 8 / 1e6 / (time.monotonic() - start)}


def ping(port: float, seconds: float, gap: float = 0.02) -> Result:
    """Round trips in milliseconds. The first, which includes connecting, stands apart."""
    with connect(port, ECHO) as s:
        first, times, until = round_trip_ms(s), list[float](), time.monotonic() + seconds
        emit("flowing")
        while not times or time.monotonic() < until:
            time.sleep(gap)
            times.append(round_trip_ms(s))
    times.sort()
    return {"first": first, "p50": times[len(times) // 2], "p99": times[int(len(times) * 0.99)], "max": times[-1]}


def loaded(port: float, seconds: float, warmup: float = 2) -> Result:
    """Round trips on one connection while another downloads as fast as it can."""
    with ThreadPoolExecutor() as pool:
        bulk = pool.submit(download, port, seconds, warmup)
        time.sleep(warmup)
        return ping(port, seconds) | bulk.result()


def play(port: float, seconds: float, size: float = 100, address: str = "127.0.0.1") -> Result:
    """A game that sends 60 datagrams a second. Round trips in milliseconds, and how many never came back."""
    hertz, linger_s = 60, 2.5
    total, sent, times = int(seconds * hertz), 0, dict[int, float]()
    with socket.socket(type=socket.SOCK_DGRAM) as s:
        s.connect((address, int(port)))
        began = time.monotonic()
        while len(times) < total and (now := time.monotonic()) < began + seconds + linger_s:
            if sent < total and now >= began + sent / hertz:
                s.send(struct.pack("Id", sent, now).ljust(int(size), b"x"))
                sent += 1
            elif select.select([s], [], [], began + sent / hertz - now if sent < total else 0.1)[0]:
                number, sent_at = struct.unpack_from("Id", s.recv(65535))
                times.setdefault(number, (time.monotonic() - sent_at) * 1e3)
    ms = sorted(times.values()) or [float("inf")]
    percentiles = {f"p{percent}": ms[len(ms) * percent // 100] for percent in (50, 95, 99)}
    return {"lost_percent": 100 * (total - len(times)) / total, **percentiles}


def halfclose(port: float, megabytes: float) -> Result:
    s, data = connect(port, DIGEST), os.urandom(int(megabytes * 1e6))
    s.sendall(data)
    s.shutdown(socket.SHUT_WR)
    return {"ok": s.makefile("rb").read() == hashlib.sha256(data).digest()}


def many(port: float, count: float) -> Result:
    sockets = [connect(port, ECHO) for _ in range(int(count))]
    for i, s in enumerate(sockets):
        s.sendall(b"%08d" % i)
    return {"ok": all(receive(s, 8) == b"%08d" % i for i, s in enumerate(sockets))}


def stalled(port: float, seconds: float) -> Result:
    """One connection never reads its download; another must still answer."""
    with connect(port, DOWNLOAD):
        return ping(port, seconds)


def datagrams(port: float, *sizes: float) -> Result:
    """Which sizes come back, on one flow, within five tries each. One that comes back altered is a failure."""
    s, sent, back = socket.socket(socket.AF_INET, socket.SOCK_DGRAM), [], []
    s.settimeout(1)
    for size in map(int, sizes):
        sent.append(os.urandom(size))
        for _ in range(5):
            s.sendto(sent[-1], ("127.0.0.1", int(port)))
            with suppress(TimeoutError):
                while (echo := s.recv(65535)) != sent[-1]:
                    assert echo in sent, f"a datagram of {len(echo)} bytes came back that was never sent"
                back.append(size)
                break
    return {"back": back}


def number_or_text(word: str) -> float | str:
    try:
        return float(word)
    except ValueError:
        return word


if __name__ == "__main__":
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    function: Callable[..., Result] = globals()[sys.argv[1]]
    emit("result", function(*map(number_or_text, sys.argv[2:])))
