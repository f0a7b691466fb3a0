"""A small internet made of network namespaces: a server, homes behind real kernel NATs, shaped links.

Machines go by name. "srv" is the server, "net" the router in the middle, and "pc" a machine with only loopback.
Its internet has the ranges that are set aside for documentation. Nothing here has a route out of the lab.
"""
import itertools
import os
import signal
import sys
import tempfile
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from netns import Namespace
from process import PATIENCE_S, Event, Process
from router import Link as Link
from router import Router, Uplink

ROOT = Path(__file__).resolve().parent.parent
SERVER, SERVER_ALT, SERVER6 = "192.0.2.10", "192.0.2.11", "2001:db8::10"
HOMES = "198.51.100."
DHT_NETWORK, DHT_NETWORK6 = "203.0.113.", "2001:db8:ffff::"
# In place of the public DHT's first contacts, so that their names are never looked up. Only dht.py puts nodes there.
DHT_CONTACTS = f"{DHT_NETWORK}100:6881,[{DHT_NETWORK6}100]:6881"
NOT_ISOLATED = "This sends multicast and port-mapping packets: run it through scripts/isolated.sh."


class Lab:
    def __init__(self) -> None:
        if not os.environ.get("PORTHOLE_ISOLATED"):
            raise RuntimeError(NOT_ISOLATED)
        self.spaces: dict[str, Namespace] = {}
        self.processes: list[Process] = []
        self._numbers = itertools.count(1)
        self._outside_addresses = (f"{HOMES}{n}" for n in range(2, 255))
        self._scratch = tempfile.TemporaryDirectory(prefix="lab-")
        self.dir = Path(self._scratch.name)
        self.machine("pc")
        net, server = self._forwarder("net"), self.machine("srv")
        net.cable("srv", server, "eth0")
        net.ip("addr add 192.0.2.1/24 dev srv", "addr add 2001:db8::1/64 dev srv nodad")
        server.ip(f"addr add {SERVER}/24 dev eth0", f"addr add {SERVER_ALT}/24 dev eth0",
                  f"addr add {SERVER6}/64 dev eth0 nodad", "route add default via 192.0.2.1",
                  "route add default via 2001:db8::1")

    def __enter__(self) -> "Lab":
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes:
            process.kill()
            process.close_input()
        for space in self.spaces.values():
            for pid in space.pids():  # whatever the lab's programs left behind in the lab's own namespaces
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            space.close()
        self._scratch.cleanup()

    def machine(self, name: str) -> Namespace:
        """A new machine with only loopback. Its home and working folder is `dir / name`."""
        (self.dir / name).mkdir()
        self.spaces[name] = Namespace()
        return self.spaces[name]

    def _forwarder(self, name: str) -> Namespace:
        space = self.machine(name)
        space.sysctl("ipv4/ip_forward", 1)
        space.sysctl("ipv6/conf/all/forwarding", 1)
        return space

    def home(self, name: str, nat: str = "cone", link: Link | None = None, *, behind: Router | None = None,
             ipv4: bool = True, ipv6: bool = False) -> Router:
        """A machine `name` behind a router of its own, `name-r`, which is returned."""
        router = self.router(f"{name}-r", nat, link, behind=behind, ipv4=ipv4, ipv6=ipv6)
        self.neighbour(name, router)
        return router

    def neighbour(self, name: str, router: Router) -> str:
        """One more machine on a router's LAN. Returns its address."""
        self.machine(name)
        return self.plug(name, router)

    def carrier(self, name: str, nat: str = "cone") -> Router:
        """A provider's NAT, for homes to be `behind`."""
        return self.router(name, nat, lan="100.64")

    def router(self, name: str, nat: str = "cone", link: Link | None = None, *, behind: Router | None = None,
               ipv4: bool = True, ipv6: bool = False, lan: str = "192.168") -> Router:
        """IPv6 is not translated, but has a stateful firewall unless `nat` is "full". It does not pass `behind`."""
        n, space = next(self._numbers), self._forwarder(name)
        above, uplink = behind.space if behind else self.spaces["net"], f"up{n}"
        self._connect(space, above, uplink, link)
        outside = (f"{behind.lan}{number}" for number in behind.host_numbers) if behind else self._outside_addresses
        gateway = f"{behind.lan if behind else HOMES}1"
        router = Router(name, space, nat, Uplink(gateway, outside, None if behind else above, uplink), f"{lan}.{n}.",
                        f"2001:db8:{n}:1::")
        router.ipv4, router.ipv6 = ipv4, ipv6
        above.ip(f"link set {uplink} master lan" if behind else f"addr add {gateway}/32 dev {uplink}")
        space.ip("link add lan up address 02:00:00:00:00:01 type bridge mcast_snooping 0",
                 f"addr add {router.lan}1/24 dev lan")
        router.take_address(next(outside))
        if ipv6:
            above.ip(f"addr add 2001:db8:{n}::1/64 dev {uplink} nodad",
                     f"route add {router.lan6}/64 via 2001:db8:{n}::2")
            space.ip(f"addr add 2001:db8:{n}::2/64 dev wan nodad", f"addr add {router.lan6}1/64 dev lan nodad",
                     f"route add default via 2001:db8:{n}::1")
        return router

    def data_centre(self, name: str, gateway: str, gateway6: str, link: Link | None = None) -> None:
        """A machine with no NAT on a /24 and a /64 of its own. Give its device `wan` addresses there."""
        space, net = self.machine(name), self.spaces["net"]
        self._connect(space, net, name, link)
        net.ip(f"addr add {gateway}/24 dev {name}", f"addr add {gateway6}/64 dev {name} nodad")
        space.ip(*(f"route add default via {each} dev wan onlink" for each in (gateway, gateway6)))

    def _connect(self, router: Namespace, above: Namespace, uplink: str, link: Link | None) -> None:
        if not link:
            above.cable(uplink, router, "wan")
            return
        name = f"wire-{uplink}"
        wire = self.machine(name)
        wire.sysctl("ipv6/conf/default/disable_ipv6", 1)
        wire.cable("inner", router, "wan", "gso_max_segs 1")  # a line carries packets, not batches of them
        wire.cable("outer", above, uplink, "gso_max_segs 1")
        self.start(name, ROOT / "build/tests/tools_wire", "inner", "outer", link.one_way_ms, link.loss_percent,
                   link.mbit, link.up_mbit or link.mbit, link.queue_ms, link.jitter_ms).wait("ready")

    def plug(self, name: str, router: Router, device: str = "eth0") -> str:
        """Gives a machine an interface on a router's LAN, and returns its address. The oldest has the default route."""
        n, host = next(router.host_numbers), self.spaces[name]
        router.space.cable(f"port{n}", host, device)
        router.space.ip(f"link set port{n} master lan")
        for wanted, prefix, bits in (router.ipv4, router.lan, "24"), (router.ipv6, router.lan6, "64 nodad"):
            if wanted:
                host.ip(f"addr add {prefix}{n}/{bits} dev {device}",
                        f"route add default via {prefix}1 metric {len(host.proc('dev').splitlines())}")
        return f"{router.lan if router.ipv4 else router.lan6}{n}"

    def unplug(self, name: str, device: str = "eth0") -> None:
        self.spaces[name].ip(f"link del {device}")

    def inside(self, name: str) -> AbstractContextManager[None]:
        """`with lab.inside("a"): s = socket.socket()` makes a socket on that machine."""
        return self.spaces[name].entered()

    def start(self, name: str, *argv: object, env: Mapping[str, object] = {}) -> Process:
        words = [str(word) for word in argv]
        variables = {"PATH": os.environ["PATH"], "HOME": self.dir / name, "LANG": "C.UTF-8",
                     "PORTHOLE_DHT": DHT_CONTACTS, **env}
        label = f"{name}: {' '.join([Path(words[0]).name, *words[1:]])}"
        with self.inside(name):
            process = Process(label, words, {key: str(value) for key, value in variables.items()}, self.dir / name)
        self.processes.append(process)
        return process

    def run(self, name: str, *argv: object, env: Mapping[str, object] = {}, status: int | None = 0,
            seconds: float = PATIENCE_S) -> Process:
        """Runs a program to its end, and insists on its exit status unless that is None."""
        process = self.start(name, *argv, env=env)
        process.close_input()
        ended = process.finish(seconds)
        assert status in (None, ended), f"expected exit status {status} from {process.log(15)}"
        return process

    def start_traffic(self, name: str, *argv: object) -> Process:
        return self.start(name, sys.executable, "-S", ROOT / "lab/traffic.py", *argv)

    def traffic(self, name: str, *argv: object, seconds: float = PATIENCE_S) -> Event:
        """Runs one of traffic.py's clients on a machine, and returns its result."""
        return self.start_traffic(name, *argv).wait("result", seconds)

    def service(self, name: str, port: int, address: str = "127.0.0.1") -> Process:
        """Starts traffic.py's stand-in for a game, on TCP and UDP."""
        process = self.start_traffic(name, "serve", port, address)
        process.wait("ready")
        return process

    def server_bytes(self) -> int:
        """All that the server has received: it grows with the traffic only while that is relayed."""
        return self.spaces["srv"].device_bytes("eth0")[0]

    def logs(self) -> str:
        return "\n\n".join(process.log() for process in self.processes)
