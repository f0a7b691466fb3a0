"""Meeting with a bare code, through libtorrent nodes of which a third are dead. Homes and nodes are all 50 ms apart."""
import time
from collections.abc import Iterator
from contextlib import contextmanager

import dht
import traffic
from figures import figure, run_cases
from lab import Lab, Link
from nat_matrix import PAIRS, can_be_direct
from porthole import Porthole, local_port
from process import Process
from session import GAME, Player, Session

NEVER = float("inf")
HALF_WAY = Link(12.5)
IDLE_AFTER_S, IDLE_FOR_S = 600, 120


@contextmanager
def internet() -> Iterator[tuple[Lab, Porthole, Process]]:
    with Lab() as lab:
        yield lab, Porthole(lab), dht.libtorrent(lab, nodes=30, dead=10, link=HALF_WAY)


def host(porthole: Porthole) -> tuple[Process, str]:
    """Returns when a player would send the code."""
    porthole.lab.service("a", GAME)
    process, code = porthole.host("a", GAME, server=None)
    process.wait("notice", reason="reach", reach="dht")
    return process, code


def start_join(porthole: Porthole, machine: str, code: str) -> tuple[float, Process]:
    return time.monotonic(), porthole.start(machine, "join", code)


def seconds_to_listen(lab: Lab, machine: str, began: float, guest: Process) -> float:
    """An echo through the port must bear the event out."""
    try:
        listening = guest.wait("listening", 30)
    except AssertionError:
        return NEVER
    with lab.inside(machine), traffic.connect(local_port(listening), traffic.ECHO) as s:
        traffic.round_trip_ms(s)
    return float(listening["at"] - began)


def seconds_to_join(porthole: Porthole, machine: str, code: str) -> float:
    return seconds_to_listen(porthole.lab, machine, *start_join(porthole, machine, code))


def matrix() -> None:
    alone, helped = {}, {}
    for a, b in PAIRS:
        with internet() as (lab, porthole, _):
            lab.home("a", a, HALF_WAY)
            lab.home("b", b, HALF_WAY)
            hosting, code = host(porthole)
            began, guest = start_join(porthole, "b", code)
            seconds = seconds_to_listen(lab, "b", began, guest)
            alone[a, b] = helped[a, b] = seconds < NEVER
            target = None if not can_be_direct(a, b) else 15 if {a, b} & {"seq", "random"} else 3
            figure(f"{a} hosts {b}: from `join` to `listening`", seconds, "s", at_most=target)
            if alone[a, b]:
                continue
            told = max(guest.wait("error")["at"], hosting.wait("notice", reason="no_path")["at"])
            figure("    both are told why, after", told - began, "s", at_most=20)
            lab.home("c", "cone", HALF_WAY)
            porthole.join("c", code)
            seconds = seconds_to_join(porthole, "b", code)
            helped[a, b] = seconds < NEVER
            figure("    with a third member behind a cone NAT", seconds, "s", at_most=15)
    for case, met, target in ("alone", alone, 13), ("with a third member", helped, 15):
        figure(f"pairs of 15 that meet {case}, whichever side hosts",
               sum(met[a, b] and met[b, a] for a, b in PAIRS if a <= b), "", at_least=target)


def crowd() -> None:
    with internet() as (lab, porthole, nodes):
        lab.home("a", "cone", HALF_WAY)
        homes = [lab.home(name, "cone", HALF_WAY) for name in "bcdefg"]
        for name in "hi":
            lab.neighbour(name, homes[0])
        _, code = host(porthole)
        guests = {name: start_join(porthole, name, code) for name in "bcdefghi"}
        figure("eight guests at once, three from one home: the last is in after",
               max(seconds_to_listen(lab, name, *guest) for name, guest in guests.items()), "s", at_most=10)
        time.sleep(10)  # libtorrent counts queries over this long
        figure("    queries that nodes dropped", dht.dropped_queries(nodes), "", at_most=0)


def new_addresses() -> None:
    for nat in "cone", "leaky":
        with internet() as (lab, porthole, _):
            routers = [lab.home(name, nat, HALF_WAY) for name in "ab"]
            with Player(Session(porthole, server=None), 60) as player:
                player.play_for(10)
                for router in routers:
                    router.change_address()
                player.await_progress()
            figure(f"both {nat} homes get new addresses: a connection lives on after", player.longest_stall_s, "s",
                   at_most=60, because="a link waits a minute")


def idle() -> None:
    with internet() as (lab, porthole, _):
        router = lab.home("a", "cone", HALF_WAY)
        lab.home("b", "cone", HALF_WAY)
        _, code = host(porthole)
        time.sleep(IDLE_AFTER_S)
        before = router.wan_bytes()
        time.sleep(IDLE_FOR_S)
        for way, earlier, later in zip(("receives", "sends"), before, router.wan_bytes()):
            figure(f"after ten minutes an idle host {way}", (later - earlier) / IDLE_FOR_S, "B/s", at_most=500)
        figure("    and a guest is in after", seconds_to_join(porthole, "b", code), "s", at_most=8)


if __name__ == "__main__":
    run_cases(matrix, crowd, new_addresses, idle)
