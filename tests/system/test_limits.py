"""The limits of docs/limits.md that no other test meets: each is tried just below, and far above with memory capped."""
import base64
import os
import resource
import socket
import struct
import time
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import pytest
import rooms
import traffic
from lab import SERVER
from ndr2 import BYTES, Connection, Peer, catalog, frame, sized
from nodera import Worker, await_kind, b64, greet
from porthole import SANITIZED
from process import PATIENCE_S, until
from rooms import Member, Room
from session import Session, echo_datagram

AT = (SERVER, 8080)
MIB = 1 << 20
HELLO = 74


@pytest.fixture(autouse=True)
def descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)


def capped(process):
    if not SANITIZED:  # ASan reserves terabytes
        resource.prlimit(process.popen.pid, resource.RLIMIT_DATA, (192 * MIB,) * 2)
    return process


def assert_hung_up_on(s, opening):
    """However much more is sent."""
    with pytest.raises(ConnectionError):
        s.sendall(opening)
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            s.sendall(bytes(MIB))


def status_of(address, request_line, size, header=""):
    """Of a body above a megabyte nothing is sent, so the answer must not wait for it."""
    with socket.create_connection(address, PATIENCE_S) as s:
        s.sendall(f"{request_line} HTTP/1.1\r\nHost: {address[0]}:{address[1]}\r\n{header}"
                  f"Content-Length: {size}\r\n\r\n".encode() + (b"{}".ljust(size) if size < MIB else b""))
        return int(s.makefile().readline().split()[1])


def test_members_of_a_room(lab, porthole):
    capped(porthole.serve())
    room = Room()
    with lab.inside("srv"):
        members = [Member(AT, room, create=True) for _ in range(64)]
        assert not any(each.refusal for each in members)
        assert {Member(AT, room).refusal for _ in range(300)} == {"room_full"}


def test_a_room_frame(lab, porthole):
    capped(porthole.serve())
    with lab.inside("srv"):
        member = Member(AT, Room(), create=True)
    member.send(rooms.PING, bytes(2047))
    member.expect(rooms.PONG)
    assert_hung_up_on(member.socket, b"\xff\xff")


def test_a_request_to_the_server(lab, porthole):
    capped(porthole.serve())
    with lab.inside("srv"):
        assert [status_of(AT, "POST /health", size) for size in (4096, 1 << 40)] == [200, 413]
        assert_hung_up_on(socket.create_connection(AT, PATIENCE_S),
                          b"POST /health HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\nffffffffff\r\n")


def test_wrong_passwords(lab, porthole):
    capped(porthole.serve("--password", "sesame"))
    with lab.inside("srv"):
        refusals = [Member(AT, Room(), create=True).refusal for _ in range(200)]
    assert refusals == ["wrong_password"] * 10 + ["address_limit"] * 190


def test_a_path_in_a_world(lab, porthole):
    deep = lab.dir.joinpath("Valley", *["d" * 199] * 10)
    deep.mkdir(parents=True)
    (deep / ("f" * 48)).write_text("2,048 bytes")
    assert porthole.run("pc", "world", "snapshot", lab.dir / "Valley").wait("snapshot")["files"] == 1
    (deep / ("f" * 49)).touch()
    assert "2048" in porthole.run("pc", "world", "snapshot", lab.dir / "Valley", status=1).wait("error")["message"]


def test_followed_worlds(lab, porthole):
    def follow(number, status):
        return porthole.run("pc", "world", "follow", f"game-{number:06x}-7k4m-q9xw-2hvb@{SERVER}", status=status)

    for number in range(64):
        follow(number, 0)
    assert "64" in follow(64, 1).wait("error")["message"]
    follow(0, 0)


def test_a_public_world(lab, porthole):
    worker = Worker(porthole, "pc", env={})
    capped(worker.process)
    world, archive = worker.share("Valley"), worker.file("spool")
    archive.touch()
    os.truncate(archive, 1 << 40)
    assert "2 GiB" in worker.ask("SEED", world, b64(archive))
    os.truncate(archive, 300 * MIB)
    worker.ok("SEED", world, b64(archive))


def test_shared_ports(lab, porthole, homes):
    guest, _ = porthole.join("b", porthole.host("a", "5000-5063")[1])
    assert len(guest.events("listening")[0]["ports"]) == 64
    assert "64" in porthole.run("a", "host", "1024-65535", status=2).wait("error")["message"]


def test_connections_of_a_guest(lab, porthole, homes):
    session = Session(porthole)
    capped(session.host), capped(session.guest)
    with ExitStack() as sockets:
        held = [sockets.enter_context(session.connect()) for _ in range(2048)]
        traffic.round_trip_ms(held[-1])
        for _ in range(2000):
            with pytest.raises((ConnectionError, EOFError)), session.connect() as extra:
                traffic.round_trip_ms(extra)
        traffic.round_trip_ms(held[0])

    def is_served():
        with suppress(ConnectionError, EOFError), session.connect() as again:
            return traffic.round_trip_ms(again)

    until(is_served, "room for a connection")


def test_udp_flows_of_a_guest(lab, porthole, homes):
    session = Session(porthole)
    capped(session.host), capped(session.guest)
    player = session.flow()
    with ExitStack() as sockets:
        for number in range(1000):
            echo_datagram(sockets.enter_context(session.flow()))
            if number % 100 == 0:
                echo_datagram(player)
        assert len(lab.run("pc", "ls", f"/proc/{session.host.popen.pid}/fd").stdout.split()) < 256 + 100


def test_a_public_peers_frame(lab, porthole):
    worker = Worker(porthole, "pc", env={})
    capped(worker.process)
    with lab.inside("pc"):
        line = greet(Connection("127.0.0.1", 25620), Peer(7))
        stranger = socket.create_connection(("127.0.0.1", 25620), PATIENCE_S)
    line.send(frame(0x7777, (1, 6, bytes(16 * MIB - 100))))
    await_kind(line, 73)
    assert_hung_up_on(line.socket, b"\x7f\xff\xff\xff")
    assert_hung_up_on(stranger, MIB.to_bytes(4))
    assert worker.ask("PROBE").startswith("NODERA-OK")


def test_a_control_line(lab, porthole):
    worker = Worker(porthole, "pc", env={})
    capped(worker.process)
    assert worker.ask("CONFIG", base64.b64encode(b"{" + b" " * 48000 + b"}").decode()).startswith("{")
    with worker.connect() as s:
        assert_hung_up_on(s, b"NODERA-CONFIG 2 ")


def test_a_request_to_the_dashboard(lab, porthole):
    worker = Worker(porthole, "pc", env={})
    capped(worker.process)
    url = urlsplit(worker.dashboard)
    with lab.inside("pc"):
        for size, status in (65536, 200), (1 << 40, 400):
            assert status_of((url.hostname, url.port), "POST /api/worlds", size,
                             f"Authorization: Bearer {url.fragment}\r\n") == status


def test_a_config_file(lab, porthole):
    path = lab.dir / "config.toml"
    path.write_text("# a comment\n" * 87000 + 'name = "Ada"\n')
    assert "Ada" in porthole.run("pc", "--config", path, "config", "get", "name").stdout
    assert "/dev/zero" in porthole.run("pc", "--config", "/dev/zero", "config", "get", "name", status=1).stdout


def assert_holds_connections(lab, machine, address, limit, is_served):
    """The last within the limit is served, as many again are closed, and one fits again once the first has gone."""
    def fits():
        with suppress(ConnectionError), socket.create_connection(address, PATIENCE_S) as s:
            return is_served(s)

    with lab.inside(machine), ExitStack() as sockets:
        held = []
        for _ in range(limit):
            held.append(sockets.enter_context(socket.create_connection(address, PATIENCE_S)))
            assert is_served(held[-1])
        assert not any(fits() for _ in range(limit))
        held[0].close()
        until(fits, "room for a connection")


def asks(request):
    def is_answered(s):
        s.sendall(request)
        return s.recv(4096)

    return is_answered


def test_connections_to_the_dashboard(lab, porthole):
    worker = Worker(porthole, "pc", env={})
    capped(worker.process)
    url = urlsplit(worker.dashboard)
    assert_holds_connections(lab, "pc", (url.hostname, url.port), 64,
                             asks(f"GET /none HTTP/1.1\r\nHost: {url.netloc}\r\n\r\n".encode()))


def test_open_control_requests(lab, porthole):
    capped(Worker(porthole, "pc", env={}).process)
    assert_holds_connections(lab, "pc", ("127.0.0.1", 25610), 128, asks(b"NODERA-WATCH 2\n"))


def test_connections_to_a_tracker(lab, porthole):
    capped(porthole.start("srv", "tracker", env={"NODERA_TRACKER_MAX_CONNECTIONS": 500})).wait("ready")
    assert_holds_connections(lab, "srv", ("127.0.0.1", 25600), 500, asks(sized(catalog())))


def test_rooms_played_from_the_page(lab, porthole):
    capped(porthole.serve())
    worker = Worker(porthole, "srv", "--server", SERVER, "--relay", env={})
    ends = [worker.call("host", ports=str(5000 + number))[-1] for number in range(100)]
    assert [end.get("reason") for end in ends] == [None] * 16 + ["busy"] * 84
    for _ in range(16):
        worker.process.wait("hosting")


def test_public_peers(lab, porthole):
    worker = Worker(porthole, "pc", env={})
    capped(worker.process)
    with lab.inside("pc"), ExitStack() as sockets:
        for number in range(400):
            line = Connection("127.0.0.1", 25620)
            sockets.enter_context(line.socket)
            if number < 127:
                await_kind(greet(line, Peer(number)), HELLO)
            else:
                with pytest.raises((ConnectionError, EOFError)):
                    await_kind(greet(line, Peer(number)), HELLO)


def test_public_worlds(lab, porthole):
    worker = Worker(porthole, "pc", env={})
    capped(worker.process)
    answers = [worker.ask("JOIN", f"{number + 1:064x}", "-", 90, 1) for number in range(2000)]
    assert set(answers[:1024]) == {"NODERA-OK"} and all("1024 worlds" in each for each in answers[1024:])


def test_requests_of_a_peer_that_reads_nothing(lab, porthole):
    worker = Worker(porthole, "pc", env={})
    capped(worker.process)
    worker.file("spool").write_bytes(os.urandom(32 * MIB))
    root = bytes.fromhex(worker.ok("SEED", worker.share("Valley"), b64(worker.file("spool")))[0])

    def ask(line, first):
        line.send(frame(24, (1, BYTES, root), (2, BYTES, struct.pack(">64I", *range(first, first + 64)))))

    with lab.inside("pc"):
        deaf, other = [greet(Connection("127.0.0.1", 25620), Peer(number)) for number in (1, 2)]
    for number in range(30_000):
        ask(deaf, 64 * number)
    ask(other, 0)
    await_kind(other, 25)
    assert SANITIZED or worker.process.rss_mb() < 40


def test_datagrams_that_wait_for_a_link(lab, porthole, homes):
    session = Session(porthole)
    capped(session.guest)
    session.await_direct()
    with session.flow() as flow:
        echo_datagram(flow)
        homes[1].cut()
        for _ in range(100_000):
            flow.send(bytes(1000))
        assert SANITIZED or session.guest.rss_mb() < 40
        time.sleep(1.5)
        before = homes[1].wan_bytes()
        homes[1].mend()
        echo_datagram(flow)
        assert sum(homes[1].wan_bytes()) - sum(before) < 256 * 1024, "stale datagrams were sent"


def test_the_size_of_a_world(lab, porthole):
    (lab.dir / "Valley").mkdir()
    for number in range(256):
        (lab.dir / f"Valley/{number}").touch()
        os.truncate(lab.dir / f"Valley/{number}", 4095 * MIB)
    assert "64 GiB" in porthole.run("pc", "world", "snapshot", lab.dir / "Valley", status=1).wait("error")["message"]
