"""Which path two homes end up on. The server's byte counter is the judge, not what Porthole says."""
import os
import socket
import time

import pytest
import traffic
from capture import Capture
from lab import SERVER6, Link
from nat_matrix import PAIRS, can_be_direct
from services import STUN, coturn, mappings, miniupnpd
from session import Player, Session, echo_datagram


@pytest.mark.parametrize("host, guest", PAIRS + [("stride", "cone"), ("leaky", "stride"), ("stride", "stride")])
def test_nat_pair(lab, porthole, host, guest):
    lab.home("a", host)
    lab.home("b", guest)
    porthole.serve()
    session = Session(porthole)
    with Player(session) as player:
        if can_be_direct(host, guest):
            session.await_direct()
        else:
            session.await_relay()
        player.await_progress()


def test_punching_over_distance_and_loss(lab, porthole):
    lab.home("a", "leaky", Link(40, loss_percent=2))
    lab.home("b", "leaky", Link(5, up_mbit=5))
    porthole.serve()
    Session(porthole).await_direct()


def udp_packets(capture):
    """Those over IPv4, whose payload starts at byte 28."""
    return [packet for packet in capture.packets if packet[0] == 0x45 and packet[9] == socket.IPPROTO_UDP]


def test_counting_the_routers_comes_to_an_end(lab, porthole, homes):
    Session(porthole).await_direct()
    with Capture(lab, "b") as capture:
        time.sleep(4)
    assert sum(len(packet[28:]) == 1 for packet in udp_packets(capture)) <= 4


@pytest.mark.parametrize("flag, type_at", [("--no-relay", 28), ("--relay", 31)])
def test_bulk_over_a_lossy_line_goes_with_parity_and_arrives_intact(lab, porthole, flag, type_at):
    lab.home("a", link=Link(5, loss_percent=5, mbit=20))
    lab.home("b")
    porthole.serve()
    session = Session(porthole, flag)
    with Capture(lab, "a") as capture, session.connect() as s:
        for _ in range(16):
            sent = os.urandom(1 << 16)
            s.sendall(sent)
            assert traffic.receive(s, len(sent)) == sent
    assert sum(len(packet) > 1000 and packet[type_at] == 0xe1 for packet in udp_packets(capture)) > 20


@pytest.mark.parametrize("doubled", ["a", "b", "ab"])
def test_two_nats_in_a_row(lab, porthole, doubled):
    for name in "ab":
        lab.home(name, "leaky", behind=lab.router(f"{name}-modem", "leaky") if name in doubled else None)
    porthole.serve()
    Session(porthole).await_direct()


@pytest.mark.parametrize("blocked", ["a", "b", "ab"])
def test_without_udp_the_tcp_relay_carries_everything(lab, porthole, blocked):
    for name in "ab":
        lab.home(name, "noudp" if name in blocked else "cone")
    porthole.serve()
    session = Session(porthole)
    session.await_relay()
    assert lab.traffic("b", "datagrams", session.udp_port, 1, 9000)["back"] == [1, 9000]


def test_two_members_in_one_home_use_the_lan(lab, porthole):
    lab.neighbour("b", lab.home("a", "random"))
    porthole.serve()
    session = Session(porthole)
    session.await_direct()
    assert session.kinds() == ["direct"] * 2


def test_two_members_under_one_carrier_nat_use_its_inside(lab, porthole):
    carrier = lab.carrier("isp")
    lab.neighbour("a", carrier)
    lab.home("b", behind=carrier)
    porthole.serve()
    Session(porthole).await_direct()


def test_two_homes_under_one_carrier_nat_fall_back_to_the_relay(lab, porthole):
    """Without a hairpin or a port mapping, neither can learn the other's address inside the carrier's network."""
    carrier = lab.carrier("isp")
    for name in "ab":
        lab.home(name, behind=carrier)
    porthole.serve()
    with Player(Session(porthole)) as player:
        player.play_for(2)


def test_two_homes_under_one_carrier_nat_meet_at_a_port_mapping(lab, porthole):
    carrier = lab.router("isp", lan="198.21")  # miniupnpd refuses to work inside a real carrier's range
    miniupnpd(lab, lab.home("a", behind=carrier))
    lab.home("b", behind=carrier)
    porthole.serve()
    Session(porthole).await_direct()


def test_ipv6_only_homes(lab, porthole):
    for name in "ab":
        lab.home(name, ipv4=False, ipv6=True)
    porthole.serve()
    Session(porthole, server=f"[{SERVER6}]").await_direct()


def test_ipv6_passes_by_two_random_nats(lab, porthole):
    for name in "ab":
        lab.home(name, "random", ipv6=True)
    porthole.serve()
    Session(porthole).await_direct()


def test_a_port_mapping_passes_by_two_random_nats(lab, porthole):
    lab.home("a", "random")
    home = lab.home("b", "random")
    miniupnpd(lab, home)
    porthole.serve()
    session = Session(porthole)
    session.await_direct()
    session.guest.stop()
    assert mappings(home) == []


def test_stun_stands_in_for_the_servers_probe(lab, porthole):
    for name in "ab":
        lab.home(name).drop("udp dport 8080-8081")
    porthole.serve()
    coturn(lab)
    Session(porthole, "--stun", STUN).await_direct()


def test_a_path_that_swallows_large_packets_is_not_taken(lab, porthole):
    a, b = lab.home("a"), lab.home("b")
    a.drop(f"ip daddr {b.wan} meta length > 600", f"ip saddr {b.wan} meta length > 600")
    porthole.serve()
    session = Session(porthole)
    with Player(session) as player:
        player.play_for(3)
    assert {event["kind"] for event in session.host.events("path") + session.guest.events("path")} == {"relayed"}


def test_probing_never_fills_the_router(lab, porthole):
    """One machine searches for four friends at once, in vain: its router drops what they send."""
    home = lab.home("a")
    porthole.serve()
    lab.home("b", "random")
    home.drop("iifname wan meta l4proto udp ip saddr 198.51.100.0/24")
    session = Session(porthole)
    for name in "cde":
        lab.home(name, "random")
        porthole.join(name, session.invite)
    most = 0
    with Player(session) as player:
        for _ in range(12):
            player.play_for(1)
            most = max(most, home.entries())
    assert 200 < most < 1600


@pytest.mark.parametrize("other, flags", [("random", []), ("cone", ["--no-port-search"])])
def test_no_search_where_it_is_hopeless_or_turned_off(lab, porthole, other, flags):
    homes = lab.home("a", other), lab.home("b", "random")
    porthole.serve()
    with Player(Session(porthole, *flags)) as player:
        player.play_for(4)
    assert all(home.entries() < 100 for home in homes)


@pytest.mark.parametrize("flags", [[], ["--relay"]])
def test_silence_outlasts_the_nats_memory(lab, porthole, homes, flags):
    """Several times over, on the scale of a NAT that forgets after 3 s rather than 30."""
    for home in homes:
        home.forget_after(3)
    session = Session(porthole, *flags)
    session.await_relay() if flags else session.await_direct()
    with session.connect() as tcp, session.flow() as udp:
        traffic.round_trip_ms(tcp)
        echo_datagram(udp)
        kinds = session.kinds()
        time.sleep(7)
        udp.settimeout(20)
        udp.send(b"the very next packet")
        while udp.recv(100) != b"the very next packet":
            pass
        traffic.round_trip_ms(tcp)
    assert session.kinds() == kinds
