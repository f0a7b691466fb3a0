"""Copies of a world in play: what real games' changes cost on the wire, a crowd, and how much play a crash loses."""
import os
import random
import re
import shutil
import signal
import struct
import time
import zlib
from collections.abc import Callable
from pathlib import Path

import games
from figures import OURS, SECONDS, Figures, builds, figure, run_cases
from lab import ROOT, Lab, Link
from porthole import Porthole, await_direct
from session import GAME
from worlds import MIB, make_world, play

MINECRAFT = ROOT.parent / "shared/vectors/minecraft"
SECTOR = 4096

# The first run makes a landscape. In the second, somebody digs and builds in forty places.
MINETEST_MOD = """
local store = minetest.get_mod_storage()
minetest.after(0, minetest.emerge_area, vector.new(-150, -30, -150), vector.new(150, 40, 150), function(_, _, left)
  if left > 0 then return end
  local chance = PcgRandom(1)
  for _ = 1, 40 * store:get_int("runs") do
    local place = vector.new(chance:next(-140, 140), chance:next(-20, 20), chance:next(-140, 140))
    for step = 1, 10 do
      minetest.set_node(place:offset(step, 0, 0), {name = step % 2 == 0 and "air" or "basenodes:cobble"})
    end
  end
  store:set_int("runs", 1)
  minetest.request_shutdown()
end)
"""


def row(case: str, values: Figures, unit: str, at_least: float | None = None, at_most: float | None = None) -> None:
    figure(case, values[OURS], unit, {name: value for name, value in values.items() if name != OURS},
           at_least=at_least, at_most=at_most)


def wire_bytes(binary: Path, before: Path, after: Path) -> int:
    """All that a guest's network card carries, both ways, while its copy goes from one state to the other."""
    with Lab() as lab:
        lab.home("a", link=Link(5))
        lab.home("b")
        porthole, save = Porthole(lab, binary), Path(shutil.copytree(before, lab.dir / "w"))
        porthole.serve()
        host, invite = porthole.host("a", GAME, "--world", save, "--every", 1)
        guest, _ = porthole.join("b", invite)
        guest.wait("synced", 120)
        await_direct(guest)
        host.send_signal(signal.SIGSTOP)
        lab.run("pc", "rsync", "-r", "--checksum", "--inplace", f"{after}/", save)
        began = sum(lab.spaces["b"].device_bytes("eth0"))
        host.skip_events()
        host.send_signal(signal.SIGCONT)
        guest.wait("synced", version=host.wait("snapshot")["version"])
        return sum(lab.spaces["b"].device_bytes("eth0")) - began


def compare_change(case: str, make: Callable[[Lab, Path], object], change: Callable[[Lab, Path], object],
                   at_most: float | None = None) -> None:
    with Lab() as lab:
        before, after = lab.dir / "before", lab.dir / "after"
        make(lab, before)
        change(lab, Path(shutil.copytree(before, after)))
        size = sum(path.stat().st_size for path in after.rglob("*") if path.is_file())
        sent = {name: wire_bytes(binary, before, after) for name, binary in builds().items()}
        stats = lab.run("pc", "rsync", "-rz", "--checksum", "--no-whole-file", "--stats", f"{after}/", before).stdout
        sent["rsync -z"] = sum(int(n.replace(",", "")) for n in re.findall(r"Total bytes \w+: ([\d,]+)", stats))
        shares = {name: 100 * each / size for name, each in sent.items()}
        row(f"{case} ({size / MIB:.1f} MiB): on the wire", shares, "%", at_most=at_most)


def scattered() -> None:
    compare_change("1 % as scattered records", lambda _, save: make_world(save, 128), lambda _, save: play(save), 1.6)


def rewrite_chunks(region: Path, chance: random.Random) -> None:
    """One chunk in twenty has a byte changed, and is compressed and stored again as Minecraft would."""
    data = bytearray(region.read_bytes())
    for at in range(0, min(SECTOR, len(data)), 4):
        sector, sectors = divmod(int.from_bytes(data[at:at + 4]), 256)
        if not sector or chance.random() > 0.05:
            continue
        start = sector * SECTOR
        chunk = bytearray(zlib.decompress(data[start + 5:start + 4 + int.from_bytes(data[start:start + 4])]))
        chunk[chance.randrange(len(chunk))] ^= 1
        packed = zlib.compress(chunk)
        record = struct.pack(">IB", len(packed) + 1, 2) + packed
        if len(record) > sectors * SECTOR:
            start, sectors = len(data), -(-len(record) // SECTOR)
            data += bytes(sectors * SECTOR)
        data[start:start + len(record)] = record
        data[at:at + 4] = (start // SECTOR * 256 + sectors).to_bytes(4)
        data[SECTOR + at:SECTOR + at + 4] = int(time.time()).to_bytes(4)
    region.write_bytes(data)


def minecraft() -> None:
    def make(lab: Lab, save: Path) -> None:
        lab.run("pc", "cp", "-r", "--no-preserve=mode", recorded / "1.12.2", save)

    def change(_: Lab, save: Path) -> None:
        for region in sorted(save.rglob("*.mca")):
            rewrite_chunks(region, random.Random(region.name))

    recorded = Path(os.environ.get("PORTHOLE_VECTORS", MINECRAFT.parent)) / MINECRAFT.name
    if recorded.is_dir():
        compare_change("Minecraft, 5 % of the chunks rewritten", make, change)
    else:
        print(f"Minecraft is left out, since its recorded worlds are not in {recorded}.")


def minetest() -> None:
    def run(lab: Lab, save: Path) -> None:
        lab.run("pc", "sh", "-c", games.minetest_command(lab, "pc"), seconds=300,
                env={"PORTHOLE_WORLD": save, "PORTHOLE_PORT": games.MINETEST_PORT})

    def make(lab: Lab, save: Path) -> None:
        games.minetest_world(save)
        (save / "worldmods/visits/init.lua").write_text(MINETEST_MOD)
        (save / "map_meta.txt").write_text("mg_name = v7\nseed = 1\n[end_of_params]\n")
        run(lab, save)

    compare_change("Minetest, building in 40 places", make, run)


def udp_counts(lab: Lab) -> tuple[int, int]:
    """The datagrams that the server has read, and those that its kernel has dropped for want of room."""
    names, values = (line.split() for line in lab.spaces["srv"].proc("snmp").splitlines() if line.startswith("Udp:"))
    counts = dict(zip(names, values))
    return int(counts["InDatagrams"]), int(counts["RcvbufErrors"])


def crowd_of(binary: Path, count: int, patience_s: float) -> Figures:
    with Lab() as lab:
        names = [f"g{number}" for number in range(count)]
        for name in "a", *names:
            lab.home(name)
        porthole = Porthole(lab, binary)
        server = porthole.serve()
        host, invite = porthole.host("a", GAME, "--world", make_world(lab.dir / "w", 4))
        host.wait("snapshot")
        # Each waits for a line, since those that run already would keep the rest from being started.
        guests = [lab.start(name, "sh", "-c", 'read go; exec "$@"', "sh", binary, "--json", "join", invite)
                  for name in names]
        began = time.monotonic()
        for guest in guests:
            guest.type("\n")
        while time.monotonic() < began + patience_s and not all(guest.events("synced") for guest in guests):
            time.sleep(0.2)
        times = [synced[0]["at"] - began for guest in guests if (synced := guest.events("synced"))]
        read, dropped = udp_counts(lab)
        return {"have": len(times), "seconds": max(times) if len(times) == count else float("inf"),
                "dropped": 100 * dropped / (read + dropped),
                "cpu": sum(each.cpu_s() for each in (server, host, *guests))}


def crowd() -> None:
    results = {name: crowd_of(binary, 40, 25) for name, binary in builds().items()}
    table = {key: {name: each[key] for name, each in results.items()} for key in results[OURS]}
    row("40 guests join at once, 4 MiB: have it after 25 s", table["have"], "guests", at_least=40)
    row("  the last of them", table["seconds"], "s", at_most=15)
    row("  UDP that the server drops", table["dropped"], "%")
    row("  processor time of all 42 programs", table["cpu"], "s")


def unsaved_play(binary: Path) -> Figures:
    """A game writes a record every half second. Each is safe once a guest holds a version that was begun after it."""
    with Lab() as lab:
        lab.home("a", link=Link(10, mbit=16, up_mbit=5))
        lab.home("b", link=Link(10))
        porthole, save = Porthole(lab, binary), make_world(lab.dir / "w", 4)
        porthole.serve()
        lab.service("a", GAME)
        host, invite = porthole.host("a", GAME, "--world", save)
        guest, port = porthole.join("b", invite)
        guest.wait("synced")
        seconds = 8 * SECONDS + 5
        lab.start_traffic("b", "ping", port, seconds + 5, 1).wait("flowing")
        written, cpu_s, began = list[float](), host.cpu_s(), time.monotonic()
        while time.monotonic() < began + seconds:
            play(save, 0, len(written))
            written.append(time.monotonic())
            time.sleep(0.5)
        cpu = 100 * (host.cpu_s() - cpu_s) / seconds
        taken = {each["version"]: each["at"] for each in host.events("snapshot")}
        safe = [(taken[each["version"]], each["at"]) for each in guest.events("synced")] + [(time.monotonic(),) * 2]
        return {"lost": max(next(held for made, held in safe if made > at) - at for at in written), "cpu": cpu}


def crash() -> None:
    results = {name: unsaved_play(binary) for name, binary in builds().items()}
    row("from a game's write until a guest holds it, at worst", {n: r["lost"] for n, r in results.items()}, "s",
        at_most=10)
    row("  the host's share of a core meanwhile", {n: r["cpu"] for n, r in results.items()}, "%", at_most=1)


if __name__ == "__main__":
    run_cases(scattered, minecraft, minetest, crowd, crash)
