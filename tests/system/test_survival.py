"""Open connections live through whatever happens to the network; after worse, `join` comes back by itself."""
import signal
from contextlib import suppress
from functools import partial

import pytest
import traffic
from clock import Clock
from lab import SERVER
from porthole import BINARY
from process import until
from services import name_server
from session import GAME, Player, Session

either_side = pytest.mark.parametrize("side", [0, 1], ids=["host", "guest"])


@pytest.fixture
def session(porthole, homes):
    made = Session(porthole)
    made.await_direct()
    return made


@pytest.fixture
def clock(lab, porthole):
    """That of every Porthole which starts after it, so a test names it first."""
    made = Clock(lab.dir)
    porthole.start = partial(porthole.start, env=made.env)
    return made


def await_new_connection(session):
    def works():
        with suppress(OSError, EOFError), session.connect() as s:
            return traffic.round_trip_ms(s)

    until(works, "a new connection on the old local port")


@either_side
@pytest.mark.parametrize("mishap", ["change_address", "reboot"])
def test_the_router(homes, session, side, mishap):
    with Player(session) as player:
        getattr(homes[side], mishap)()
        player.await_progress()
        session.await_direct()


@either_side
def test_udp_is_blocked_and_unblocked(homes, session, side):
    with Player(session) as player:
        homes[side].block_udp()
        player.await_progress()
        session.await_relay()
        homes[side].mend()
        session.await_direct()
        player.await_progress()


@either_side
def test_from_cable_to_wifi(lab, session, side):
    with Player(session) as player:
        lab.plug("ab"[side], lab.router("wifi"), "wlan0")
        lab.unplug("ab"[side])
        player.await_progress()
        session.await_direct()


def test_one_address_pair_goes_dead_for_good(homes, session):
    a, b = homes
    table = a.space.run("conntrack", "-L", "-p", "udp", "-d", b.wan)
    ports = {word.split("=")[1] for word in table.split() if word.startswith("sport=")}
    assert ports
    with Player(session) as player:
        session.guest.skip_events()
        a.drop(*(f"ip {address} {b.wan} udp {end} {{ {', '.join(ports)} }}"
                 for address, end in (("daddr", "sport"), ("saddr", "dport"))))
        player.await_progress()
        session.guest.wait("path", kind="relayed")
        session.await_direct()


def test_large_packets_start_to_vanish(lab, homes, session):
    for name in "ab":  # or the router would take a batch of packets for one large one
        lab.spaces[name].ip("link set eth0 gso_max_segs 1")
    with Player(session) as player, session.connect() as bulk:
        traffic.round_trip_ms(bulk, 500_000)
        homes[1].swallow_large_packets(1300)
        traffic.round_trip_ms(bulk, 500_000)
        player.await_progress()


@pytest.mark.parametrize("flags", [[], ["--relay"]])
def test_the_server_restarts(lab, porthole, flags):
    for name in "abc":
        lab.home(name)
    server = porthole.serve()
    session = Session(porthole, *flags)
    with Player(session) as player:
        server.kill()
        porthole.serve()
        player.await_progress()
        until(lambda: porthole.start("c", "join", session.invite).wait_text("listening|error")[0] == "listening",
              "the room to be back")


@pytest.mark.parametrize("loss", ["down", "nameless"])
def test_without_the_server_direct_links_go_on_and_a_new_guest_is_told_why(lab, porthole, loss):
    for name in "abc":
        lab.home(name)
    server = porthole.serve()
    lab.service("a", GAME)

    def start(machine, *args):
        porthole.started.append(lab.start(machine, *name_server(lab, machine, names), BINARY, "--json", *args))
        return porthole.started[-1]

    names = {"play.test": SERVER}
    host = start("a", "host", GAME, "--server", "play.test")
    invite = host.wait("hosting")["invite"]
    for member in start("b", "join", invite), host:
        member.wait("path", where=lambda event: event["kind"] != "relayed")
    with lab.inside("b"), traffic.connect(GAME, traffic.ECHO) as s:
        if loss == "nameless":
            names = {}
            for machine in "ab":
                name_server(lab, machine, names)
        server.kill()
        host.wait("notice", reason="server_lost")
        assert "play.test" in start("c", "join", invite).wait("error", reason="server_unreachable")["message"]
        traffic.round_trip_ms(s)
    assert lab.traffic("b", "many", GAME, 3)["ok"]


def test_an_outage_of_most_of_a_minute(clock, homes, session):
    for home in homes:
        home.forget_after(3)  # as they would in that time
    with Player(session, patience_s=100) as player:
        homes[1].cut()
        clock.hurry(55)
        homes[1].mend()
        player.await_progress()
        session.await_direct()
    assert len(session.guest.events("listening")) == 1


def test_a_laptop_sleeps_until_the_others_give_up_and_wakes_elsewhere(clock, lab, homes, session):
    session.guest.send_signal(signal.SIGSTOP)
    homes[1].cut()
    until(lambda: clock.hurry(5) or session.host.events("peer", state="left"), "the host to give up")
    lab.unplug("b")
    lab.plug("b", lab.router("cafe"))
    session.guest.send_signal(signal.SIGCONT)
    await_new_connection(session)
    session.await_direct()


@pytest.mark.parametrize("ending", ["stop", "kill", "vanish"])
def test_the_host_restarts_and_the_guest_follows_on_the_same_ports(lab, porthole, homes, session, ending):
    if ending == "vanish":  # the server never hears the old connection close
        homes[0].cut()
        lab.unplug("a")
        lab.plug("a", lab.router("elsewhere"))
    session.host.stop() if ending == "stop" else session.host.kill()
    session.host, invite = porthole.host("a", GAME, f"{GAME}/udp")
    assert invite == session.invite
    await_new_connection(session)
    assert lab.traffic("b", "datagrams", session.udp_port, 100)["back"] == [100]


def test_a_killed_guest_comes_back_on_the_same_ports(porthole, session):
    session.guest.kill()
    session.guest, port = porthole.join("b", session.invite)
    assert port == session.port
    session.await_direct()
