"""How soon each pair of NATs leaves the relay, beside frp-sh's way; and how long the network's mishaps stall a game."""
import time
from collections.abc import Callable
from contextlib import suppress

import traffic
from figures import figure, run_cases
from lab import SERVER, Lab, Link
from nat_matrix import PAIRS, can_be_direct
from porthole import Porthole, local_port
from router import Router
from session import GAME, Player, Session

NEVER = float("inf")
# 50 ms between the two homes, with the server half-way.
HALF_WAY = Link(12.5)


def seconds_to_direct(host: str, guest: str, patience_s: float) -> float:
    """From `listening`. The events give the moment, and the server's byte counter must bear them out."""
    with Lab() as lab:
        lab.home("a", host, HALF_WAY)
        lab.home("b", guest, HALF_WAY)
        porthole = Porthole(lab)
        porthole.serve()
        session = Session(porthole)
        with Player(session):
            try:
                session.await_direct(patience_s)
            except AssertionError:
                return NEVER
        moved = max(next(event["at"] for event in member.events("path") if event["kind"] != "relayed")
                    for member in (session.host, session.guest))
        return max(0.0, float(moved - session.guest.events("listening")[0]["at"]))


def frp_pair(lab: Lab) -> int:
    """`game create` on a and `game join` on b. Returns b's local port."""
    porthole = Porthole(lab)
    porthole.serve()
    lab.service("a", GAME)
    room = porthole.start("a", "game", "create", "--server", SERVER, "--service", f"127.0.0.1:{GAME}")
    guest = porthole.start("b", "game", "join", room.wait("hosting")["code"], "--server", SERVER)
    return local_port(guest.wait("listening"))


def frp_outcome(host: str, guest: str) -> str:
    with Lab() as lab, suppress(OSError, EOFError, AssertionError):
        lab.home("a", host, HALF_WAY)
        lab.home("b", guest, HALF_WAY)
        port = frp_pair(lab)
        with lab.inside("b"), traffic.connect(port, traffic.ECHO) as s:
            s.settimeout(10)
            traffic.round_trip_ms(s)
            before = lab.server_bytes()
            traffic.round_trip_ms(s, 100_000)
            return "relayed" if lab.server_bytes() - before > 100_000 else "direct"
    return "no data"


def matrix() -> None:
    ours, theirs = {}, {}
    for host, guest in PAIRS:
        target = None if not can_be_direct(host, guest) else 15 if "random" in (host, guest) else 2
        seconds = seconds_to_direct(host, guest, 30 if target else 5)
        outcome = frp_outcome(host, guest)
        ours[host, guest], theirs[host, guest] = seconds < NEVER, outcome == "direct"
        figure(f"{host} hosts {guest}: off the relay after", seconds, "s", {"`game`": outcome}, at_most=target)
    counts = [sum(direct[a, b] and direct[b, a] for a, b in PAIRS if a <= b) for direct in (ours, theirs)]
    figure("pairs of 15 that leave the relay, whichever side hosts", counts[0], "", {"`game`": counts[1]}, at_least=13)


def baseline() -> None:
    rates = []
    for connect in lambda lab: serve_and_share(lab).port, frp_pair:
        with Lab() as lab:
            lab.home("a", "cone", Link(25))
            lab.home("b")
            port = connect(lab)
            rates.append(lab.traffic("b", "download", port, 5, 4)["mbit"])
    figure("100 Mbit/s, 50 ms, two cone NATs: throughput", rates[0], "Mbit/s", {"`game`": rates[1]})


def serve_and_share(lab: Lab, *flags: str) -> Session:
    porthole = Porthole(lab)
    porthole.serve()
    session = Session(porthole, *flags)
    if not flags:
        session.await_direct()
    return session


def restart_server(lab: Lab, _: Router) -> None:
    next(process for process in lab.processes if process.label.startswith("srv:")).kill()
    Porthole(lab).serve()


def move_to_wifi(lab: Lab, _: Router) -> None:
    lab.plug("b", lab.router("wifi", link=HALF_WAY), "wlan0")
    lab.unplug("b")


def stalls() -> None:
    mishaps: list[tuple[str, Callable[[Lab, Router], None], list[str]]] = [
        ("the router's address changes", lambda _, home: home.change_address(), []),
        ("the router reboots", lambda _, home: home.reboot(), []),
        ("cable gives way to Wi-Fi", move_to_wifi, []),
        ("UDP is blocked", lambda _, home: home.block_udp(), []),
        ("the server restarts", restart_server, []),
        ("the server restarts, on the relay", restart_server, ["--relay"]),
    ]
    for name, mishap, flags in mishaps:
        with Lab() as lab:
            lab.home("a", link=HALF_WAY)
            home = lab.home("b", link=HALF_WAY)
            with Player(serve_and_share(lab, *flags)) as player:
                player.play_for(1)
                mishap(lab, home)
                player.play_for(5)
        figure(f"longest stall, every byte checked: {name}", player.longest_stall_s, "s", at_most=3)


def recovery() -> None:
    for blocked_s in 3, 40:
        with Lab() as lab:
            lab.home("a", link=HALF_WAY)
            home = lab.home("b", link=HALF_WAY)
            session = serve_and_share(lab)
            with Player(session) as player:
                home.block_udp()
                session.await_relay()
                player.play_for(blocked_s)
                home.mend()
                start = time.monotonic()
                session.await_direct(120)
                figure(f"direct again after {blocked_s} s without UDP", time.monotonic() - start, "s", at_most=15)


if __name__ == "__main__":
    run_cases(matrix, baseline, stalls, recovery)
