"""`doctor`, on networks whose nature the lab knows."""
import signal

import dht
import pytest
from lab import SERVER, SERVER6, Link
from services import STUN, coturn, mappings, miniupnpd


def examine(porthole, *args, machine="a"):
    report, = porthole.run(machine, "doctor", *args).events("doctor")
    report["states"] = {finding["topic"]: finding["state"] for finding in report["findings"]}
    return report


@pytest.mark.parametrize("nat, kind", [("cone", "cone"), ("seq", "sequential"), ("stride", "sequential"),
                                       ("random", "random")])
def test_the_kind_of_nat(lab, porthole, nat, kind):
    home = lab.home("a", nat, Link(10))
    porthole.serve()
    report = examine(porthole, "--server", SERVER)
    assert (report["nat"], report["udp"], report["outside"], report["ipv6"]) == (kind, True, home.wan, None)
    assert report["server"]["reachable"] and report["server"]["rtt_ms"] >= 20
    assert any("UPnP" in advice for advice in report["advice"]) == (kind != "cone")


def test_the_dht_tells_the_kind_of_nat_with_no_server(lab, porthole):
    dht.libtorrent(lab, nodes=12, dead=4)
    for nat, kind in ("cone", "cone"), ("seq", "sequential"), ("random", "random"):
        home = lab.home(nat, nat)
        report = examine(porthole, "--no-port-mapping", machine=nat)
        assert (report["nat"], report["outside"], report["states"]["dht"]) == (kind, home.wan, "good")
    lab.home("a", "noudp")
    report = examine(porthole)
    assert (report["dht"], report["states"]["dht"]) == (False, "bad") and "allow_udp" in report["advice_reasons"]
    assert examine(porthole, "--dht", "off", machine="cone")["dht"] is None


def test_no_nat(porthole):
    porthole.serve()
    assert examine(porthole, "--server", f"http://{SERVER}:8080", machine="srv")["nat"] == "none"


def test_blocked_udp(lab, porthole):
    lab.home("a", "noudp")
    porthole.serve()
    report = examine(porthole, "--server", SERVER)
    assert (report["udp"], report["nat"], report["states"]["server"]) == (False, "unknown", "good")
    assert "through the server" in report["expect"][0]


def test_a_server_that_is_down_is_not_taken_for_blocked_udp(lab, porthole):
    lab.home("a")
    report = examine(porthole, "--server", SERVER)
    assert (report["udp"], report["server"]["reachable"]) == (None, False)


def test_stun_alone_finds_the_address_and_does_not_guess_the_nat(lab, porthole):
    home = lab.home("a", "random")
    coturn(lab)
    report = examine(porthole, "--stun", STUN)
    assert (report["udp"], report["outside"], report["nat"], report["server"]) == (True, home.wan, "unknown", None)


def test_ipv6_only(lab, porthole):
    home = lab.home("a", ipv4=False, ipv6=True)
    porthole.serve()
    report = examine(porthole, "--server", f"[{SERVER6}]")
    assert (report["ipv6"], report["states"]["ipv6"], report["udp"]) == (home.address6, "good", True)


@pytest.mark.parametrize("doubled", [False, True])
def test_port_mapping_is_tried_and_undone(lab, porthole, doubled):
    home = lab.home("a", "random", behind=lab.router("isp", lan="198.21") if doubled else None)
    miniupnpd(lab, home)
    porthole.serve()
    report = examine(porthole, "--server", SERVER)
    assert (report["port_mapping"], report["states"]["port_mapping"]) == ("NAT-PMP", "poor" if doubled else "good")
    assert mappings(home) == []
    assert examine(porthole, "--server", SERVER, "--no-port-mapping")["port_mapping"] is None


def test_offline_in_words(porthole):
    text = porthole.run("pc", "doctor", json=False).stdout
    assert "on no network" in text and "porthole config set server" in text


def test_ctrl_c_while_a_server_is_silent(lab, porthole):
    lab.home("a").cut()
    doctor = porthole.start("a", "doctor", "--server", SERVER)
    doctor.wait("examining")
    doctor.stop(signal.SIGINT)
    assert not doctor.events("doctor")
