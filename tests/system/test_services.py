"""The tracker and the rendezvous as programs: their command line, ports, circuits, restarts and drain."""
import signal
import socket
import urllib.request

import ndr2
import pytest
import traffic
from lab import SERVER
from ndr2 import BYTES, U16, Connection, Peer
from porthole import BINARY
from process import PATIENCE_S, until

WORLD = ndr2.world_id("valley")


@pytest.fixture
def start(lab, porthole):
    def service(name, **settings):
        process = porthole.start("srv", name, env={f"NODERA_{name}_{key}".upper(): value
                                                   for key, value in settings.items()})
        process.wait("ready")
        return process

    with lab.inside("srv"):
        yield service


@pytest.mark.parametrize("name", ["tracker", "rendezvous"])
def test_under_noderas_name_it_has_noderas_command_line(lab, name):
    program, prefix = f"nodera-{name}", f"NODERA_{name.upper()}_"
    link = lab.dir / program
    link.symlink_to(BINARY)
    assert lab.run("srv", link, "-V").stdout.startswith(f"{program} 0.")
    variables = lab.run("srv", link, "--print-env").stdout.split()
    assert variables == sorted(variables) and prefix + "BIND_ADDR" in variables
    assert lab.run("srv", link, env={prefix + "TYPO": 1}, status=1).stderr.startswith(f"{program}: {prefix}TYPO")
    (lab.dir / "it.toml").write_bytes(
        b'\xef\xbb\xbfbind_addr = \'127.0.0.1:1\' # mine\r\nupdate_channel = "stable"\r\n')
    identities = set()
    for _ in range(2):
        service = lab.start("srv", link, "--config", lab.dir / "it.toml", "--bind", "127.0.0.1:0",
                            env={prefix + "ENDPOINTS": "a peer's"})
        address = service.wait_text(f"{program}: listening on (.*)\n")[1]
        identities.add(service.wait_text(f"{program}: service identity ([0-9a-f]{{32}})\n")[1])
        assert lab.run("srv", link, "--healthcheck", address).stdout == f"{program}: {address} healthy\n"
        service.stop()
        assert service.stdout.endswith(f"{program}: stopped\n")
    assert len(identities) == 1 and (lab.dir / f"srv/{program}-identity.bin").stat().st_size == 49
    assert "unhealthy" in lab.run("srv", link, "--healthcheck", address, status=1).stderr


def test_udp_answers_only_what_was_paid_for(start):
    start("tracker")
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.settimeout(PATIENCE_S)
        udp.connect((SERVER, 25600))
        udp.send(Peer(1).announce(WORLD, "Valley"))
        assert ndr2.parse(udp.recv(9000)[22:])[1] == b"\1"
        udp.send(ndr2.query(WORLD))
        udp.send(ndr2.query(ndr2.world_id("none")))
        assert ndr2.parse(udp.recv(9000)[22:])[2] == b""
        udp.send(ndr2.frame(27, (1, BYTES, WORLD), (999, BYTES, bytes(200))))
        assert ndr2.parse(udp.recv(9000)[22:])[2] == b"Valley"


def test_junk_and_oversized_frames_are_hung_up_on(start):
    start("tracker")
    for junk in ndr2.sized(b"hello"), (262145).to_bytes(4), ndr2.sized(ndr2.frame(29)):
        connection = Connection(SERVER, 25600)
        connection.socket.sendall(ndr2.sized(ndr2.catalog()) + junk)
        connection.expect(45)
        assert connection.socket.recv(1) == b""


def test_listings_and_bindings_outlive_a_restart(lab, start):
    tracker = start("tracker", persist_dir=lab.dir / "kept")
    assert Connection(SERVER, 25600).ask(Peer(1).announce(WORLD, "Valley"), 34)[1] == b"\1"
    tracker.stop()
    start("tracker", persist_dir=lab.dir / "kept")
    connection = Connection(SERVER, 25600)
    assert connection.ask(Peer(1, key=2).announce(WORLD), 34)[3] == b"identity-mismatch"
    assert connection.ask(Peer(2).announce(WORLD, "Mine now"), 34)[1] == b"\1"
    answer = connection.ask(ndr2.query(WORLD), 28)
    assert (answer[2], len(ndr2.rows(answer[3]))) == (b"Valley", 2)


def test_a_circuit_carries_both_ways_up_to_its_limit(start):
    rendezvous = start("rendezvous", reservation_max_bytes=100_000)
    source, target = ndr2.circuit(SERVER, 25601)
    source.sendall(traffic.BLOCK[:60000])
    assert traffic.receive(target, 60000) == traffic.BLOCK[:60000]
    target.sendall(traffic.BLOCK[:60000])
    assert source.makefile("rb").read() == traffic.BLOCK[:40000]
    assert rendezvous.wait("circuit")["reason"] == "byte-limit"


@pytest.mark.parametrize("setting, reason", [("circuit_idle_timeout_seconds", "idle-timeout"),
                                             ("reservation_max_duration_seconds", "duration-limit")])
def test_a_circuit_ends_in_time(start, setting, reason):
    rendezvous = start("rendezvous", **{setting: 1})
    ends = ndr2.circuit(SERVER, 25601)
    assert ends[0].recv(1) == b"" and rendezvous.wait("circuit")["reason"] == reason


def test_a_drain_tells_reservations_and_the_tracker_and_waits_for_circuits(start):
    def listed():
        return ndr2.rows(Connection(SERVER, 25600).ask(ndr2.frame(69, (1, U16, b"\0\1")), 70)[1])

    start("tracker")
    start("rendezvous", tracker_endpoints=SERVER, bind_addr="0.0.0.0:25602")
    until(listed, "the other relay's entry")
    rendezvous = start("rendezvous", tracker_endpoints=f"tcp://{SERVER}:25600", identity_file="second.bin")
    until(lambda: len(listed()) == 2, "this relay's entry")
    source, target = ndr2.circuit(SERVER, 25601)
    waiting = Connection(SERVER, 25601)
    waiting.ask(Peer(3).reserve(WORLD), 39)
    rendezvous.send_signal(signal.SIGTERM)
    notice = waiting.expect(72)
    assert (notice[4], len(ndr2.rows(notice[3]))) == (b"shutdown", 1)
    source.sendall(b"still here")
    assert traffic.receive(target, 10) == b"still here"
    source.close()
    target.close()
    assert rendezvous.finish() == 0 and len(listed()) == 1


def test_serve_has_every_role_and_its_metrics(lab, porthole):
    def metrics():
        return urllib.request.urlopen(f"http://{SERVER}:8080/metrics").read().decode()

    server = porthole.serve()
    with lab.inside("srv"):
        Connection("::1", 25600).ask(Peer(1).announce(WORLD, "Valley"), 34)
        ends = ndr2.circuit(SERVER, 25601)
        until(lambda: "\nporthole_tracker_services 1\n" in metrics(), "the rendezvous to list itself")
        assert {"porthole_rooms 0", "porthole_tracker_worlds 1", "porthole_rendezvous_circuits 1"} <= set(
            metrics().splitlines())
        for end in ends:
            end.close()
    server.stop()
    ready = porthole.serve("--tracker-addr", "OFF", "--addr", "off").events("ready")[0]
    assert (ready["port"], ready["tracker_port"], ready["rendezvous_port"]) == (None, None, 25601)
