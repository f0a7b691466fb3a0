"""One server under load, the relay's rate, and what an idle room costs."""
import resource
import socket
import statistics
import time

from figures import figure, run_cases
from lab import SERVER, Lab
from porthole import Porthole
from rooms import PACKET, PING, PONG, Member, Room
from session import Session

ROOMS, MEMBERS, ROOMS_AN_ADDRESS = 5000, 3, 50


def join_ms(porthole: Porthole, invite: str) -> float:
    times = []
    for _ in range(9):
        guest = porthole.start("b", "join", invite)
        times.append(1e3 * (guest.wait("listening")["at"] - guest.started))
        guest.stop()
    return float(statistics.median(times))


def crowd() -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with Lab() as lab:
        porthole = Porthole(lab)
        lab.home("a")
        lab.home("b")
        server = porthole.serve()
        _, invite = porthole.host("a", 5000)
        idle_ms, idle_mb = join_ms(porthole, invite), server.rss_mb("VmRSS")
        members: list[Member] = []
        with lab.inside("srv"):
            for number in range(ROOMS):
                room, source = Room(), f"127.0.1.{1 + number // ROOMS_AN_ADDRESS}"
                members += [Member(("127.0.0.1", 8080), room, create=not seat, source=source)
                            for seat in range(MEMBERS)]
                if number % 1000 == 999:
                    for member in members:
                        member.send(PING)
        loaded_ms = join_ms(porthole, invite)
        for member in members:
            member.send(PING)
            while member.next()[0] != PONG:
                pass
        figure(f"memory for each of {len(members):,} members in {ROOMS:,} rooms",
               1e3 * (server.rss_mb("VmRSS") - idle_mb) / len(members), "KB", at_most=16)
        figure("a join meanwhile", loaded_ms, "ms", {"idle": idle_ms}, at_most=2 * idle_ms, because="twice idle")


def relay() -> None:
    """Packets of a game's size, each from a system call of its own."""
    with Lab() as lab:
        server, room = Porthole(lab).serve(), Room()
        with lab.inside("srv"):
            first, second = Member((SERVER, 8080), room, create=True), Member((SERVER, 8080), room)
            receiver, sender = first.bind(), second.bind()
        receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
        packet = bytes([PACKET]) + second.others[first.node].to_bytes(2) + bytes(200)
        for burst in 1, 32:
            count, before, end = 0, server.cpu_s(), time.monotonic() + 3
            while time.monotonic() < end:
                for _ in range(burst):
                    sender.send(packet)
                count += sum(len(receiver.recv(999)) == len(packet) for _ in range(burst))
            figure(f"relayed packets of 200 bytes, {burst} at a time", count / (server.cpu_s() - before), "/CPU-s")


def idle() -> None:
    seconds = 20
    for flag in "--no-relay", "--relay":
        with Lab() as lab:
            porthole = Porthole(lab)
            lab.home("a")
            lab.home("b")
            porthole.serve()
            pair = Session(porthole, flag)
            time.sleep(12)

            def sample() -> tuple[float, ...]:
                received, sent = lab.spaces["b"].device_bytes("eth0")
                return pair.host.cpu_s(), pair.guest.cpu_s(), received, sent

            before = sample()
            time.sleep(seconds)
            rates = [(now - was) / seconds for now, was in zip(sample(), before)]
            figure(f"an idle room, {pair.kinds()[0]}: the busier member", 100 * max(rates[:2]), "% CPU", at_most=0.2)
            figure("  the busier direction, with the server's share and Ethernet", max(rates[2:]), "B/s", at_most=300)


if __name__ == "__main__":
    run_cases(crowd, relay, idle)
