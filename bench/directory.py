"""The tracker's CPU time per request, as a multiple of one signature check (V), and a circuit beside socat."""
import os
import random
import socket
import statistics
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import ndr2
from figures import figure, run_cases
from lab import SERVER, Lab
from porthole import Porthole, tool
from process import Process, until

WORLDS, REQUESTS, ROUNDS = 100, 2000, 5
NOISE_V = 0.05


def cost_us(server: Process, connection: ndr2.Connection, requests: list[bytes]) -> float:
    before = server.cpu_s()
    for request in requests:
        connection.send(request)
        connection.read()
    return (server.cpu_s() - before) * 1e6 / len(requests)


def measure_tracker(count: int) -> tuple[dict[str, float], float]:
    """The median cost of each kind of request in V, and the megabytes above idle."""
    with Lab() as lab:
        server = Porthole(lab).start("srv", "tracker", env={"NODERA_TRACKER_PER_IP_ANNOUNCE_QUOTA": 0})
        server.wait("ready")
        with lab.inside("srv"):
            connection = ndr2.Connection(SERVER, 25600)
        idle_mb = server.rss_mb("VmRSS")
        worlds, pick = [ndr2.world_id(n) for n in range(WORLDS)], random.Random(1).randrange

        def announce(n: int) -> bytes:
            role = ndr2.FULL_ARCHIVE if n < WORLDS else ndr2.WORLD_SEEDER
            return ndr2.Peer(n).announce(worlds[n % WORLDS], f"World {n % WORLDS}", role, pick(10))

        for n in range(count):
            assert connection.ask(announce(n), 34)[1] == b"\1"
        makers: dict[str, Callable[[], bytes]] = {"announce": lambda: announce(pick(count)),
                                                  "query": lambda: ndr2.query(worlds[pick(WORLDS)]),
                                                  "catalog": ndr2.catalog}
        costs: dict[str, list[float]] = {name: [] for name in makers}
        for _ in range(ROUNDS):
            v_us = float(lab.run("srv", tool("verify_time")).stdout)
            empty_us = cost_us(server, connection, [ndr2.query(b"none")] * REQUESTS)
            for name, make in makers.items():
                costs[name].append((cost_us(server, connection, [make() for _ in range(REQUESTS)]) - empty_us) / v_us)
        figure(f"V, and an empty exchange ({count:,} peers)", v_us, "µs", {"empty": empty_us})
        return {name: statistics.median(each) for name, each in costs.items()}, server.rss_mb("VmRSS") - idle_mb


def tracker() -> None:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})  # waking another core costs a virtual machine more than the request does
    targets = {"announce": 1.1, "query": 0.3, "catalog": 0.5}
    small, megabytes = measure_tracker(10_000)
    for name, cost in small.items():
        figure(f"10,000 peers in 100 worlds: {name}", cost, "V", at_most=targets[name])
    figure("  memory above idle", megabytes, "MB", at_most=8)
    for name, cost in measure_tracker(100_000)[0].items():
        figure(f"100,000 peers: {name}", cost, "V", at_most=1.5 * max(small[name], NOISE_V),
               because=f"1.5 × that at 10,000, or at least the noise of {NOISE_V}")
    os.sched_setaffinity(0, cores)


def mbit_through(source: socket.socket, target: socket.socket) -> float:
    def pour() -> None:
        with source, suppress(OSError):
            while True:
                source.sendall(block)

    block, space, moved, start = bytes(1 << 20), bytearray(1 << 20), 0, time.monotonic()
    threading.Thread(target=pour, daemon=True).start()
    with target:
        while time.monotonic() - start < 3:
            moved += target.recv_into(space)
    return moved * 8 / 1e6 / (time.monotonic() - start)


def circuit() -> None:
    with Lab() as lab:
        Porthole(lab).start("srv", "rendezvous", env={"NODERA_RENDEZVOUS_RESERVATION_MAX_BYTES": 1 << 40}).wait("ready")
        lab.start("srv", "socat", "TCP-LISTEN:9000,fork", f"TCP:{SERVER}:9001")
        until(lambda: ":2328 " in lab.spaces["srv"].proc("tcp"), "socat to listen")
        with lab.inside("srv"), socket.create_server((SERVER, 9001)) as behind:
            ours = statistics.median(mbit_through(*ndr2.circuit(SERVER, 25601)) for _ in "123")
            socat = statistics.median(mbit_through(socket.create_connection((SERVER, 9000)), behind.accept()[0])
                                      for _ in "123")
        figure("a circuit's throughput", ours, "Mbit/s", {"socat": socat}, at_least=socat)


if __name__ == "__main__":
    run_cases(tracker, circuit)
