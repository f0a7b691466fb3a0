"""Other people's servers that Porthole talks to, as Debian ships them."""
import re

from lab import HOMES, SERVER, SERVER6, SERVER_ALT, Lab
from process import Process, until
from router import Router

STUN = f"{SERVER_ALT}:3478"


def await_port(lab: Lab, machine: str, protocol: str, port: int) -> None:
    until(lambda: re.search(rf"^ *\d+: \w+:{port:04X} ", lab.spaces[machine].proc(protocol), re.M),
          f"{protocol} port {port} on {machine}")


def miniupnpd(lab: Lab, router: Router, upnp: bool = True, natpmp: bool = True) -> Process:
    """Lets a router's hosts map ports. Each start begins with no mappings, as after a reboot.

    miniupnpd refuses to work on an address that is set aside, so a router on the lab's internet gets another `wan`.
    """
    if router.wan.startswith(HOMES):
        router.take_address(router.wan.replace(HOMES, "198.20.0."))
    router.space.nft("""
        table inet upnp; delete table inet upnp
        table inet upnp {
            chain allowed { }
            chain inbound { }
            chain outbound { }
            chain pre { type nat hook prerouting priority -101; jump inbound; }
            chain post { type nat hook postrouting priority 99; jump outbound; }
        }""")
    settings = {"ext_ifname": "wan", "listening_ip": "lan", "http_port": 5000, "secure_mode": "yes",
                "enable_upnp": "yes" if upnp else "no", "enable_natpmp": "yes" if natpmp else "no",
                "upnp_table_name": "upnp", "upnp_nat_table_name": "upnp", "upnp_forward_chain": "allowed",
                "upnp_nat_chain": "inbound", "upnp_nat_postrouting_chain": "outbound",
                "uuid": "00000000-0000-4000-8000-000000000001"}
    (lab.dir / router.name / "upnp.conf").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    (lab.dir / router.name / "upnp.pid").unlink(missing_ok=True)
    daemon = lab.start(router.name, "miniupnpd", "-d", "-f", "upnp.conf", "-P", "upnp.pid")
    await_port(lab, router.name, "udp", 5351 if natpmp else 1900)
    return daemon


def mappings(router: Router) -> list[str]:
    """The forwarding rules that miniupnpd holds now."""
    return re.findall(r".*dnat.*", router.space.run("nft", "list", "chain", "inet", "upnp", "inbound"))


def coturn(lab: Lab) -> Process:
    """A STUN server on port 3478 of each of the server's addresses."""
    addresses = [f"--listening-ip={address}" for address in (SERVER, SERVER_ALT, SERVER6)]
    daemon = lab.start("srv", "turnserver", "-n", "--stun-only", "--no-cli", "--no-tls", "--no-dtls", "--no-tcp",
                       "--relay-threads=1", "--log-file=stdout", "--pidfile=turn.pid", "--db=turn.db", *addresses)
    await_port(lab, "srv", "udp6", 3478)
    return daemon


def name_server(lab: Lab, machine: str, names: dict[str, str]) -> list[str]:
    """Sets the names that resolve on a machine, at once. Returns the words to put before a command that should see
    them."""
    hosts = lab.dir / machine / "hosts"
    hosts.write_text("".join(f"{address} {name}\n" for name, address in names.items()))
    return ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/hosts && exec "$@"', str(hosts)]
