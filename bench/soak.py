"""A room of eight with joins, kills, address changes and snapshots, for 20 minutes or BENCH_SECONDS."""
import os
import random
import statistics
import time
from pathlib import Path

import worlds
from figures import figure
from lab import SERVER, Lab
from porthole import Porthole
from process import Process, until
from session import Player, Session

SECONDS = float(os.environ.get("BENCH_SECONDS", 1200))


def footprint(process: Process) -> tuple[float, int]:
    return process.rss_mb("VmRSS"), len(list(Path(f"/proc/{process.popen.pid}/fd").iterdir()))


def main() -> None:
    with Lab() as lab:
        porthole, chance = Porthole(lab), random.Random(1)
        routers = {name: lab.home(name, nat) for name, nat in zip("abcdefgh", ["cone", "leaky", "seq", "full"] * 2)}
        server, save = porthole.serve(), worlds.make_world(lab.dir / "Valley", 16)
        pair = Session(porthole, host_flags=["--world", save, "--every", 2, "--history", "32MiB"], server=SERVER)
        others = {name: porthole.join(name, pair.invite)[0] for name in "cdefgh"}
        watched = {"server": server, "host": pair.host, "guest": pair.guest}
        samples: list[list[tuple[float, int]]] = []
        with Player(pair) as player:
            end = time.monotonic() + SECONDS
            while time.monotonic() < end:
                worlds.play(save, seed=len(samples))
                if len(samples) % 3 == 2:
                    routers[chance.choice("abcdefgh")].change_address()
                else:
                    name = chance.choice("cdefgh")
                    if len(samples) % 3:
                        others[name].kill()
                    else:
                        others[name].stop()
                    others[name] = porthole.join(name, pair.invite)[0]
                player.play_for(3)
                samples.append([footprint(each) for each in watched.values()])
        time.sleep(5)
        newest = pair.host.events("snapshot")[-1]["version"]
        for name in "bcdefgh":
            until(lambda: porthole.run(name, "world", "restore", "valley", "out", "--version", newest,
                                       status=None).events("restored"), f"{name} to hold the last version")
            assert worlds.contents(lab.dir / name / "out") == worlds.contents(save)
        figure(f"{SECONDS:.0f} s, {len(samples)} upsets: exchanges, all intact", player.exchanges, "")
        figure("versions", len(pair.host.events("snapshot")), "")
        quarter = max(1, len(samples) // 4)
        for index, name in enumerate(watched):
            for field, (what, unit) in enumerate([("memory", "MB"), ("descriptors", "")]):
                early, middle, late = (statistics.median(each[index][field] for each in samples[start:][:quarter])
                                       for start in (quarter, 2 * quarter, -quarter))
                figure(f"{name}: {what} in the last quarter", late, unit, {"second": early, "third": middle},
                       at_most=1.1 * early + 1)
        porthole.finish()


if __name__ == "__main__":
    main()
