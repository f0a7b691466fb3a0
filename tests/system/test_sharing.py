"""Who gets in with which code, and what the server and strangers can see."""
import signal
import socket

import pytest
import traffic
from capture import Capture
from lab import SERVER
from services import mappings, miniupnpd
from session import GAME, Session, echo_datagram


def with_one_wrong_character(invite, at):
    return invite[:at] + ("2" if invite[at] != "2" else "3") + invite[at + 1:]


def test_several_guests_come_and_go(lab, porthole, homes):
    lab.service("a", GAME)
    lab.home("c")
    host, invite = porthole.host("a", GAME, "--name", "Ann")
    guests = {name: porthole.join(name, invite, "--name", name)[0] for name in "bc"}
    for name, guest in guests.items():
        host.wait("peer", name=name, state="joined")
        ann = guest.wait("peer", name="Ann", state="joined")
        assert guest.wait("path", node=ann["node"])["rtt_ms"] >= 0
        assert lab.traffic(name, "many", GAME, 3)["ok"]
    guests["b"].wait("peer", name="c", state="joined")
    guests["c"].stop(signal.SIGINT)
    for member in host, guests["b"]:
        member.wait("peer", name="c", state="left")
    host.stop(signal.SIGINT)
    guests["b"].wait("notice", reason="host_away")


def test_an_invite_as_pasted_from_a_chat(porthole, homes):
    _, invite = porthole.host("a", GAME)
    code, server = invite.split("@")
    for pasted in (f' "{invite.upper().replace("-", "–", 1)}"\r\n', f"\u00a0`{invite}`.",
                   f"“{code.replace('0', 'O').replace('1', 'l')}@{server}”"):
        porthole.join("b", pasted)[0].stop()
    porthole.join("b", code, "--server", SERVER)


@pytest.mark.parametrize("at, reason", [(6, "no_such_room"), (14, "wrong_code")])
def test_one_wrong_character_gets_nothing(porthole, homes, at, reason):
    host, invite = porthole.host("a", 31337, "--name", "Ann")
    guest = porthole.run("b", "join", with_one_wrong_character(invite, at), status=1)
    assert [(event["event"], event["reason"]) for event in guest.seen] == [("error", reason)]
    assert "31337" not in guest.stdout and "Ann" not in guest.stdout and not host.events("peer")


def test_only_the_shared_port_and_protocol_can_be_reached(lab, porthole, homes):
    for port in GAME, GAME + 1:
        lab.service("a", port)
    _, invite = porthole.host("a", GAME)
    guest = porthole.start("b", "join", invite, "--listen", GAME + 1)
    assert [(each["protocol"], each["remote"]) for each in guest.wait("listening")["ports"]] == [("tcp", GAME)]
    with Capture(lab, "a") as capture:
        assert lab.traffic("b", "many", GAME + 1, 1)["ok"]
        with lab.inside("b"), socket.socket(type=socket.SOCK_DGRAM) as udp, pytest.raises(ConnectionRefusedError):
            udp.connect(("127.0.0.1", GAME + 1))
            echo_datagram(udp)
    dialled = {int.from_bytes(packet[22:24]) for packet in capture.packets if packet[16:20] == bytes([127, 0, 0, 1])}
    assert GAME in dialled and GAME + 1 not in dialled


@pytest.mark.parametrize("nat", ["cone", "noudp"])
def test_the_relay_sees_no_plaintext(lab, porthole, nat):
    lab.home("a", nat)
    lab.home("b", nat)
    porthole.serve()
    secret = b"the diamonds are under the bed "
    with Capture(lab, "srv") as capture:
        session = Session(porthole, "--relay", "--name", "Rumpelstiltskin")
        with session.connect() as tcp, session.flow() as udp:
            tcp.sendall(secret * 1000)
            assert traffic.receive(tcp, 1000 * len(secret)) == secret * 1000
            echo_datagram(udp)
            udp.send(secret)
            echo_datagram(udp)
    code = session.invite.split("@")[0].encode()
    assert capture.holds(code[:11]) and sum(map(len, capture.packets)) > 4000 * len(secret)
    for hidden in secret, b"Rumpelstiltskin", code[12:], code[12:].replace(b"-", b""):
        assert not capture.holds(hidden)


@pytest.mark.parametrize("shy", ["a", "b"])
def test_a_member_with_relay_reveals_no_address(lab, porthole, shy):
    """The other side tries every address that it learns, and the shy one's router would let it in."""
    routers = {name: lab.home(name, "full", ipv6=True) for name in "ab"}
    miniupnpd(lab, routers[shy])
    porthole.serve()
    lab.service("a", GAME)
    other, = set("ab") - {shy}
    with Capture(lab, other) as capture:
        host, invite = porthole.host("a", GAME, *["--relay"] * (shy == "a"))
        guest, port = porthole.join("b", invite, *["--relay"] * (shy == "b"))
        lab.traffic("b", "ping", port, 3)
    assert capture.holds(socket.inet_aton(SERVER))
    assert not any(map(capture.holds, [socket.inet_aton(routers[shy].wan), socket.inet_aton(routers[shy].address),
                                       socket.inet_pton(socket.AF_INET6, routers[shy].address6)]))
    assert {event["kind"] for member in (host, guest) for event in member.events("path")} == {"relayed"}
    assert mappings(routers[shy]) == []


def test_no_server_a_neighbour_joins_with_the_bare_code(lab, porthole):
    lab.neighbour("b", lab.home("a"))
    lab.service("a", GAME)
    host = porthole.start("a", "host", GAME)
    code = host.wait("hosting")["code"]
    host.wait("notice", reason="reach")
    guest, port = porthole.join("b", code)
    assert lab.traffic("b", "many", port, 3)["ok"]
    guest.wait("path", kind="direct")
    assert porthole.run("b", "join", with_one_wrong_character(code, 14), status=1).events("error")


@pytest.mark.parametrize("field", ["code", "invite"])
def test_no_server_and_no_network_a_second_terminal_joins(lab, porthole, field):
    lab.service("pc", GAME)
    _, port = porthole.join("pc", porthole.start("pc", "host", GAME).wait("hosting")[field])
    assert lab.traffic("pc", "many", port, 3)["ok"]


@pytest.mark.parametrize("protocol", ["UPnP", "NAT-PMP"])
def test_no_server_a_port_mapping_lets_a_friend_in(lab, porthole, protocol):
    home = lab.home("a")
    lab.home("b", "random")
    miniupnpd(lab, home, upnp=protocol == "UPnP", natpmp=protocol == "NAT-PMP")
    lab.service("a", GAME)
    host, _ = porthole.host("a", GAME, "--dht", "off", server=None)
    host.wait("notice", reach="mapped")  # a slow router's answer follows an invite for the LAN
    invite = host.events("hosting")[-1]["invite"]
    assert f"@{home.wan}" in invite
    guest, port = porthole.join("b", invite, "--dht", "off")
    assert lab.traffic("b", "many", port, 3)["ok"]
    guest.wait("path", where=lambda event: event["kind"] != "relayed")
    host.stop()
    assert mappings(home) == []


def test_no_server_a_public_address_lets_a_friend_in(lab, porthole):
    lab.home("b")
    lab.service("srv", GAME)
    _, port = porthole.join("b", porthole.host("srv", GAME, "--server-port", 7000, server=None)[1])
    assert lab.traffic("b", "many", port, 3)["ok"]


def test_no_server_ipv6_lets_a_friend_in(lab, porthole):
    """Beside addresses that do not work: deprecated, tentative, a proxy's and a phone's."""
    home = lab.home("a", "full", ipv6=True)
    lab.home("b", ipv6=True)
    lab.spaces["a"].ip(f"addr add {home.lan6}99/64 dev eth0 nodad preferred_lft 0", "addr add 198.18.0.1/16 dev eth0",
                       "addr add 192.0.0.4/29 dev eth0")
    lab.spaces["a"].sysctl("ipv6/conf/eth0/accept_dad", 1)
    lab.spaces["a"].sysctl("ipv6/conf/eth0/dad_transmits", 100)
    lab.spaces["a"].ip(f"addr add {home.lan6}98/64 dev eth0", f"route del default via {home.lan6}1",
                       f"route add 2001:db8::/40 via {home.lan6}1")
    session = Session(porthole, "--dht", "off", server=None)
    assert home.address6 in session.invite
    assert lab.traffic("b", "many", session.port, 3)["ok"]


def test_status_shows_who_is_here_and_forgets_the_dead(lab, porthole, homes):
    session = Session(porthole, "--name", "\033[31mAnn")
    session.await_direct()
    room, = porthole.run("b", "status").events("room")
    member, = room["members"]
    assert (room["invite"], room["hosting"], room["host"]) == (session.invite, False, member["node"])
    assert "?[31mAnn (host): punched" in porthole.run("b", "status", json=False).stdout
    session.host.kill()
    assert porthole.run("a", "status").events("idle")


def test_the_code_stays_until_a_new_one_is_asked_for(lab, porthole, homes):
    def invite(*flags):
        host, text = porthole.host("a", GAME, *flags)
        host.stop()
        return text

    first = invite()
    assert invite() == first != invite("--new-code") == invite()
    kept, = (lab.dir / "a/.local/share/porthole/codes").iterdir()
    kept.write_text(kept.read_text()[:20])
    assert str(kept) in porthole.run("a", "host", GAME, status=1).wait("error", reason="damaged")["message"]


def test_the_qr_code_holds_the_invite(lab, porthole):
    host = porthole.start("pc", "host", GAME, "--qr", json=False)
    invite = host.wait_text(r"porthole join (\S+)\n")[1]
    host.stop()
    lines = [line for line in host.stdout.splitlines() if line.startswith("█")]
    rows = [[cell not in light for cell in line] for line in lines for light in ("█▀", "█▄")]
    picture = [" ".join(str(int(dark)) for dark in row for _ in range(4)) for row in rows for _ in range(4)]
    (lab.dir / "qr.pbm").write_text(f"P1 {4 * len(rows[0])} {len(picture)}\n" + "\n".join(picture))
    assert lab.run("pc", "zbarimg", "-q", "--raw", "--nodbus", lab.dir / "qr.pbm").stdout.strip() == invite
