"""A home's or a carrier's router: a real kernel NAT and firewall, and the mishaps that befall it."""
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from netns import Namespace

# How each kind of NAT picks the outside port.
SOURCE_NAT = {
    "full": "masquerade",  # and it hands whatever arrives unasked to its first host
    "cone": "masquerade",
    "leaky": "masquerade",  # the router's own stack sees early punches, which poisons conntrack
    "noudp": "masquerade",
    "seq": "meta l4proto udp snat to WAN : numgen inc mod 4096 map { "
           + ", ".join(f"{n} : {30000 + n}" for n in range(4096)) + " }; oifname wan masquerade",
    # The kernel takes a bare counter's bytes in the wrong order, which makes steps of 256.
    "stride": "meta l4proto udp snat to WAN : numgen inc mod 20000 offset 30000; oifname wan masquerade",
    "random": "masquerade fully-random",
}


@dataclass(frozen=True)
class Link:
    """A router's line to the internet. Loss applies each way."""
    one_way_ms: float
    loss_percent: float = 0
    mbit: float = 100
    queue_ms: float = 100
    up_mbit: float | None = None  # where it is slower than `mbit`
    jitter_ms: float = 0  # each packet is up to this early or late, and so may overtake others


@dataclass(frozen=True)
class Uplink:
    """Where a router gets its outside address."""
    gateway: str
    addresses: Iterator[str]
    internet: Namespace | None  # which needs a route to each address; None behind another router
    device: str  # the internet's end of the line


class Router:
    """Its devices are `wan` and `lan`. It does no hairpinning. `lan` and `lan6` are prefixes, such as "192.168.1."."""

    def __init__(self, name: str, space: Namespace, nat: str, uplink: Uplink, lan: str, lan6: str) -> None:
        self.name, self.space, self.nat, self.wan, self.lan, self.lan6 = name, space, nat, "", lan, lan6
        self.uplink = uplink
        self.address, self.address6 = f"{lan}10", f"{lan6}10"  # of its first host
        self.ipv4, self.ipv6 = True, False
        self.host_numbers = itertools.count(10)

    def take_address(self, wan: str) -> None:
        old, self.wan = self.wan, wan
        self.space.ip(*[f"addr del {old}/32 dev wan"] * bool(old), f"addr add {wan}/32 dev wan",
                      f"route replace default via {self.uplink.gateway} dev wan onlink")
        if self.uplink.internet:
            self.uplink.internet.ip(f"route add {wan}/32 dev {self.uplink.device}")
        self.load_rules()

    def load_rules(self) -> None:
        unasked = "iifname wan ct state new ct status & dnat == 0 meta l4proto != ipv6-icmp drop"
        self.space.nft(f"""
            table ip nat; delete table ip nat
            table ip nat {{
                chain pre {{
                    type nat hook prerouting priority -100
                    {f"iifname wan dnat to {self.address}" if self.nat == "full" else ""}
                }}
                chain post {{
                    type nat hook postrouting priority 100
                    oifname wan {SOURCE_NAT[self.nat].replace("WAN", self.wan)}
                }}
            }}
            table inet firewall; delete table inet firewall
            table inet firewall {{
                chain input {{
                    type filter hook input priority 0
                    {"" if self.nat == "leaky" else unasked}
                }}
                chain forward {{
                    type filter hook forward priority 0
                    {"" if self.nat == "full" else unasked}
                    {"meta l4proto udp drop" if self.nat == "noudp" else ""}
                }}
            }}""")

    def drop(self, *matches: str) -> None:
        """Silently drops the packets on their way through that fit any nftables match, until `mend`."""
        self.space.nft("table inet faults { chain forward { type filter hook forward priority -10; }; }\n" +
                       "\n".join(f"add rule inet faults forward {match} drop" for match in matches))

    def mend(self) -> None:
        self.space.nft("table inet faults; delete table inet faults")

    def block_udp(self) -> None:
        self.drop("meta l4proto udp")

    def cut(self) -> None:
        """An outage: nothing passes, and nobody is told."""
        self.drop("")

    def swallow_large_packets(self, above_bytes: int) -> None:
        """An MTU black hole for UDP. TCP is spared, as by a router that clamps its segment size."""
        self.drop(f"meta l4proto udp meta length > {above_bytes}")

    def forget_after(self, seconds: int) -> None:
        """How long an idle UDP mapping lasts."""
        for name in "udp_timeout", "udp_timeout_stream":
            self.space.sysctl(f"netfilter/nf_conntrack_{name}", seconds)

    def reboot(self) -> None:
        """Every mapping is gone, and TCP connections from before are not picked up again."""
        self.space.sysctl("netfilter/nf_conntrack_tcp_loose", 0)
        self.space.run("conntrack", "-F")

    def change_address(self) -> None:
        """The provider hands out a new outside address. The hosts inside see no change."""
        self.take_address(next(self.uplink.addresses))
        self.reboot()

    def entries(self) -> int:
        """The size of its connection table."""
        return len(self.space.run("conntrack", "-L").splitlines())

    def wan_bytes(self) -> tuple[int, int]:
        """Received and sent."""
        return self.space.device_bytes("wan")
