"""`serve`, spoken to directly: Porthole's rooms and relay, their limits, and frp-sh's probe, routes and relay."""
import http.client
import http.server
import json
import re
import socket
import threading
import time

import pytest
import rooms
import traffic
from lab import SERVER
from process import PATIENCE_S, until
from rooms import Member, Room
from session import GAME, Player, Session

AT = (SERVER, 8080)


@pytest.fixture
def serve(lab, porthole):
    """Starts a server; the test's own sockets are then on its machine."""
    with lab.inside("srv"):
        yield porthole.serve


def ask(method, path, body=None):
    connection = http.client.HTTPConnection(*AT, timeout=PATIENCE_S)
    connection.request(method, path, body if isinstance(body, (bytes, type(None))) else json.dumps(body))
    answer = connection.getresponse()
    text = answer.read().decode()
    return answer.status, json.loads(text) if text.startswith("{") else text


def create(ttl=60):
    return ask("POST", "/room/create", {"prefix": "game", "ttl": ttl, "addr": "1.2.3.4:5"})[1]["room_id"]


def hello(line):
    s = socket.create_connection((SERVER, 8081), PATIENCE_S)
    s.sendall(line.encode())
    answer = b""
    while not answer.endswith(b"\n"):
        answer += traffic.receive(s, 1)
    return s, answer.decode()


def test_arrivals_and_departures_are_pushed(serve):
    serve()
    room = Room()
    first, second = Member(AT, room, create=True), Member(AT, room)
    assert list(second.others) == [first.node] and first.expect(rooms.ARRIVED)[:16] == second.node
    second.socket.close()
    assert first.expect(rooms.DEPARTED) == second.node + b"\0"
    first.socket.close()
    until(lambda: Member(AT, room).refusal == "no_such_room", "the empty room to go")


def test_only_the_room_key_opens_a_room_and_no_id_can_be_squatted(serve):
    serve()
    room = Room()
    squatter, owner = Member(AT, Room(room.id), create=True), Member(AT, room, create=True)
    assert (squatter.refusal, owner.refusal, owner.others) == (None, None, {})
    assert Member(AT, Room(room.id)).refusal == "wrong_code"
    assert Member(AT, room, signer=squatter.key).refusal == "malformed"


def test_a_node_that_enters_again_replaces_itself(serve):
    serve("--max-members", 2)
    room = Room()
    witness, old = Member(AT, room, create=True), Member(AT, room)
    assert Member(AT, room).refusal == "room_full"
    assert list(Member(AT, room, key=old.key).others) == [witness.node]
    assert rooms.REFUSALS[old.expect(rooms.REFUSED)[0]] == "replaced"


def test_the_relay_passes_packets_between_udp_and_tcp_within_one_room(serve):
    serve()
    room, elsewhere = Room(), Room()
    strangers = Member(AT, elsewhere, create=True), Member(AT, elsewhere)
    by_udp, by_tcp = Member(AT, room, create=True), Member(AT, room)
    udp = by_udp.bind()
    udp.send(bytes([rooms.PACKET, 0, 1]) + b"there")
    assert by_tcp.expect(rooms.PACKET) == b"\0\0there"
    for seat in 999, 0:
        by_tcp.send(rooms.PACKET, seat.to_bytes(2) + bytes([seat % 256]) * 1500)
    assert udp.recv(2000) == bytes([rooms.PACKET, 0, 1]) + bytes(1500)
    strangers[1].send(rooms.PING)
    strangers[1].expect(rooms.PONG)
    with socket.socket(type=socket.SOCK_DGRAM) as thief:
        thief.settimeout(PATIENCE_S)
        thief.sendto(bytes([rooms.BIND]) + by_udp.token + (1).to_bytes(4), AT)  # a replay
        thief.sendto(bytes([rooms.PACKET, 0, 1]) + b"forged", AT)
        assert thief.recv(100) == bytes([rooms.UNBOUND])


@pytest.mark.parametrize("flag, refusal", [("--max-rooms", "server_full"), ("--address-rooms", "address_limit"),
                                           ("--address-connections", "address_limit")])
def test_limits_refuse_quickly_and_lift_again(serve, flag, refusal):
    serve(flag, 3)
    members = [Member(AT, Room(), create=True) for _ in range(4)]
    assert [each.refusal for each in members] == [None] * 3 + [refusal]
    members[0].socket.close()
    until(lambda: Member(AT, Room(), create=True).refusal is None, "space for a room")


def test_a_rooms_relay_rate_is_limited(serve):
    serve("--room-rate", 1000)
    room = Room()
    sender, receiver = Member(AT, room, create=True), Member(AT, room)
    for _ in range(200):
        sender.send(rooms.PACKET, b"\0\1" + bytes(1000))
    sender.socket.shutdown(socket.SHUT_WR)
    passed = 0
    while receiver.next()[0] == rooms.PACKET:
        passed += 1
    assert 60 < passed < 120


def test_a_password_guards_creating_and_a_guest_can_put_the_room_back(lab, porthole):
    lab.home("a")
    lab.home("b")
    server = porthole.serve("--password", "sesame")
    for flags in [], ["--server-password", "barley"]:
        assert porthole.run("a", "host", "-s", SERVER, *flags, status=1).events("error", reason="wrong_password")
    host, invite = porthole.host("a", GAME, "--server-password", "sesame")
    porthole.join("b", invite)
    host.kill()
    server.kill()
    porthole.serve("--password", "sesame")
    with lab.inside("srv"):
        until(lambda: "\nporthole_rooms 1\n" in ask("GET", "/metrics")[1], "the guest to put the room back")
        assert ask("POST", "/room/create", {"prefix": "game", "ttl": 60, "addr": "1.2.3.4:5"})[0] == 403


def test_junk_silence_and_exhausted_descriptors_harm_no_room(lab, porthole):
    lab.home("a")
    lab.home("b")
    server = porthole.serve("--address-connections", 0)
    lab.run("srv", "prlimit", "--pid", server.popen.pid, "--nofile=200")
    session = Session(porthole, "--relay")
    with Player(session) as player, lab.inside("srv"), socket.socket(type=socket.SOCK_DGRAM) as udp:
        for port in 8080, 8081:
            for first in range(256):
                udp.sendto(bytes([first]) + traffic.BLOCK[:first * 5], (SERVER, port))
                with socket.create_connection((SERVER, port)) as s:
                    s.sendall(rooms.PREFACE * (first % 2) + bytes([first]) + traffic.BLOCK[first:3000])
        silent = [socket.create_connection(AT) for _ in range(300)]
        player.play_for(1)
        silent[0].settimeout(PATIENCE_S)
        assert silent[0].recv(1) == b""
        assert Member(AT, Room(), create=True).refusal is None
        player.await_progress()


def test_a_url_names_a_server_too(lab, porthole, homes):
    lab.service("a", GAME)
    _, port = porthole.join("b", porthole.host("a", GAME, server=f"HTTP://{SERVER}:8080/")[1])
    assert lab.traffic("b", "many", port, 1)["ok"]


def test_the_probe(serve):
    serve()
    for family, address, shown in (socket.AF_INET, SERVER, SERVER), (socket.AF_INET6, "::1", "[::1]"):
        with socket.socket(family, socket.SOCK_DGRAM) as s:
            s.settimeout(PATIENCE_S)
            for datagram in b"ECHO " + b"x" * 33, b"ECHO 00c0ffee":
                s.sendto(datagram, (address, 8080))
            assert s.recv(100).decode() == f"ADDR 00c0ffee {shown}:{s.getsockname()[1]}"


def test_frp_sh_room_routes(serve):
    serve()
    assert ask("GET", "/health") == (200, "ok")
    room = create(43200)
    assert re.fullmatch("game-[0-9a-f]{6}", room)
    status, info = ask("GET", f"/room/{room}")
    assert (status, info["host_addr"], info["guest_addr"]) == (200, "1.2.3.4:5", None)
    assert info["expires_at"] - info["created_at"] == 43200 and abs(info["created_at"] - time.time()) < 100
    assert ask("POST", f"/room/{room}/join", {"addr": "[::2]:6"}) == (200, {"room_id": room, "host_addr": "1.2.3.4:5"})
    assert ask("GET", f"/room/{room}")[1]["guest_addr"] == "[::2]:6"
    for ttl in 7 * 86400, 1 << 62:
        lasting = ask("GET", f"/room/{create(ttl)}")[1]
        assert lasting["expires_at"] - lasting["created_at"] == 7 * 86400
    assert [ask("DELETE", f"/room/{room}")[0] for _ in "12"] == [204, 404]
    assert ask("POST", f"/room/{room}/join", {"addr": "1.1.1.1:1"})[0] == ask("GET", f"/room/{create(0)}")[0] == 404
    for body in b"", b"{", {"prefix": "a b", "ttl": 1, "addr": "1.1.1.1:1"}, {"prefix": "a", "ttl": 1}, bytes(100_000):
        assert 400 <= ask("POST", "/room/create", body)[0] < 500


def test_frp_sh_relay(serve):
    serve()
    room = create()
    for line, error in ("HI\r\n", "BAD_HELLO"), ("x" * 500, "BAD_HELLO"), (f"HELLO {room} CAT\r\n", "BAD_ROLE"), \
            ("HELLO game-000000 HOST\r\n", "ROOM_EXPIRED"):
        assert hello(line)[1] == f"ERROR {error}\r\n"
    guest, waits = hello(f"HELLO {room} GUEST\r\nCNEW")
    assert hello(f"HELLO {room} GUEST\r\n")[1] == "ERROR ALREADY_CONNECTED\r\n"
    host, paired = hello(f"HELLO {room} HOST\r\nearly")
    assert (waits, paired, traffic.receive(host, 4), traffic.receive(guest, 5)) == ("WAIT\r\n", "OK\r\n", b"CNEW",
                                                                                    b"early")
    host.sendall(traffic.BLOCK[:60000])
    host.close()
    assert guest.makefile("rb").read() == traffic.BLOCK[:60000]


def test_a_taken_port_is_named(lab, porthole):
    porthole.serve()
    assert "8080" in porthole.run("srv", "serve", status=1).wait("error", reason="port_in_use")["message"]


@pytest.mark.parametrize("target, works", [(f"http://{SERVER}:8080/porthole", True), ("/porthole", False)])
def test_a_servers_url_may_redirect_to_another_machine_but_not_for_ever(lab, porthole, homes, target, works):
    class Moved(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(301)
            self.send_header("Location", target)
            self.end_headers()

    with lab.inside("a"):
        old_site = http.server.HTTPServer(("127.0.0.1", 80), Moved)
    threading.Thread(target=old_site.serve_forever, daemon=True).start()
    host = porthole.start("a", "host", 5000, "--server", "http://127.0.0.1", "--relay")
    if works:
        porthole.join("b", host.wait("hosting")["code"] + f"@{SERVER}")
    else:
        assert "redirects" in host.wait("error", reason="server_unreachable")["message"]
    old_site.shutdown()
    old_site.server_close()
