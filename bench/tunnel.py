"""The tunnel's throughput, lag, time to join and memory, beside a forwarded port, `ssh -L` and kcptun."""
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import peers
import traffic
from figures import OURS, SECONDS, Figures, builds, figure, run_cases, with_peers
from lab import Lab, Link
from porthole import BINARY, Porthole, await_direct, local_port
from process import Process

GAME = 5000
FORWARDED, SSH, KCPTUN = "forwarded port", "ssh -L", "kcptun"


def share(lab: Lab, *flags: str, binary: Path = BINARY) -> tuple[Process, Process, int]:
    porthole = Porthole(lab, binary)
    porthole.serve()
    host, invite = porthole.host("a", GAME, f"{GAME}/udp", *flags)
    guest, port = porthole.join("b", invite, *flags)
    if "--relay" not in flags:
        await_direct(guest)
        await_direct(host)
    return host, guest, port


def through(binary: Path, lab: Lab, _wan: str, _port: int) -> int:
    return share(lab, binary=binary)[2]


def compare(link: Link | None, measure: Callable[[Lab, int], Figures]) -> dict[str, Figures]:
    """Each contender gets a lab of its own. Returns figure -> contender -> value."""
    contenders: dict[str, Callable[[Lab, str, int], int]] = {
        name: partial(through, binary) for name, binary in builds().items()}
    if with_peers():
        contenders |= {FORWARDED: peers.forwarded_port, SSH: peers.ssh, KCPTUN: peers.kcptun}
    table: dict[str, Figures] = {}
    for name, connect in contenders.items():
        with Lab() as lab:
            wan = lab.home("a", "full", link).wan
            lab.home("b")
            lab.service("a", GAME)
            for key, value in measure(lab, connect(lab, wan, GAME)).items():
                table.setdefault(key, {})[name] = value
    return table


def row(case: str, values: Figures, unit: str, floor: Figures = {}, ceiling: Figures = {}) -> None:
    """`floor` and `ceiling` give a factor for each peer that sets a target."""
    others = {name: value for name, value in values.items() if name != OURS}
    bounds = {name: factor for name, factor in (floor | ceiling).items() if name in others}
    limits = [factor * others[name] for name, factor in bounds.items()]
    figure(case, values[OURS], unit, others, at_least=max(limits) if floor and limits else None,
           at_most=min(limits) if ceiling and limits else None,
           because=", ".join(f"{factor} × {name}" for name, factor in bounds.items()))


def ratio_row(case: str, above: Figures, below: Figures, at_most: float) -> None:
    ratios = {name: above[name] / below[name] for name in above}
    figure(case, ratios.pop(OURS), "×", ratios, at_most=at_most)


def clean() -> None:
    def measure(lab: Lab, port: int) -> Figures:
        lab.traffic("b", "download", port, 1, 0)  # a link's first download queues less than its later ones
        time.sleep(1)
        idle = lab.traffic("b", "ping", port, SECONDS / 2)
        loaded = lab.traffic("b", "loaded", port, SECONDS, seconds=SECONDS + 40)
        return {"idle": idle["p50"], "loaded": loaded["p50"], "mbit": loaded["mbit"]}

    table = compare(Link(25), measure)
    row("100 Mbit/s, 50 ms: throughput", table["mbit"], "Mbit/s", floor={FORWARDED: 0.9})
    row("  median ping, idle", table["idle"], "ms", ceiling={FORWARDED: 1.02})
    row("  median ping during the download", table["loaded"], "ms")
    ratio_row("  the same, over idle", table["loaded"], table["idle"], 1.3)


def loss() -> None:
    def measure(lab: Lab, port: int) -> Figures:
        lab.traffic("b", "download", port, 1, 0)  # so that loss has been seen
        ping = lab.traffic("b", "ping", port, 3 * SECONDS, 0.005, seconds=3 * SECONDS + 40)
        return {"p50": ping["p50"], "p99": ping["p99"],
                "mbit": lab.traffic("b", "download", port, 3 * SECONDS, seconds=3 * SECONDS + 40)["mbit"]}

    table = compare(Link(25, loss_percent=2), measure)
    row("2 % loss each way: throughput", table["mbit"], "Mbit/s", floor={FORWARDED: 0.7, KCPTUN: 1})
    row("  99th percentile ping", table["p99"], "ms")
    ratio_row("  the same, over the median", table["p99"], table["p50"], 1.3)


def nearby() -> None:
    def measure(lab: Lab, port: int) -> Figures:
        lab.traffic("b", "download", port, 1, 0)
        return {"mbit": lab.traffic("b", "download", port, SECONDS, seconds=SECONDS + 40)["mbit"]}

    row("2 % loss each way, 10 ms: throughput", compare(Link(5, loss_percent=2), measure)["mbit"], "Mbit/s")


def lossy() -> None:
    def measure(lab: Lab, port: int) -> Figures:
        lab.traffic("b", "download", port, 1, 0)
        rates = [lab.traffic("b", "download", port, SECONDS / 2, 0.5)["mbit"] for _ in range(4)]
        return {"median": statistics.median(rates), "worst": min(rates)}

    table = compare(Link(5, loss_percent=5), measure)
    row("5 % loss each way, 10 ms: throughput, median of four", table["median"], "Mbit/s", floor={KCPTUN: 1})
    row("  the worst of them", table["worst"], "Mbit/s", floor={KCPTUN: 1})


def reordered() -> None:
    line = Link(25, mbit=20, jitter_ms=10)
    table = compare(line, lambda lab, port: {"mbit": lab.traffic("b", "download", port, SECONDS)["mbit"]})
    row("20 Mbit/s, 50 ms, packets up to 10 ms early or late: throughput", table["mbit"], "Mbit/s",
        floor={FORWARDED: 0.8})
    with Lab() as lab, ThreadPoolExecutor() as pool:
        wan = lab.home("a", "full", line).wan
        lab.home("b")
        lab.service("a", GAME, "0.0.0.0")
        _, guest, port = share(lab)
        tunnelled = local_port(guest.events("listening")[0], protocol="udp")
        download = pool.submit(lab.traffic, "b", "download", port, SECONDS)
        time.sleep(2)
        # Both games wait in the same queue, so the difference is the tunnel's.
        games = [lab.start_traffic("b", "play", tunnelled, SECONDS),
                 lab.start_traffic("b", "play", GAME, SECONDS, 100, wan)]
        ours, plain = (game.wait("result") for game in games)
        figure("  throughput beside a game", download.result()["mbit"], "Mbit/s")
        for key, words in ("p50", "median"), ("p95", "95th percentile"):
            figure(f"  that game's round trip, {words}", ours[key], "ms", {FORWARDED: plain[key]},
                   at_most=plain[key] + 2, because="the measurement's noise")


def contended() -> None:
    with Lab() as lab, ThreadPoolExecutor() as pool:
        wan = lab.home("a", "full", Link(25, mbit=30)).wan
        lab.home("b")
        lab.spaces["a"].sysctl("ipv4/tcp_congestion_control", "reno")  # it fills the router's buffer
        lab.service("a", GAME)
        port, seconds = share(lab)[2], 3 * SECONDS
        rival = pool.submit(lab.traffic, "b", "download", peers.forwarded_port(lab, wan, GAME), seconds, 4,
                            seconds=seconds + 40)
        time.sleep(2)
        ours = lab.traffic("b", "download", port, seconds, seconds=seconds + 40)["mbit"]
        figure("30 Mbit/s, shared with a TCP download: throughput", ours, "Mbit/s", {"TCP": rival.result()["mbit"]})


def unshaped() -> None:
    """The processor is the limit, and a shared machine's speed drifts, so the contenders take turns."""
    def measure(lab: Lab, port: int) -> Figures:
        return {"mbit": lab.traffic("b", "download", port, SECONDS / 3, 0.5)["mbit"]}

    rounds = [compare(None, measure)["mbit"] for _ in range(5)]
    rates = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
    row("unshaped link: throughput, median of five", rates, "Mbit/s", floor={SSH: 1.1})


def relayed() -> None:
    for nat, by in ("cone", "UDP"), ("noudp", "TCP"):
        with Lab() as lab:
            lab.home("a", nat, Link(25))
            lab.home("b", nat)
            lab.service("a", GAME)
            loaded = lab.traffic("b", "loaded", share(lab, "--relay")[2], SECONDS, seconds=SECONDS + 40)
            figure(f"100 Mbit/s, 50 ms, relayed by {by}: throughput", loaded["mbit"], "Mbit/s")
            figure("  median ping during the download", loaded["p50"], "ms")


def join() -> None:
    for who, host_link in ("the guest", None), ("both", Link(25)):
        for nat in "cone", "noudp":
            with Lab() as lab:
                lab.home("a", "cone", host_link)
                lab.home("b", nat, Link(25))
                porthole = Porthole(lab)
                porthole.serve()
                _, invite = porthole.host("a", GAME)
                times = []
                for _ in range(5):
                    guest, _ = porthole.join("b", invite)
                    times.append(guest.events("listening")[0]["at"] - guest.started)
                    guest.stop()
            figure(f"`join` to `listening`, {who} 50 ms from the server{', no UDP' * (nat == 'noudp')}",
                   statistics.median(times), "s", at_most=0.6)


def memory() -> None:
    with Lab() as lab, ExitStack() as sockets:
        lab.home("a")
        lab.home("b")
        lab.service("a", GAME)
        host, guest, port = share(lab)
        lab.traffic("b", "ping", port, 2)
        for name, process in ("host", host), ("guest", guest):
            figure(f"memory of the {name}, idle", process.rss_mb("VmRSS"), "MB", at_most=20)
        with lab.inside("b"):
            sockets.enter_context(traffic.connect(port, traffic.DOWNLOAD))
            connections = [sockets.enter_context(traffic.connect(port, traffic.ECHO)) for _ in range(500)]
        for connection in connections:
            traffic.round_trip_ms(connection, 16384)
        lab.traffic("b", "loaded", port, SECONDS / 2, 0)
        for name, process in ("host", host), ("guest", guest):
            figure(f"memory of the {name}, peak: 500 connections, a stalled reader", process.rss_mb(), "MB", at_most=64)


if __name__ == "__main__":
    run_cases(clean, loss, nearby, lossy, reordered, contended, unshaped, relayed, join, memory)
