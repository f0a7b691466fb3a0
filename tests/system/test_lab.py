"""The lab itself: a test of a NAT proves nothing if that NAT does not behave as its name says."""
import socket
import time

import pytest
from lab import SERVER, SERVER6, SERVER_ALT, Link


def udp(lab, machine, address="0.0.0.0", port=0):
    with lab.inside(machine):
        s = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM)
    s.bind((address, port))
    s.settimeout(10)
    return s


def seen_as(client, server, payload=b"?"):
    client.sendto(payload, server.getsockname())
    data, source = server.recvfrom(2000)
    assert data == payload
    return source[:2]


@pytest.mark.parametrize("nat, steps", [("cone", {0}), ("leaky", {0}), ("seq", {1}), ("stride", {256}),
                                        ("random", None)])
def test_outside_ports(lab, nat, steps):
    home = lab.home("a", nat)
    client = udp(lab, "a")
    sources = [seen_as(client, udp(lab, "srv", SERVER, port)) for port in range(7000, 7004)]
    assert {address for address, _ in sources} == {home.wan}
    found = {after[1] - before[1] for before, after in zip(sources, sources[1:])}
    assert found == steps if steps else len(found) > 1


@pytest.mark.parametrize("nat, first", [("full", b"stranger"), ("cone", b"answer")])
@pytest.mark.parametrize("ipv6", [False, True])
def test_only_a_full_cone_lets_strangers_in(lab, nat, first, ipv6):
    lab.home("a", nat, ipv4=not ipv6, ipv6=ipv6)
    client = udp(lab, "a", "::" if ipv6 else "0.0.0.0")
    server, stranger = udp(lab, "srv", SERVER6 if ipv6 else SERVER), udp(lab, "srv", SERVER6 if ipv6 else SERVER_ALT)
    outside = seen_as(client, server)
    stranger.sendto(b"stranger", outside)
    server.sendto(b"answer", outside)
    assert {client.recv(100) for _ in range(1 + (nat == "full"))} == {first, b"answer"}


def test_mishaps(lab):
    carrier = lab.carrier("isp")
    home = lab.home("a", behind=carrier)
    client, server = udp(lab, "a"), udp(lab, "srv", SERVER)
    before = seen_as(client, server)[0]
    carrier.change_address()
    assert seen_as(client, server)[0] == carrier.wan != before
    for mishap in home.block_udp, home.cut, lambda: home.swallow_large_packets(1300):
        mishap()
        client.sendto(bytes(1400), server.getsockname())
        home.mend()
        seen_as(client, server)
    wifi = lab.router("wifi")
    lab.plug("a", wifi, "wlan0")
    assert seen_as(client, server)[0] == carrier.wan
    lab.unplug("a")
    assert seen_as(client, server)[0] == wifi.wan


def test_a_shaped_link_is_never_faster_than_its_settings(lab):
    lab.home("a", link=Link(one_way_ms=30, up_mbit=1, queue_ms=1000))
    client, server = udp(lab, "a"), udp(lab, "srv", SERVER)
    start = time.monotonic()
    for _ in range(10):
        client.sendto(bytes(1250), server.getsockname())
    assert [len(server.recv(2000)) for _ in range(10)] == [1250] * 10
    assert time.monotonic() - start > 0.030 + 0.100
