"""A bare code across NATs, through a DHT of real nodes."""
import os
import signal
import socket

import dht
import pytest
import traffic
from capture import Capture
from clock import Clock
from lab import DHT_NETWORK, SERVER, Link
from porthole import local_port
from process import until
from session import GAME, Player, Session
from worlds import NOTEBOOK, make_world, say


@pytest.fixture
def nodes(lab):
    return dht.libtorrent(lab, nodes=12, dead=4)


def bare_session(lab, porthole, host="cone", guest="cone", *flags):
    routers = lab.home("a", host, Link(5)), lab.home("b", guest, Link(5))
    session = Session(porthole, *flags, server=None)
    assert "@" not in session.invite
    return session, routers


def dht_packets(capture):
    network = socket.inet_aton(DHT_NETWORK + "0")[:3]
    return [packet for packet in capture.packets if packet[0] >> 4 == 4 and packet[16:19] == network]


def with_wrong_secret(code):
    return code[:-1] + ("2" if code[-1] != "2" else "3")


@pytest.mark.parametrize("host, guest", [("leaky", "leaky"), ("seq", "seq"), ("random", "cone")])
def test_two_homes_meet(lab, porthole, nodes, host, guest):
    session, _ = bare_session(lab, porthole, host, guest)
    assert lab.traffic("b", "many", session.port, 3)["ok"]
    assert session.guest.wait("path")["kind"] == "punched"
    session.host.wait("notice", reason="reach", reach="dht")
    assert dht.dropped_queries(nodes) == 0


def test_the_lab_notices_a_ban(lab, nodes):
    with lab.inside("srv"), socket.socket(type=socket.SOCK_DGRAM) as s:
        for _ in range(60):
            s.sendto(b"d1:ad2:id20:" + bytes(20) + b"e1:q4:ping2:roi1e1:t2:aa1:y1:qe", (f"{DHT_NETWORK}100", 6881))
    until(lambda: dht.dropped_queries(nodes), "libtorrent to drop a query")


def test_nodes_see_one_size_and_nothing_readable(lab, porthole, nodes):
    with Capture(lab, "dht") as capture:
        session, routers = bare_session(lab, porthole, "cone", "cone", "--name", "Rumpelstiltskin")
    queries = [packet[28:] for packet in dht_packets(capture) if packet[12:15] != packet[16:19] and packet[28:]]
    puts = [query for query in queries if b"1:q3:put" in query]
    assert puts and all(b"1:v880:" in put for put in puts) and all(b"2:roi1e" in query for query in queries)
    node = bytes.fromhex(session.guest.wait("peer")["node"])
    for hidden in b"Rumpelstiltskin", session.invite[5:11].encode(), node, socket.inet_aton(routers[0].address):
        assert not capture.holds(hidden)


def test_two_strict_nats_are_told_so_and_a_third_member_relays(lab, porthole, nodes):
    for name, nat in ("a", "random"), ("b", "random"), ("c", "cone"):
        lab.home(name, nat)
    lab.service("a", GAME)
    host, code = porthole.host("a", GAME, server=None)
    error = porthole.run("b", "join", code, status=1, seconds=40).wait("error", cause="no_path")
    assert "strict routers" in error["message"] and "strict routers" in host.wait("notice", reason="no_path")["message"]

    third, _ = porthole.join("c", code, "--name", "Cy")
    guest, port = porthole.join("b", code)
    secret = b"the diamonds are under the bed " * 1000
    with Capture(lab, "c") as capture, lab.inside("b"), traffic.connect(port, traffic.ECHO) as s:
        s.sendall(secret)
        assert traffic.receive(s, len(secret)) == secret
    assert sum(map(len, capture.packets)) > 4 * len(secret) and not capture.holds(secret[:30])
    assert guest.wait("path", kind="relayed")["via"] == host.events("peer", name="Cy")[0]["node"]


def test_a_member_who_is_nearer_than_the_server_relays(lab, porthole):
    for name, nat in ("a", "random"), ("b", "random"), ("c", "cone"):
        lab.home(name, nat)
    lab.data_centre("far", f"{DHT_NETWORK}1", "2001:db8:ffff::1", Link(40))
    lab.spaces["far"].ip(f"addr add {DHT_NETWORK}9/24 dev wan")
    porthole.start("far", "serve").wait("ready")
    session = Session(porthole, server=f"{DHT_NETWORK}9")
    with Player(session) as player:
        third, _ = porthole.join("c", session.invite)
        assert session.guest.wait("path", where=lambda event: "via" in event)["kind"] == "relayed"
        player.await_progress()
        third.kill()
        session.guest.wait("path", kind="relayed", where=lambda event: "via" not in event)
        player.await_progress()


def test_both_get_new_addresses_at_once(lab, porthole, nodes):
    session, routers = bare_session(lab, porthole, "leaky", "cone")
    with Player(session) as player:
        for router in routers:
            router.change_address()
        player.await_progress()


def test_a_host_that_starts_with_no_network_is_found_once_it_has_one(lab, porthole, nodes):
    lab.machine("a")
    lab.home("b")
    lab.service("a", GAME)
    host, code = porthole.host("a", GAME, server=None)
    host.wait("notice", reason="reach", reach="machine")
    lab.plug("a", lab.router("a-r"))
    host.wait("notice", reason="reach", reach="dht")
    assert lab.traffic("b", "many", porthole.join("b", code)[1], 3)["ok"]
    assert len(host.events("hosting")) == 1


def test_blocked_udp_and_a_wrong_code_are_told_apart(lab, porthole, nodes):
    home = lab.home("a")
    home.drop("oifname wan meta l4proto udp")
    lab.neighbour("n", home)
    lab.home("b", "noudp")
    lab.home("c")
    host, code = porthole.host("a", GAME, server=None)
    blocked, mistaken = porthole.start("b", "join", code), porthole.start("c", "join", with_wrong_secret(code))
    porthole.join("n", code)
    assert "block UDP" in host.wait("notice", reason="reach", reach="lan", cause="no_dht")["message"]
    assert "--server" in blocked.wait("error", reason="no_such_room", cause="no_dht")["message"]
    assert "Check the code" in mistaken.wait("error", reason="no_such_room")["message"]
    assert (blocked.finish(), mistaken.finish()) == (1, 1)


@pytest.mark.parametrize("flags", [("--server", SERVER), ("--dht", "OFF"), ("--server-port", 7000), ("--relay",)],
                         ids=str)
def test_no_packet_goes_to_the_dht_unless_the_invite_is_bare(lab, porthole, flags):
    lab.home("b")
    dht.addresses(lab, 1)
    porthole.serve()
    lab.service("srv", GAME)
    with Capture(lab, "net") as capture:
        _, invite = porthole.host("srv", GAME, *flags, server=None)
        assert lab.traffic("b", "many", porthole.join("b", invite)[1], 3)["ok"]
        assert "@" in invite and not dht_packets(capture)
        porthole.start("b", "join", with_wrong_secret(invite.split("@")[0]))
        until(lambda: dht_packets(capture), "a bare code to be looked for")


def test_nodes_are_remembered_when_the_first_contact_is_down(lab, porthole, nodes):
    session, routers = bare_session(lab, porthole)
    until(lambda: all((lab.dir / name / ".local/state/porthole/dht-nodes").exists() for name in "ab"), "the files")
    for member, router in zip((session.guest, session.host), routers):
        member.stop()
        router.drop(f"ip daddr {DHT_NETWORK}100")
    assert porthole.host("a", GAME, f"{GAME}/udp", server=None)[1] == session.invite
    porthole.join("b", session.invite)


def test_ipv6_alone(lab, porthole):
    dht.libtorrent(lab, nodes=8, ipv6=True)
    for name in "ab":
        lab.home(name, ipv4=False, ipv6=True)
    assert lab.traffic("b", "many", Session(porthole, server=None).port, 3)["ok"]


def test_another_implementation(lab, porthole):
    """It does not say how it sees us, so the host needs an address of its own."""
    dht.bittorrent_dht(lab)
    lab.home("a", "full", ipv6=True)
    lab.home("b", ipv6=True)
    session = Session(porthole, server=None)
    assert "@" not in session.invite and lab.traffic("b", "many", session.port, 3)["ok"]


def test_nodes_that_lie_replay_or_never_answer(lab, porthole, nodes):
    trap = lab.neighbour("n", lab.home("a"))
    lab.home("b")
    lab.service("a", GAME)
    liars, contacts = dht.liars(lab, trap)
    with lab.inside("n"), socket.socket(type=socket.SOCK_DGRAM) as neighbour:
        neighbour.bind((trap, 6881))
        host, code = porthole.host("a", GAME, "--dht", contacts, server=None)
        assert lab.traffic("b", "many", porthole.join("b", code, "--dht", contacts)[1], 3)["ok"]
        with pytest.raises(BlockingIOError):
            neighbour.recv(2000, socket.MSG_DONTWAIT)
    assert {event["fault"] for event in liars.events("asked", query="put")} >= {"forgets", "replays"}


def test_a_wrong_clock_hides_nothing(lab, porthole, nodes):
    clock = Clock(lab.dir)
    clock.skip(400 * 24 * 3600)
    lab.home("a")
    lab.home("b")
    code = porthole.start("a", "host", GAME, env=clock.env).wait("hosting")["code"]
    porthole.join("b", code)


class Pair:
    """Machine "a" hosts the notebook, and "b" holds a copy and offers to take over."""

    def __init__(self, lab, porthole):
        self.routers = lab.home("a"), lab.home("b")
        self.arguments = GAME, "--world", make_world(lab.dir / "Valley", 2), "--run", NOTEBOOK, "--every", 1
        self.a, self.code = porthole.host("a", *self.arguments, "--name", "Ana", server=None)
        self.b, self.port = porthole.join("b", self.code, "--run", NOTEBOOK, "--world", lab.dir / "b/save")
        self.b.wait("synced")
        self.b.skip_events()
        say(lab, "b", self.port, "one", "save")
        self.b.wait("synced")


def test_two_are_enough_for_a_handover_and_the_code_stays(lab, porthole, nodes):
    pair = Pair(lab, porthole)
    pair.a.stop(signal.SIGINT)
    assert pair.b.wait("hosting")["invite"] == pair.code
    pair.b.wait("notice", reason="reach", reach="dht")
    back = porthole.start("a", "host", *pair.arguments)
    assert say(lab, "a", local_port(back.wait("listening"))) == ["one"]


def test_two_are_enough_for_a_takeover_but_not_for_one_who_is_cut_off(lab, porthole, nodes):
    """Two rooms wait out the same silence: one's host has crashed, and the other's guest has lost its network."""
    pair = Pair(lab, porthole)
    lab.home("c")
    router = lab.home("d")
    _, code = porthole.host("c", GAME, "--world", make_world(lab.dir / "Hill", 2), "--run", NOTEBOOK, "--every", 1,
                            server=None)
    cut_off, port = porthole.join("d", code, "--run", NOTEBOOK, "--world", lab.dir / "d/save")
    cut_off.wait("synced")
    router.cut()
    until(lambda: porthole.run("d", "status").events("room")[0]["members"][0]["silent_ms"] > 3000, "a head start")
    for pid in lab.spaces["a"].pids():
        os.kill(pid, signal.SIGKILL)
    assert pair.b.wait("hosting", seconds=60)["invite"] == pair.code
    assert say(lab, "b", pair.port) == ["one"]
    router.mend()
    assert say(lab, "d", port, "back") == ["back"]
    assert not cut_off.events("hosting") and not cut_off.events("notice", reason="taking_over")


def test_a_following_daemon_lets_a_newcomer_in(lab, porthole, nodes):
    for name in "abc":
        lab.home(name)
    host, code = porthole.host("a", GAME, "--world", make_world(lab.dir / "Valley", 2), "--run", NOTEBOOK, "--every", 1,
                               server=None)
    daemon = porthole.start("b", "daemon")
    daemon.wait("ready")
    porthole.run("b", "world", "follow", code)
    daemon.wait("synced")
    host.stop(signal.SIGINT)
    newcomer = porthole.start("c", "join", code, "--run", NOTEBOOK, "--world", lab.dir / "c/save")
    assert newcomer.wait("hosting")["code"] == code
