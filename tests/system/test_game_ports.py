"""Games as they are: those that listen, answer or search in ways of their own."""
import socket
import sys

import games
import pytest
from capture import Capture
from process import PATIENCE_S, until
from session import GAME
from worlds import make_world

pytestmark = pytest.mark.usefixtures("homes")


def udp_socket(lab, machine, address="0.0.0.0", port=0):
    with lab.inside(machine):
        made = socket.socket(type=socket.SOCK_DGRAM)
    made.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
    made.settimeout(PATIENCE_S)
    made.bind((address, port))
    return made


def test_a_game_that_listens_only_on_the_lan_address(lab, porthole, homes):
    lab.service("c", GAME, lab.neighbour("c", homes[0]))
    porthole.join("b", porthole.host("c", GAME, f"{GAME}/udp")[1])
    assert lab.traffic("b", "many", GAME, 3)["ok"]
    assert lab.traffic("b", "datagrams", GAME, 100)["back"] == [100]


def test_the_wrong_protocol_is_named(lab, porthole):
    host, _ = porthole.host("a", 30000)
    host.wait("notice", reason="nothing_listening")
    with udp_socket(lab, "a", port=30000):
        assert "30000/udp" in host.wait("notice", reason="wrong_protocol")["message"]


def test_ports_that_belong_together_move_together(lab, porthole):
    _, invite = porthole.host("a", "2456-2458/udp", 7777, "7777/udp", "24454/udp")
    with udp_socket(lab, "b", port=2456), udp_socket(lab, "b", port=2459), udp_socket(lab, "b", port=7777):
        guest, _ = porthole.join("b", invite)
    assert [each["port"] for each in guest.events("listening")[0]["ports"]] == [2460, 2461, 2462, 7778, 7778, 24454]


@pytest.mark.parametrize("trouble", ["port_taken", "no_ipv6"])
def test_a_guest_who_knows_the_world_comes_back_to_another_loopback(lab, porthole, trouble):
    lab.service("a", GAME)
    _, invite = porthole.host("a", GAME, "--world", make_world(lab.dir / "Valley", 1))
    guest, _ = porthole.join("b", invite)
    guest.wait("synced")
    guest.stop()
    if trouble == "port_taken":
        lab.service("b", GAME)
    else:
        lab.run("b", "ip", "-6", "address", "flush", "dev", "lo")
    guest, port = porthole.join("b", invite)
    assert port == GAME + (trouble == "port_taken")
    assert lab.traffic("b", "many", port, 3)["ok"]
    guest.stop()


def test_a_game_that_answers_from_another_port(lab, porthole):
    with udp_socket(lab, "a", port=GAME) as game, udp_socket(lab, "a") as side, udp_socket(lab, "b") as client:
        host, invite = porthole.host("a", f"{GAME}/udp")
        porthole.join("b", invite)
        client.sendto(b"hello", ("127.0.0.1", GAME))
        player = game.recvfrom(100)[1]
        lab.run("a", sys.executable, "-c", "import socket, time; s = socket.socket(type=socket.SOCK_DGRAM); "
                f"s.sendto(b'another program', {player}); time.sleep(1)")
        host.wait("notice", reason="stray_answer")
        side.sendto(b"go on here", player)
        answer, answered_from = client.recvfrom(100)
        assert answer == b"go on here"
        client.sendto(b"to the side", answered_from)
        client.sendto(b"to the first", ("127.0.0.1", GAME))
        assert side.recvfrom(100) == (b"to the side", player)
        assert game.recvfrom(100) == (b"to the first", player)


def test_forges_beacon_is_heard_over_ipv6(lab, porthole):
    lab.home("forge", ipv6=True)
    host, _ = porthole.host("forge")
    with lab.inside("forge"), socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as game:
        def announce():
            game.sendto(b"[MOTD]ana - Modded[/MOTD][AD]41234[/AD]", ("ff75:230::60", 4445))
            return host.events("notice", reason="lan_world")

        assert "41234" in until(announce, "the world")[0]["message"]


@pytest.mark.parametrize("everyone", ["255.255.255.255", "{lan}255"])
def test_a_broadcast_finds_the_game_only_from_the_guests_own_machine(lab, porthole, homes, everyone):
    own = lab.neighbour("guest", homes[1])
    target = everyone.format(lan=homes[1].lan), GAME
    with udp_socket(lab, "a", port=GAME) as game, udp_socket(lab, "guest") as client, udp_socket(lab, "b") as stranger:
        porthole.join("guest", porthole.host("a", f"{GAME}/udp")[1])
        stranger.sendto(b"stranger", target)
        stranger.sendto(b"stranger", (own, GAME))
        client.sendto(b"anyone?", target)
        question, player = game.recvfrom(100)
        assert question == b"anyone?"
        game.sendto(b"here", player)
        answer, listed = client.recvfrom(100)
        assert (answer, listed) == (b"here", ("127.0.0.1", GAME))
        client.sendto(b"let me in", listed)
        assert game.recvfrom(100) == (b"let me in", player)


def test_teeworlds_lists_the_hosts_server(lab, porthole):
    games.teeworlds_server(lab, "a", "Ana's arena")
    porthole.join("b", porthole.host("a", "8303/udp")[1])
    with Capture(lab, "b") as seen:  # the client logs nothing of its list, and asks for a name only after a handshake
        games.teeworlds_client(lab, "b").wait_text("broadcasting for servers", 3 * PATIENCE_S)
        until(lambda: seen.holds(b"Ana's arena"), "the server's entry")
