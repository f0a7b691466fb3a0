"""What passes between a guest's local ports and the host's game."""
import os
import socket
import struct
import time

import games
import pytest
import traffic
from porthole import SANITIZED, local_port
from process import PATIENCE_S
from session import GAME, Session, echo_datagram

pytestmark = pytest.mark.usefixtures("homes")


@pytest.fixture
def session(porthole):
    return Session(porthole)


@pytest.fixture
def ends(lab, porthole):
    """Makes connections through the tunnel, and returns both ends of each: the client's and the game's."""
    with lab.inside("a"):
        listener = socket.create_server(("127.0.0.1", GAME))
    listener.settimeout(PATIENCE_S)
    host, invite = porthole.host("a", GAME)
    guest, port = porthole.join("b", invite)

    def connect():
        with lab.inside("b"):
            client = socket.create_connection(("127.0.0.1", port), PATIENCE_S)
        game = listener.accept()[0]
        game.settimeout(PATIENCE_S)
        return client, game

    connect.members = host, guest
    with listener:
        yield connect


def test_a_late_large_answer_follows_a_half_close(lab, ends):
    client, game = ends()
    client.sendall(b"question")
    client.shutdown(socket.SHUT_WR)
    assert game.makefile("rb").read() == b"question"
    time.sleep(2)
    answer = os.urandom(1 << 20)
    for start in range(0, len(answer), 1 << 16):
        game.sendall(answer[start:start + (1 << 16)])
        if start + (1 << 16) == len(answer):
            game.close()
        assert traffic.receive(client, 1 << 16) == answer[start:start + (1 << 16)]
    assert client.recv(1) == b""


def test_the_game_may_speak_first_and_half_close_first(ends):
    client, game = ends()
    game.sendall(b"banner")
    game.shutdown(socket.SHUT_WR)
    assert client.makefile("rb").read() == b"banner"
    client.sendall(b"last words")
    client.close()
    assert game.makefile("rb").read() == b"last words"


@pytest.mark.parametrize("side", [0, 1])
def test_a_reset_arrives_as_a_reset(ends, side):
    pair = ends()
    pair[side].setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    pair[side].close()
    with pytest.raises(ConnectionResetError):
        pair[1 - side].recv(1)


def test_a_client_that_never_reads_holds_up_only_its_own_connection(ends):
    stalled, writer = ends()
    before = [member.rss_mb() for member in ends.members]
    writer.settimeout(2)
    written = 0
    with pytest.raises(TimeoutError):
        while written < 1 << 30:
            written += writer.send(traffic.BLOCK)
    assert written < 64 << 20  # most of it lies in the kernel's socket buffers
    if not SANITIZED:
        assert all(member.rss_mb() - was < 24 for member, was in zip(ends.members, before))
    client, game = ends()
    for _ in range(100):
        game.sendall(traffic.BLOCK[:50000])
        assert traffic.receive(client, 50000) == traffic.BLOCK[:50000]
    assert len(traffic.receive(stalled, written)) == written


@pytest.mark.parametrize("side", [0, 1])
def test_two_small_writes_do_not_wait_for_a_delayed_acknowledgement(ends, side):
    """Nagle's algorithm would add 40 ms to every round, so one quick round in a hundred clears it, however busy the
    machine."""
    pair = ends()
    sender, receiver = pair[side], pair[1 - side]
    sender.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    times = []
    for _ in range(120):
        start = time.monotonic()
        receiver.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 0)
        for byte in b"a", b"b":
            sender.sendall(byte)
            assert receiver.recv(1) == byte
        times.append(time.monotonic() - start)
        receiver.sendall(b"!")
        assert sender.recv(1) == b"!"
    assert min(times[20:]) < 0.035


def test_datagrams_of_every_size(lab, session):
    sizes = [0, 1, 1472, 1501, 9000, 65507, 10]
    assert lab.traffic("b", "datagrams", session.udp_port, *sizes)["back"] == sizes


def test_each_udp_client_gets_its_own_answers(session):
    flows = [session.flow() for _ in range(20)]
    for flow in flows:
        echo_datagram(flow)


def test_500_connections_and_a_large_upload(lab, session):
    assert lab.traffic("b", "many", session.port, 500)["ok"]
    assert lab.traffic("b", "halfclose", session.port, 20)["ok"]


def test_one_code_shares_a_game_port_and_a_voice_port(lab, porthole):
    lab.service("a", GAME)
    lab.service("a", 24454)
    guest, _ = porthole.join("b", porthole.host("a", GAME, "24454/udp")[1])
    ports = guest.events("listening")[0]["ports"]
    assert [(each["protocol"], each["remote"], each["address"], each["port"]) for each in ports] == [
        ("tcp", GAME, "127.0.0.1", GAME), ("udp", 24454, "127.0.0.1", 24454)]
    assert lab.traffic("b", "many", GAME, 1)["ok"]
    assert lab.traffic("b", "datagrams", 24454, 100)["back"] == [100]


@pytest.mark.parametrize("game_address", ["127.0.0.1", "::1"])
def test_both_loopback_families_work_at_both_ends(lab, porthole, game_address):
    lab.service("a", GAME, game_address)
    porthole.join("b", porthole.host("a", GAME, f"{GAME}/udp")[1])
    for family, address in (socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1"):
        with lab.inside("b"), traffic.connect(GAME, traffic.ECHO, address) as tcp, \
                socket.socket(family, socket.SOCK_DGRAM) as udp:
            traffic.round_trip_ms(tcp)
            udp.connect((address, GAME))
            echo_datagram(udp)


def test_the_game_may_run_on_another_machine_of_the_home(lab, porthole, homes):
    console = lab.neighbour("console", homes[0])
    lab.service("console", GAME, console)
    porthole.join("b", porthole.host("a", f"{console}:{GAME}", f"{console}:{GAME}/udp")[1])
    assert lab.traffic("b", "many", GAME, 1)["ok"]
    assert lab.traffic("b", "datagrams", GAME, 100)["back"] == [100]


def test_the_game_starts_late_and_restarts(lab, porthole):
    host, invite = porthole.host("a", GAME, f"{GAME}/udp")
    assert str(GAME) in host.wait("notice", reason="nothing_listening")["message"]
    porthole.join("b", invite)
    with lab.inside("b"):
        flow = socket.socket(type=socket.SOCK_DGRAM)
    flow.connect(("127.0.0.1", GAME))
    for _ in range(2):
        flow.send(b"anyone?")
        with lab.inside("b"), pytest.raises((ConnectionError, EOFError)), traffic.connect(GAME, traffic.ECHO) as early:
            traffic.round_trip_ms(early)
        game = lab.service("a", GAME)
        assert lab.traffic("b", "many", GAME, 1)["ok"]
        echo_datagram(flow)
        game.kill()


@pytest.mark.parametrize("game_runs", [True, False])
def test_a_guest_on_the_hosts_machine_leaves_the_games_port_alone(lab, porthole, game_runs):
    if game_runs:
        lab.service("a", GAME)
    guest, port = porthole.join("a", porthole.host("a", GAME, f"{GAME}/udp")[1])
    listening = guest.events("listening")[0]
    assert GAME not in [each["port"] for each in listening["ports"]]
    assert str(port) in listening["message"]
    if not game_runs:
        lab.service("a", GAME)
    assert lab.traffic("a", "many", port, 1)["ok"]
    assert lab.traffic("a", "datagrams", local_port(listening, protocol="udp"), 100)["back"] == [100]


def test_a_taken_port_is_avoided_unless_it_was_asked_for(lab, porthole):
    lab.service("a", GAME)
    _, invite = porthole.host("a", GAME)
    with lab.inside("b"), socket.create_server(("127.0.0.1", GAME)):
        assert porthole.run("b", "join", invite, "--listen", GAME, status=1).events("error", reason="port_in_use")
        _, port = porthole.join("b", invite)
        assert port != GAME and lab.traffic("b", "many", port, 1)["ok"]
    assert porthole.join("b", invite, "--listen", 6001)[1] == 6001
    assert lab.traffic("b", "many", 6001, 1)["ok"]


def test_each_guest_has_an_address_of_its_own_in_the_game(lab, porthole, session):
    def seen_as(machine):
        with lab.inside(machine), traffic.connect(GAME, traffic.WHO) as s:
            return s.recv(100).decode()

    lab.home("c")
    other, _ = porthole.join("c", session.invite)
    addresses = seen_as("b"), seen_as("c")
    assert len({"127.0.0.1", *addresses}) == 3 and all(address.startswith("127.") for address in addresses)
    other.stop()
    porthole.join("c", session.invite)
    assert (seen_as("b"), seen_as("c")) == addresses  # or joining again would lift a ban


def test_minetest(lab, porthole):
    server = games.minetest_server(lab, "a", games.minetest_world(lab.dir / "world"))
    _, port = porthole.join("b", porthole.host("a", f"{games.MINETEST_PORT}/udp")[1])
    games.minetest_client(lab, "b", port)
    server.wait_text("VISIT joins=1 found=air")


def test_openttd(lab, porthole):
    server = games.openttd_server(lab, "a")
    _, port = porthole.join("b", porthole.host("a", games.OPENTTD_PORT)[1])
    games.openttd_client(lab, "b", port)
    server.wait_text("alice has started a new company")
