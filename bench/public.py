"""The daemon as Nodera's mod uses it, beside a plain copy of the same file."""
import os
import statistics
import time
from contextlib import suppress

from figures import figure, medians, run_cases, settled
from lab import Lab
from nodera import SERVICES, Worker, b64
from porthole import Porthole
from process import until
from worlds import MIB

ON_THE_SERVER = {**SERVICES, "NODERA_LAN_WATCH": "0", "NODERA_P2P_PORT": "0"}


def start() -> None:
    with Lab() as lab:
        porthole, times = Porthole(lab), []
        worker = Worker(porthole, "pc", env={})
        for _ in range(9):
            worker.process.stop()
            began, answer = time.monotonic(), ""
            worker.process = porthole.start("pc", "daemon")
            while not answer:
                with suppress(ConnectionError):
                    answer = worker.ask("PROBE")
                time.sleep(0.001)
            times.append(1e3 * (time.monotonic() - began))
        time.sleep(5)
        figure("from starting the daemon to its first answer", statistics.median(times), "ms", at_most=50)
        figure("idle memory", worker.process.rss_mb("VmRSS"), "MB", at_most=20)


def transfer_once() -> tuple[float, ...]:
    with Lab() as lab:
        porthole = Porthole(lab)
        porthole.serve()
        owner, friend = (
            Worker(porthole, "srv", env={**ON_THE_SERVER, "HOME": lab.dir / f"{port}", "NODERA_CONTROL_PORT": port})
            for port in (25610, 25611))
        world, source = owner.share("Valley"), owner.file("spool")
        source.write_bytes(os.urandom(256 * MIB))
        copy_s, _ = settled(lambda: lab.run("srv", "dd", f"if={source}", "of=copy", "bs=1M", "conv=fsync"))
        seed_s, _ = settled(lambda: owner.ok("SEED", world, b64(source)))
        until(lambda: owner.is_listed(world), "the tracker to list it")
        fetch_s, _ = settled(lambda: friend.ok("ARCHIVE", world, b64(friend.file("fetch"))))
        assert friend.file("fetch").read_bytes() == source.read_bytes()
        return copy_s, seed_s, fetch_s, owner.process.rss_mb(), friend.process.rss_mb()


def transfer() -> None:
    copy_s, seed_s, fetch_s, seed_mb, fetch_mb = medians(transfer_once() for _ in range(3))
    figure("SEED of 256 MiB", seed_s, "s", {"copy with fsync": copy_s}, at_most=2 * copy_s, because="2 × the copy")
    figure("  memory, with serving it", seed_mb, "MB", at_most=64)
    figure("ARCHIVE from another daemon", fetch_s, "s", {"copy with fsync": copy_s}, at_most=3 * copy_s,
           because="3 × the copy")
    figure("  memory", fetch_mb, "MB", at_most=64)


if __name__ == "__main__":
    run_cases(start, transfer)
