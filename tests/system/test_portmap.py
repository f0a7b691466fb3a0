"""Port mapping on its own, against miniupnpd, and against a stand-in for what miniupnpd cannot be made to do."""
import signal
import socket
import struct

import pytest
import traffic
from porthole import tool
from process import until
from services import mappings, miniupnpd

pytestmark = pytest.mark.usefixtures("porthole")  # for its check on sanitizer reports
each_protocol = pytest.mark.parametrize("protocol", ["UPnP", "NAT-PMP"])


def offer(lab, router, protocol):
    return miniupnpd(lab, router, upnp=protocol == "UPnP", natpmp=protocol == "NAT-PMP")


def hold(lab, machine="a", transports="both"):
    return lab.start(machine, tool("portmap"), 7000, transports)


def mapped(holder):
    return holder.wait("mapping", where=lambda event: event["outside"])


def assert_reachable(lab, outside):
    address, port = outside.split(":")
    with lab.inside("srv"), traffic.connect(int(port), traffic.ECHO, address) as tcp, \
            socket.socket(type=socket.SOCK_DGRAM) as udp:
        traffic.round_trip_ms(tcp)
        udp.settimeout(10)
        udp.sendto(b"knock", (address, int(port)))
        assert udp.recv(100) == b"knock"


@each_protocol
def test_a_mapping_lets_strangers_in_and_is_removed_on_exit(lab, protocol):
    home = lab.home("a")
    offer(lab, home, protocol)
    lab.service("a", 7000, "0.0.0.0")
    holder = hold(lab)
    mapping = mapped(holder)
    assert (mapping["outside"], mapping["protocol"]) == (f"{home.wan}:7000", protocol)
    assert_reachable(lab, mapping["outside"])
    assert len(mappings(home)) == 2
    holder.stop()
    assert mappings(home) == []


@each_protocol
def test_a_neighbour_holds_the_port(lab, protocol):
    home = lab.home("a")
    offer(lab, home, protocol)
    lab.neighbour("n", home)
    theirs = mapped(hold(lab, "n", "udp"))["outside"]
    before = mappings(home)
    assert len(before) == 1
    lab.service("a", 7000, "0.0.0.0")
    holder = hold(lab)
    ours = mapped(holder)["outside"]
    assert ours != theirs
    assert_reachable(lab, ours)
    holder.stop()
    assert mappings(home) == before


@each_protocol
def test_the_mapping_follows_the_machine_to_another_network(lab, protocol):
    offer(lab, lab.home("a"), protocol)
    holder = hold(lab)
    mapped(holder)
    cafe = lab.router("cafe")
    daemon = offer(lab, cafe, "UPnP" if protocol == "NAT-PMP" else "NAT-PMP")
    lab.unplug("a")
    lab.plug("a", cafe)
    holder.send_signal(signal.SIGUSR1)
    assert mapped(holder)["outside"] == f"{cafe.wan}:7000"

    holder.skip_events()
    daemon.kill()
    holder.send_signal(signal.SIGUSR1)
    holder.wait("mapping", outside=None)
    holder.stop()


def test_a_rebooted_router_is_asked_again(lab):
    home = lab.home("a")
    daemon = miniupnpd(lab, home, natpmp=False)
    holder = hold(lab)
    mapped(holder)
    daemon.kill()
    miniupnpd(lab, home, natpmp=False)
    holder.send_signal(signal.SIGUSR1)
    until(lambda: len(mappings(home)) == 2, "the mappings to return")
    holder.stop()


def test_what_a_killed_run_left_is_removed_and_a_living_ones_is_not(lab):
    home = lab.home("a")
    miniupnpd(lab, home, natpmp=False)
    lab.neighbour("n", home)
    lab.service("a", 7001, "0.0.0.0")
    for machine, port in ("a", 7001), ("n", 7002), ("a", 7003):
        holder = lab.start(machine, tool("portmap"), port, "both")
        mapped(holder)
        holder.kill()
    holder = hold(lab, transports="udp")
    mapped(holder)
    until(lambda: not any(":7003" in rule for rule in mappings(home)), "the dead mappings to go")
    assert sorted(rule.rsplit(":", 1)[1].strip() for rule in mappings(home)) == ["7000", "7001", "7001", "7002", "7002"]
    holder.stop()


def test_without_a_service_or_a_route_there_is_no_mapping(lab):
    lab.home("a")
    for holder in hold(lab, "a"), hold(lab, "pc"):
        assert holder.wait("mapping")["outside"] is None
        holder.stop()


def test_exit_in_the_middle_of_the_search(lab):
    lab.home("a")
    holder = hold(lab)
    holder.wait("ready")
    holder.stop()


def test_a_short_lease_is_renewed_and_a_router_gone_silent_does_not_hold_up_exit(lab):
    home = lab.home("a")
    with lab.inside(home.name):
        router = socket.socket(type=socket.SOCK_DGRAM)
    with router:
        router.bind((f"{home.lan}1", 5351))
        router.settimeout(20)  # far less than the usual time between renewals
        holder, requests = hold(lab, transports="udp"), []
        while len(requests) < 3:
            request, client = router.recvfrom(100)
            if request == b"\0\0":
                router.sendto(struct.pack("!BBHI4B", 0, 128, 0, 1, 100, 64, 0, 9), client)
            else:
                requests.append(struct.unpack("!BBxxHHI", request))
                router.sendto(struct.pack("!BBHIHHI", 0, 129, 0, 1, 7000, 41000, 1), client)
        assert (requests[0], requests[-1]) == ((0, 1, 7000, 7000, 600), (0, 1, 7000, 41000, 600))
        holder.stop()
    assert [event["outside"] for event in holder.events("mapping") if event["outside"]] == ["100.64.0.9:41000"]
