"""porthole.exe under Wine beside the Linux program, at 100 Mbit/s and 50 ms. BENCH_SECONDS is each measurement's."""
import os
import time

from figures import figure
from lab import Lab, Link
from porthole import await_direct
from wine import MixedPorthole

SECONDS = float(os.environ.get("BENCH_SECONDS", 8))
GAME = 5000


def measure(windows: str | None) -> tuple[float, float]:
    """The download's rate, and the median ping when idle."""
    with Lab() as lab:
        lab.home("a", "full", Link(25))
        lab.home("b")
        lab.service("a", GAME)
        porthole = MixedPorthole(lab)
        if windows:
            porthole.make_windows(windows)
        porthole.serve()
        host, invite = porthole.host("a", GAME)
        guest, port = porthole.join("b", invite)
        await_direct(guest)
        await_direct(host)
        lab.traffic("b", "download", port, 1, 0)
        time.sleep(1)
        ping = lab.traffic("b", "ping", port, SECONDS / 2)["p50"]
        return lab.traffic("b", "download", port, SECONDS, seconds=SECONDS + 40)["mbit"], ping


if __name__ == "__main__":
    linux_mbit, linux_ms = measure(None)
    for machine, role in ("a", "host"), ("b", "guest"):
        mbit, ms = measure(machine)
        figure(f"Windows {role}: throughput", mbit, "Mbit/s", {"Linux": linux_mbit}, at_least=0.9 * linux_mbit,
               because="0.9 × Linux")
        figure("  median ping, idle", ms, "ms", {"Linux": linux_ms}, at_most=linux_ms + 2, because="Linux + 2 ms")
