"""Snapshots beside restic, copies between members beside rsync, and how long a takeover leaves players waiting."""
import os
import re
import shutil
import signal
import statistics
import time
from pathlib import Path

import ledger
import worlds
from figures import figure, medians, run_cases, settled
from lab import Lab, Link
from porthole import BINARY, Porthole, await_direct
from process import Event, Process
from session import GAME
from worlds import MIB, NOTEBOOK, make_world, say


def timed(lab: Lab, *argv: object) -> tuple[float, float, Process]:
    """Seconds, and megabytes at the peak."""
    seconds, run = settled(
        lambda: lab.run("pc", "/usr/bin/time", "-f", "peak %M", *argv, env={"RESTIC_PASSWORD": "x"}, seconds=900))
    return seconds, int(run.wait_text(r"peak (\d+)")[1]) * 1024 / 1e6, run


def copy_seconds(lab: Lab, save: Path) -> float:
    seconds = timed(lab, "sh", "-c", f"cp -r {save} {lab.dir}/copy && sync -f {save}")[0]
    shutil.rmtree(lab.dir / "copy")
    return seconds


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def snapshot() -> None:
    rounds = []
    for _ in range(3):
        with Lab() as lab:
            save, restic = make_world(lab.dir / "w", 512), ["restic", "-q", "-r", lab.dir / "restic"]
            copy_s = copy_seconds(lab, save)
            first_s, peak_mb, _ = timed(lab, BINARY, "world", "snapshot", save)
            again_s, _, again = timed(lab, BINARY, "--json", "world", "snapshot", save)
            assert again.wait("snapshot")["number"] == 1
            timed(lab, *restic, "init")
            restic_s = timed(lab, *restic, "backup", save)[0]
            folders = lab.dir / "pc/.local/share/porthole", lab.dir / "restic"
            before = [folder_bytes(each) for each in folders]
            worlds.play(save)
            timed(lab, BINARY, "world", "snapshot", save)
            timed(lab, *restic, "backup", save)
            grown = [100 * (folder_bytes(each) - was) / (512 * MIB) for each, was in zip(folders, before)]
            rounds.append((copy_s, first_s, peak_mb, again_s, restic_s, *grown))
    copy_s, first_s, peak_mb, again_s, restic_s, ours, theirs = medians(rounds)
    figure("first snapshot of 512 MiB", first_s, "s", {"restic": restic_s, "copy with fsync": copy_s},
           at_most=restic_s / 1.5, because="1.5 × as fast as restic")
    figure("  over a copy with fsync", first_s / copy_s, "×", at_most=1.5)
    figure("  memory", peak_mb, "MB", at_most=64)
    figure("nothing changed", again_s, "s", at_most=first_s / 5, because="a fifth of the first")
    figure("stored after play", ours, "%", {"restic": theirs}, at_most=6)


def freeze() -> None:
    with Lab() as lab:
        save, porthole = lab.dir / "w", Porthole(lab)
        ledger.create(save, 300)
        lab.home("a")
        porthole.serve()
        host, _ = porthole.host("a", GAME, "--world", save, "--run", ledger.COMMAND, "--every", 2)
        versions: list[Event] = []
        while len(versions) < 7:
            if (event := host.wait("snapshot", 120))["paused_ms"]:
                versions.append(event)
        host.stop()
        pauses = [each["paused_ms"] for each in versions]
        figure("a busy 300 MB SQLite save freezes the game for", statistics.median(pauses), "ms",
               {"worst of 7": max(pauses)}, at_most=70)
        torn = 0
        for number, each in enumerate(versions[-3:]):
            porthole.run("a", "world", "restore", "w", out := lab.dir / str(number), "--version", each["version"],
                         seconds=120)
            torn += not ledger.is_sound(out)
        figure("  torn, of the last 3 versions", torn, "", at_most=0)


def scale() -> None:
    with Lab() as lab:
        small, large = make_world(lab.dir / "small", 512), make_world(lab.dir / "large", 5120)
        small_copy_s, large_copy_s = copy_seconds(lab, small), copy_seconds(lab, large)
        small_s = timed(lab, BINARY, "world", "snapshot", small)[0]
        large_s, peak_mb, _ = timed(lab, BINARY, "world", "snapshot", large)
        figure("first snapshot of 5 GiB", large_s, "s", {"copy with fsync": large_copy_s})
        figure("  over that of 512 MiB", large_s / small_s, "×", {"copy with fsync": large_copy_s / small_copy_s})
        figure("  memory", peak_mb, "MB", at_most=128)
        lab.home("a")
        lab.home("b")
        porthole = Porthole(lab)
        porthole.serve()
        host = porthole.start("a", "host", GAME, "--world", lab.dir / "large", "-s", "192.0.2.10",
                              env={"PORTHOLE_HOME": lab.dir / "pc/.local/share/porthole"})
        guest, _ = porthole.join("b", host.wait("hosting", 300)["invite"])
        figure("  a guest's first copy, unshaped", guest.wait("synced", 900)["at"] - guest.started, "s")
        figure("  memory of the host and the guest", max(host.rss_mb(), guest.rss_mb()), "MB", at_most=128)
    for count in 5000, 50000:
        with Lab() as lab:
            for number in range(count):
                (folder := lab.dir / f"many/{number // 500}").mkdir(parents=True, exist_ok=True)
                (folder / str(number)).write_bytes(os.urandom(2000))
            seconds, peak_mb, _ = timed(lab, BINARY, "world", "snapshot", lab.dir / "many")
            figure(f"{count:,} files: time", seconds, "s")
            figure("  memory", peak_mb, "MB", at_most=128)


def copies() -> None:
    with Lab() as lab:
        lab.home("a", link=Link(25))
        lab.home("b")
        porthole, save = Porthole(lab), make_world(lab.dir / "w", 256)
        porthole.serve()
        lab.service("a", GAME)
        host, invite = porthole.host("a", GAME, "--world", save, "--every", 2)
        host.wait("snapshot")
        idler, port = porthole.join("b", invite, "--no-copy")
        await_direct(idler)
        idle = lab.traffic("b", "ping", port, 3)["p50"]
        idler.stop()
        guest, port = porthole.join("b", invite)
        time.sleep(2)
        loaded = lab.traffic("b", "ping", port, 15)["p50"]
        seconds = guest.wait("synced", 120)["at"] - guest.started
        figure("first copy of 256 MiB at 100 Mbit/s and 50 ms", 256 * MIB * 8 / 1e8 / seconds, "of link", at_least=0.75)
        figure("  the game's median ping meanwhile, over idle", loaded / idle, "×", at_most=1.3)
        lab.run("pc", "cp", "-a", save, lab.dir / "mirror")
        before = sum(lab.spaces["b"].device_bytes("eth0"))
        host.send_signal(signal.SIGSTOP)
        worlds.play(save)
        host.send_signal(signal.SIGCONT)
        guest.wait("synced")
        share = 100 * (sum(lab.spaces["b"].device_bytes("eth0")) - before) / (256 * MIB)
        stats = lab.run("pc", "rsync", "-a", "--no-whole-file", "--stats", f"{save}/", lab.dir / "mirror").stdout
        rsync = sum(int(n.replace(",", "")) for n in re.findall(r"Total bytes \w+: ([\d,]+)", stats))
        figure("on the wire after play", share, "%", {"rsync": 100 * rsync / (256 * MIB)}, at_most=1.6)


def uplink() -> None:
    with Lab() as lab:
        lab.home("a", link=Link(12.5, up_mbit=20))
        for name in "bcde":
            lab.home(name, link=Link(12.5))
        porthole = Porthole(lab)
        porthole.serve()
        host, invite = porthole.host("a", GAME, "--world", make_world(lab.dir / "w", 64))
        host.wait("snapshot")
        guests = [porthole.start(name, "join", invite) for name in "bcde"]
        seconds = max(guest.wait("synced", 200)["at"] - guest.started for guest in guests)
        figure("four guests, a 20 Mbit/s uplink, 64 MiB: the host uploads",
               lab.spaces["a"].device_bytes("eth0")[1] / (64 * MIB), "copies", {"seconds": seconds}, at_most=1.5)


def seconds_unserved(quits: bool) -> float:
    with Lab() as lab:
        for name in "abc":
            lab.home(name, link=Link(12.5))
        porthole = Porthole(lab)
        porthole.serve()
        host, invite = porthole.host("a", GAME, "--world", make_world(lab.dir / "w", 16), "--run", NOTEBOOK)
        heir, _ = porthole.join("b", invite, "--run", NOTEBOOK)
        third, port = porthole.join("c", invite)
        for guest in heir, third:
            guest.wait("synced")
        say(lab, "c", port, "unsaved")
        start = time.monotonic()
        if quits:
            host.send_signal(signal.SIGINT)
        for pid in [] if quits else lab.spaces["a"].pids():
            os.kill(pid, signal.SIGKILL)
        heir.wait("hosting")
        assert say(lab, "c", port) == ["unsaved"] * quits
        return time.monotonic() - start


def takeover() -> None:
    for what, quits, target in ("quits", True, 3), ("is killed", False, 8):
        figure(f"the host {what}: until a third player is served, worst of 3",
               max(seconds_unserved(quits) for _ in "123"), "s", at_most=target)


if __name__ == "__main__":
    run_cases(snapshot, freeze, scale, copies, uplink, takeover)
