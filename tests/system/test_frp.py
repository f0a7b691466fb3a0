"""`game create` and `game join`: with each other, and against a peer that is played here byte by byte."""
import json
import socket
import struct
import urllib.request

import pytest
import traffic
from lab import SERVER, Link
from porthole import local_port
from process import PATIENCE_S, until
from session import GAME


def create(porthole, *flags):
    host = porthole.start("a", "game", "create", "--service", f"127.0.0.1:{GAME}", "--server", SERVER, *flags)
    return host, host.wait("hosting")["code"]


def pair(lab, porthole, *flags, nat="full", link=None, guest_flags=None):
    lab.home("a", nat, link)
    lab.home("b", nat)
    porthole.serve()
    lab.service("a", GAME)
    host, room = create(porthole, *flags)
    guest = porthole.start("b", "game", "join", room, "--server", SERVER, *(guest_flags or flags))
    return host, guest, local_port(guest.wait("listening"))


def echo(lab, port, size):
    with lab.inside("b"), traffic.connect(port, traffic.ECHO) as s:
        traffic.round_trip_ms(s, size)


@pytest.mark.parametrize("nat, flags, kind", [("full", [], "punched"), ("full", ["--key", "k"], "punched"),
                                              ("full", ["--relay", "--key", "k"], "relayed"),
                                              ("random", [], "relayed"), ("noudp", [], "relayed")])
def test_connections_in_turn(lab, porthole, nat, flags, kind):
    host, guest, port = pair(lab, porthole, *flags, nat=nat, link=Link(2, loss_percent=1))
    before = lab.server_bytes()
    for size in 1, 200_000, 10:
        echo(lab, port, size)
    assert (lab.server_bytes() - before > 200_000) == (kind == "relayed")
    assert [each.wait("path")["kind"] for each in (host, guest)] == [kind] * 2
    assert bool(guest.events("notice", reason="weak_key")) == ("--key" in flags)
    assert bool(guest.events("notice", reason="plaintext_relay")) == ("--relay" in flags)
    guest.stop()
    assert host.finish() == 0


def test_max_conns_ends_the_session(lab, porthole):
    host, guest, port = pair(lab, porthole, "--max-conns", 2)
    for _ in range(2):
        echo(lab, port, 100)
    assert (host.finish(), guest.finish()) == (0, 0)


def test_another_key_is_named(lab, porthole):
    host, _, port = pair(lab, porthole, "--key", "one", guest_flags=["--key", "two"])
    with lab.inside("b"), traffic.connect(port, traffic.ECHO):
        assert "--key" in host.wait("error")["message"]


def test_frp_shs_config_file_and_an_unknown_room(lab, porthole):
    lab.home("a")
    porthole.serve()
    (lab.dir / "frp.toml").write_text(f'signaling_addr = "http://{SERVER}:8080"\nrelay_addr = "{SERVER}:8081"\n'
                                      f'signaling_udp = "{SERVER}:8081"\n')
    run = porthole.run("a", "-c", lab.dir / "frp.toml", "game", "join", "game-000000", status=1)
    assert run.events("error", reason="no_such_room") and not run.events("notice", reason="unknown_setting")


def call(path, body=None):
    with urllib.request.urlopen(f"http://{SERVER}:8080{path}", body and json.dumps(body).encode(), PATIENCE_S) as got:
        return json.load(got)


def udp_at(port):
    s = socket.socket(type=socket.SOCK_DGRAM)
    s.settimeout(PATIENCE_S)
    s.bind((SERVER, port))
    return s


def frs1(flags, seq, ack, payload=b""):
    return b"FRS1" + struct.pack(">BIIH", flags, seq, ack, len(payload)) + payload


def next_with(s, start):
    while not (datagram := s.recv(2000)).startswith(start):
        pass
    return datagram


def test_the_hosts_wire(lab, porthole):
    lab.home("a")
    porthole.serve()
    lab.service("a", GAME)
    host, room = create(porthole, "--spread", 1)
    with lab.inside("srv"), udp_at(52000) as peer, udp_at(51999) as below:  # 52001 answers with ICMP errors
        call(f"/room/{room}/join", {"addr": f"{SERVER}:52000"})
        punch, there = peer.recvfrom(100)
        assert punch.startswith(b"PUNCH ") and below.recv(100) == punch
        peer.sendto(punch, there)  # its own, as a hairpin would reflect it
        peer.sendto(b"PUNCH 0badcafe", there)
        assert next_with(peer, b"ACK") == b"ACK 0badcafe"
        peer.sendto(frs1(1, 1, 1, b"\0\0\0\3oldCNEW\0\0\0\3" + traffic.ECHO + b"hi"), there)
        assert next_with(peer, b"FRS1\1") == frs1(1, 1, 2, b"\0\0\0\2hi")
        peer.sendto(frs1(1, 2, 2, bytes(4)), there)
        assert next_with(peer, b"FRS1\1\0\0\0\2") == frs1(1, 2, 3, bytes(4))
        peer.sendto(frs1(2, 3, 3), there)
        next_with(peer, frs1(0, 3, 4))
        assert host.finish() == 0
        with pytest.raises(urllib.error.HTTPError, match="404"):
            call(f"/room/{room}")


def test_the_peer_is_followed_to_a_new_address_and_a_stray_frame_is_not(lab, porthole):
    lab.home("a", "full")
    porthole.serve()
    lab.service("a", GAME)
    _, room = create(porthole, "--spread", 0)
    with lab.inside("srv"), udp_at(52000) as peer, udp_at(53000) as moved, udp_at(54000) as stray:
        call(f"/room/{room}/join", {"addr": f"{SERVER}:52000"})
        there = peer.recvfrom(100)[1]
        peer.sendto(frs1(1, 1, 1, b"CNEW\0\0\0\3" + traffic.ECHO + b"hi"), there)
        assert next_with(peer, b"FRS1\1") == frs1(1, 1, 2, b"\0\0\0\2hi")
        moved.sendto(frs1(1, 2, 2, b"\0\0\0\2ho"), there)
        stray.sendto(frs1(0, 3, 900), there)
        stray.sendto(frs1(0, 900, 2), there)
        for _ in range(3):  # it is repeated until it is acknowledged
            assert next_with(moved, b"FRS1\1") == frs1(1, 2, 3, b"\0\0\0\2ho")


def test_a_guest_at_the_relay_still_goes_direct_when_the_host_turns_up(lab, porthole):
    lab.home("b", "full")
    porthole.serve()
    with lab.inside("srv"), udp_at(52000) as peer, socket.create_server((SERVER, 9000)) as relay:
        room = call("/room/create", {"prefix": "game", "ttl": 60, "addr": f"{SERVER}:52000"})["room_id"]
        guest = porthole.start("b", "game", "join", room, "-s", SERVER, "--relay-addr", f"{SERVER}:9000")
        there = until(lambda: call(f"/room/{room}")["guest_addr"], "the guest").split(":")
        relay.settimeout(PATIENCE_S)
        with relay.accept()[0] as caller:
            assert caller.makefile("rb").readline() == f"HELLO {room} GUEST\r\n".encode()
            caller.sendall(b"WAIT\r\n")
            peer.sendto(frs1(0, 1, 1), (there[0], int(there[1])))
            assert guest.wait("path")["kind"] == "punched"
        guest.kill()
