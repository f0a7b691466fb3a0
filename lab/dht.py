"""A BitTorrent DHT for a lab, on the machine "dht". Every program in a lab has its first node as first contact."""
import signal
import sys

from lab import DHT_CONTACTS, DHT_NETWORK, DHT_NETWORK6, ROOT, Lab
from process import Process
from router import Link


def addresses(lab: Lab, count: int, ipv6: bool = False, link: Link | None = None, first: int = 100) -> list[str]:
    """Makes the machine if need be, and gives it that many addresses of one family."""
    if "dht" not in lab.spaces:
        lab.data_centre("dht", f"{DHT_NETWORK}1", f"{DHT_NETWORK6}1", link)
    made = [f"{DHT_NETWORK6 if ipv6 else DHT_NETWORK}{first + i}" for i in range(count)]
    lab.spaces["dht"].ip(*(f"addr add {each}/{'64 nodad' if ipv6 else 24} dev wan" for each in made))
    return made


def libtorrent(lab: Lab, nodes: int = 12, dead: int = 0, ipv6: bool = False, link: Link | None = None) -> Process:
    """Real libtorrent nodes, of which the last `dead` are known to the others and never answer. Takes about 3 s."""
    process = lab.start("dht", sys.executable, ROOT / "lab/dht_nodes.py", dead, *addresses(lab, nodes, ipv6, link))
    process.wait("ready")
    return process


def dropped_queries(nodes: Process) -> int:
    """How many libtorrent has ignored, which is how it bans an address that asks too often."""
    nodes.send_signal(signal.SIGUSR1)
    return int(nodes.wait("bans")["dropped"])


def bittorrent_dht(lab: Lab, nodes: int = 10) -> Process:
    """Nodes of npm's implementation. They do not tell an asker its address."""
    process = lab.start("dht", "node", ROOT / "lab/dht_nodes.cjs", *addresses(lab, nodes),
                        env={"NODE_PATH": ROOT / "build/npm/node_modules"})
    process.wait("ready")
    return process


def liars(lab: Lab, trap: str, nodes: int = 8) -> tuple[Process, str]:
    """dht_liars.py beside any honest nodes, and first contacts of which one leads to the liars."""
    made = addresses(lab, nodes, first=200)
    process = lab.start("dht", sys.executable, ROOT / "lab/dht_liars.py", trap, *made)
    process.wait("ready")
    return process, f"{made[0]}:6881,{DHT_CONTACTS}"
