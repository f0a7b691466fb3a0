"""Games as they are: those that listen, answer or search in ways of their own."""
import socket

import games
import pytest
from capture import Capture
from process import PATIENCE_S, until
from session import GAME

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
