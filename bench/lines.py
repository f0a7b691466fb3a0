"""What a 60 Hz game feels on a thin uplink while friends copy its world, beside a copy made over TCP."""
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import peers
from figures import OURS, SECONDS, Figures, builds, figure, run_cases, with_peers
from lab import Lab, Link
from porthole import Porthole, local_port
from process import Event, Process, until
from session import GAME
from worlds import make_world

GUESTS = "bcd"
CHANGE_BYTES = 300 << 10


def build_homes(lab: Lab, up_mbit: float, host_nat: str = "cone") -> str:
    """Four homes on the same kind of line, 40 ms apart. Returns the host's outside address."""
    line = Link(10, mbit=max(16, 5 * up_mbit), up_mbit=up_mbit, queue_ms=2000)
    for name in GUESTS:
        lab.home(name, link=line)
    wan = lab.home("a", host_nat, line).wan
    lab.service("a", GAME, "0.0.0.0")
    return wan


def sent_bytes(lab: Lab) -> int:
    """What has left the host's line, which was built last. Its network card would count what is still queueing."""
    return [space for name, space in lab.spaces.items() if name.startswith("wire-")][-1].device_bytes("outer")[1]


def rest(lab: Lab, *target: object) -> tuple[float, float]:
    """The game's median round trip with nothing else going on, and the bytes a second that the host then sends."""
    time.sleep(3)  # new links are still trying routes and packet sizes
    before, seconds = sent_bytes(lab), 2
    return lab.traffic("b", "play", target[0], seconds, 100, *target[1:])["p50"], (sent_bytes(lab) - before) / seconds


def lag_of(played: Event, rest_ms: float) -> Figures:
    return {"lag": played["p95"] - rest_ms, "lost": played["lost_percent"]}


def await_off_relay(member: Process, others: int) -> None:
    until(lambda: len({each["node"] for each in member.events("path") if each["kind"] != "relayed"}) >= others,
          "direct paths")


def await_one_copy(lab: Lab, before: int, began: float, rest_rate: float) -> None:
    until(lambda: sent_bytes(lab) - before - rest_rate * (time.monotonic() - began) >= CHANGE_BYTES, "one copy")


def path_events(members: list[Process]) -> int:
    return sum(len(member.events("path")) for member in members)


def over_tcp(up_mbit: float) -> Figures:
    with Lab() as lab, ThreadPoolExecutor() as pool:
        wan = build_homes(lab, up_mbit, "full")
        rest_ms, _ = rest(lab, GAME, wan)
        port = peers.forwarded_port(lab, wan, GAME)
        copies = [pool.submit(lab.traffic, "b", "download", port, SECONDS, 0) for _ in GUESTS]
        played = lab.traffic("b", "play", GAME, SECONDS, 100, wan)
        return lag_of(played, rest_ms) | {"share": 100 * sum(copy.result()["mbit"] for copy in copies) / up_mbit}


def changes(binary: Path) -> Figures:
    with Lab() as lab:
        build_homes(lab, 1)
        porthole, save = Porthole(lab, binary), lab.dir / "w"
        save.mkdir()
        (save / "level").write_text("new")
        porthole.serve()
        host, invite = porthole.host("a", f"{GAME}/udp", "--world", save, "--every", 1)
        guests = [porthole.start(name, "join", invite) for name in GUESTS]
        for guest in guests:
            guest.wait("synced")
            await_off_relay(guest, len(GUESTS))
        port = local_port(guests[0].wait("listening"))
        rest_ms, rest_rate = rest(lab, port)
        paths, seconds = path_events([host, *guests]), 2 * SECONDS
        game = lab.start_traffic("b", "play", port, seconds)
        count, copied, sending_s, busy_s = 0, 0.0, 0.0, 0.0
        while not count or time.monotonic() < game.started + seconds - 3:
            count += 1
            (lab.dir / "change").write_bytes(os.urandom(CHANGE_BYTES))
            (lab.dir / "change").rename(save / f"change-{count}")
            began, before = host.wait("snapshot", number=count + 1)["at"], sent_bytes(lab)
            await_one_copy(lab, before, began, rest_rate)
            sending_s += time.monotonic() - began
            took_s = max(guest.wait("synced", 90, number=count + 1)["at"] for guest in guests) - began
            copied += sent_bytes(lab) - before - rest_rate * took_s
            busy_s += took_s
        return lag_of(game.wait("result"), rest_ms) | {
            "paths": path_events([host, *guests]) - paths, "share": 100 * count * CHANGE_BYTES * 8 / 1e6 / sending_s,
            "copies": copied / count / CHANGE_BYTES, "seconds": busy_s / count}


def first_copy(binary: Path, up_mbit: float, processes: int = 1) -> Figures:
    """With two processes, the game goes through one and the world through the other."""
    with Lab() as lab:
        build_homes(lab, up_mbit)
        porthole = Porthole(lab, binary)
        porthole.serve()
        host, invite = porthole.host("a", f"{GAME}/udp", "--world", make_world(lab.dir / "w", 100))
        host.wait("snapshot")
        game_invite = invite if processes == 1 else porthole.host("a", f"{GAME}/udp")[1]
        player, port = porthole.join("b", game_invite, "--no-copy")
        await_off_relay(player, 1)
        rest_ms, rest_rate = rest(lab, port)
        seconds = 2 * SECONDS
        before, game = sent_bytes(lab), lab.start_traffic("b", "play", port, seconds)
        for name in GUESTS:
            porthole.start(name, "join", invite)
        played = game.wait("result", seconds + 40)
        rate = (sent_bytes(lab) - before) / (played["at"] - game.started) - rest_rate
        to_host = player.events("path", node=player.events("path")[0]["node"])
        return lag_of(played, rest_ms) | {"paths": sum(each["at"] > game.started for each in to_host),
                                          "share": 100 * rate * 8 / 1e6 / up_mbit}


def report(case: str, results: dict[str, Figures], most_lag_ms: float) -> None:
    rows: list[tuple[str, str, str, dict[str, float]]] = [
        ("lag", f"{case}: 95th percentile over rest", "ms", {"at_most": most_lag_ms}),
        ("lost", "  datagrams lost", "%", {"at_most": 0}),
        ("paths", "  changes of path", "", {"at_most": 0}),
        ("share", "  copies get of the uplink", "%", {"at_least": 60}),
        ("copies", "  the host sends each change", "times", {"at_most": 1.5}),
        ("seconds", "  until all three have it", "s", {})]
    for key, words, unit, bounds in rows:
        if key in results[OURS]:
            figure(words, results[OURS][key], unit,
                   {name: theirs[key] for name, theirs in results.items() if name != OURS and key in theirs},
                   at_least=bounds.get("at_least"), at_most=bounds.get("at_most"))


def tcp_peer(up_mbit: float) -> dict[str, Figures]:
    return {"TCP": over_tcp(up_mbit)} if with_peers() else {}


def thin() -> None:
    results = {name: changes(each) for name, each in builds().items()}
    report("1 Mbit/s up, changes of 300 KiB", results | tcp_peer(1), 50)


def first(up_mbit: float) -> None:
    results = {name: first_copy(each, up_mbit) for name, each in builds().items()}
    report(f"{up_mbit} Mbit/s up, first copies", results | tcp_peer(up_mbit), 15)


def five() -> None:
    first(5)


def twenty() -> None:
    first(20)


def processes() -> None:
    report("5 Mbit/s up, two processes", {name: first_copy(each, 5, 2) for name, each in builds().items()}, 15)


if __name__ == "__main__":
    run_cases(thin, five, twenty, processes)
