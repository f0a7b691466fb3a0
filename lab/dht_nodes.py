"""Runs BitTorrent DHT nodes of real libtorrent's, one at each address given, on port 6881.

usage: dht_nodes.py DEAD ADDRESS...    The last DEAD stop once the others know them, as many on the real network have.
SIGUSR1 prints a `bans` event: how many queries the nodes have dropped for their sender's rate.
"""
import json
import signal
import sys
import time
from typing import Any

import libtorrent  # type: ignore

PORT = 6881


def start(address: str) -> Any:
    # The nodes share one subnet, which libtorrent would otherwise take for an attack. Its rate limits stay on.
    return libtorrent.session({
        "listen_interfaces": f"[{address}]:{PORT}" if ":" in address else f"{address}:{PORT}",
        "dht_bootstrap_nodes": "", "enable_lsd": False, "enable_upnp": False, "enable_natpmp": False,
        "dht_restrict_routing_ips": False, "dht_restrict_search_ips": False, "dht_prefer_verified_node_ids": False,
        "dht_ignore_dark_internet": False})


def dropped(session: Any) -> int:
    session.post_session_stats()
    while True:
        session.wait_for_alert(1000)
        for alert in session.pop_alerts():
            if isinstance(alert, libtorrent.session_stats_alert):
                return int(alert.values["dht.dht_messages_in_dropped"])


def main(dead: int, addresses: list[str]) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})
    sessions = [start(address) for address in addresses]
    while not all(session.is_dht_running() and session.is_listening() for session in sessions):
        time.sleep(0.05)
    for step in 1, 2, 3, 5, 8, 13, 21:
        for i, session in enumerate(sessions):
            session.add_dht_node((addresses[(i + step) % len(addresses)], PORT))
        time.sleep(0.1)
    for session in sessions:  # a look-up fills the routing table far sooner than its own refresh
        session.dht_get_peers(libtorrent.sha1_hash(session.save_state()[b"dht state"][b"node-id"][0][:20]))
    time.sleep(1.5)
    alive = sessions[:len(sessions) - dead]
    for session in sessions[len(alive):]:
        session.apply_settings({"enable_dht": False})
    at_start = sum(map(dropped, alive))
    print(json.dumps({"event": "ready"}), flush=True)
    while signal.sigwait({signal.SIGUSR1}):
        print(json.dumps({"event": "bans", "dropped": sum(map(dropped, alive)) - at_start}), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
