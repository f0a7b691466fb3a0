"""Guests keep verified copies of the host's world."""
import random
import signal
import shutil
import sqlite3
import time

import games
import pytest
import worlds
from lab import Link
from process import until
from session import GAME
from worlds import MIB, contents, make_world

pytestmark = pytest.mark.usefixtures("homes")


@pytest.fixture
def save(lab):
    return make_world(lab.dir / "Valley", 8)


def copy_at(lab, porthole, machine, *args):
    shutil.rmtree(lab.dir / "out", ignore_errors=True)
    porthole.run(machine, "world", "restore", "valley", lab.dir / "out", *args)
    return contents(lab.dir / "out")


def rot(lab, machine):
    with max((lab.dir / machine).glob(".local/share/porthole/store/packs/*"),
             key=lambda p: p.stat().st_size).open("r+b") as f:
        f.seek(MIB)
        f.write(b"rot")


def test_a_guest_gets_the_world_and_then_only_what_changed(lab, porthole, save):
    host, invite = porthole.host("a", GAME, "--world", save, "--every", 1)
    guest, _ = porthole.join("b", invite)
    first = guest.wait("synced")
    assert first["version"] == host.wait("snapshot")["version"] and first["fetched_bytes"] > 8 * MIB
    (save / "level.dat").write_text("played")
    second = guest.wait("synced", number=2)
    assert second["fetched_bytes"] < MIB / 8 and copy_at(lab, porthole, "b") == contents(save)
    host.wait("copies", version=second["version"], certified=True)
    for machine in "ab":
        newest = porthole.run(machine, "world", "log", "valley").wait("version")
        assert (newest["copies"], newest["certified"]) == (2, True)


@pytest.mark.parametrize("rotten", ["", "a", "b"])
def test_a_changed_piece_comes_as_a_patch_or_whole_if_either_side_has_lost_the_old_one(lab, porthole, save, rotten):
    host, invite = porthole.host("a", GAME, "--world", save, "--every", 1)
    guest, _ = porthole.join("b", invite)
    guest.wait("synced")
    if rotten:
        rot(lab, rotten)
    changed = lab.dir / "changed"
    for region in save.glob("region/*"):
        data = bytearray(region.read_bytes())
        data[::8000] = bytes(byte ^ 1 for byte in data[::8000])  # in every piece
        changed.write_bytes(data)
        changed.rename(region)
    fetched = guest.wait("synced")["fetched_bytes"]
    assert fetched < MIB / 4 or rotten == "b"
    until(lambda: copy_at(lab, porthole, "b") == contents(save), "the guest to hold the change")
    assert host.running


def test_a_save_that_no_game_writes_to_gets_one_version(porthole, save):
    host, _ = porthole.host("a", GAME, "--world", save, "--every", 1)
    host.wait("snapshot")
    time.sleep(3)
    host.stop()
    assert len(host.events("snapshot")) == 1


def test_a_late_guest_fetches_from_guests_and_learns_the_whole_line(lab, porthole, save):
    for _ in range(3):
        worlds.play(save)
        porthole.run("a", "world", "snapshot", save)
    host, invite = porthole.host("a", GAME, "--world", save)
    porthole.join("b", invite)[0].wait("synced", number=3)
    host.kill()
    lab.home("c")
    late = porthole.start("c", "join", invite)
    late.wait("synced", number=3)
    late.wait("notice", reason="host_away")
    assert copy_at(lab, porthole, "c") == contents(save) and not late.events("fork")


def test_guests_share_the_hosts_uplink(lab, porthole):
    save = make_world(lab.dir / "Valley", 24)
    lab.home("h", link=Link(2, up_mbit=40))
    for name in "cd":
        lab.home(name)
    _, invite = porthole.host("h", GAME, "--world", save)
    for guest in [porthole.start(name, "join", invite) for name in "abcd"]:
        guest.wait("synced", seconds=90)
    assert lab.spaces["h"].device_bytes("eth0")[1] < 2.5 * 24 * MIB


def test_bulk_keeps_off_the_relay_while_a_direct_holder_is_there(lab, porthole, save):
    lab.home("c")
    _, invite = porthole.host("a", GAME, "--world", save, "--relay")
    porthole.join("b", invite)[0].wait("synced")
    before = lab.server_bytes()
    porthole.join("c", invite, "--download-rate", "2MiB")[0].wait("synced")
    assert lab.server_bytes() - before < 4 * MIB


@pytest.mark.parametrize("side", ["--upload-rate", "--download-rate"])
def test_a_budget_holds_and_a_fetch_resumes_after_a_kill(lab, porthole, save, side):
    def flags(name):
        return [name, "1MiB"] * (side == name)

    _, invite = porthole.host("a", GAME, "--world", save, *flags("--upload-rate"))
    guest, _ = porthole.join("b", invite, *flags("--download-rate"))
    progress = guest.wait("progress", where=lambda event: event["done"] > 2 * MIB)
    guest.kill()
    assert progress["done"] < (progress["at"] - guest.started + 1) * MIB
    assert porthole.join("b", invite)[0].wait("synced")["fetched_bytes"] < 6.2 * MIB


def test_a_kill_at_any_moment_of_a_fetch_loses_nothing(lab, porthole, save):
    host, invite = porthole.host("a", GAME, "--world", save, "--every", 1, "--upload-rate", "30MiB")
    chance, reported = random.Random(3), set()
    for moment in range(30):
        worlds.play(save, 0.3, moment)
        guest, _ = porthole.join("b", invite, "--history", "8MiB")
        time.sleep(chance.uniform(0, 0.5))
        guest.kill()
        guest.finish()
        reported |= {event["version"] for event in guest.events("synced")}
    guest, _ = porthole.join("b", invite)
    host.stop()
    guest.stop()
    assert copy_at(lab, porthole, "b") == contents(save)
    porthole.run("b", "world", "verify", "valley")
    for version in {each["version"]
                    for each in porthole.run("b", "world", "log", "valley").events("version")} & reported:
        assert copy_at(lab, porthole, "b", "--version", version)


@pytest.mark.parametrize("flags, reason", [(["--no-copy"], None), (["--copy-limit", "1MiB"], "over_budget")])
def test_a_guest_can_do_without_and_the_host_says_that_nobody_has_it(lab, porthole, save, flags, reason):
    lab.service("a", GAME)
    host, invite = porthole.host("a", GAME, "--world", save)
    host.wait("snapshot")
    guest, port = porthole.join("b", invite, *flags)
    assert (not reason or guest.wait("notice", reason=reason)) and lab.traffic("b", "many", port, 1)["ok"]
    host.stop()
    assert host.events("notice", reason="no_copy") and not guest.events("synced")


def test_a_damaged_piece_is_fetched_again(lab, porthole, save):
    host, invite = porthole.host("a", GAME, "--world", save)
    guest, _ = porthole.join("b", invite)
    guest.wait("synced")
    host.send_signal(signal.SIGSTOP)  # or the guest may notice the damage and mend it first
    rot(lab, "b")
    porthole.run("b", "world", "verify", "valley", status=1)
    host.send_signal(signal.SIGCONT)
    assert guest.wait("synced")["fetched_bytes"] < 100_000
    porthole.run("b", "world", "verify", "valley")


def test_a_holder_whose_disk_has_rotted_mends_itself_and_serves(lab, porthole, save):
    host, invite = porthole.host("a", GAME, "--world", save, "--every", 1)
    host.wait("snapshot")
    rot(lab, "a")
    porthole.join("b", invite)[0].wait("synced", seconds=90)
    assert copy_at(lab, porthole, "b") == contents(save)


def test_commands_around_a_snapshot_reach_the_console_and_a_restless_game_is_paused(lab, porthole, save):
    restless = f'(while :; do date +%N > "$PORTHOLE_WORLD/clock"; done) & {worlds.NOTEBOOK}'
    host, _ = porthole.host("a", GAME, "--world", save, "--run", restless, "--every", 1,
                            "--before-snapshot", 'echo save-off > "$PORTHOLE_CONSOLE"',
                            "--after-snapshot", 'echo save-on > "$PORTHOLE_CONSOLE"')
    host.wait("snapshot", where=lambda event: event["paused_ms"] > 0)  # on a busy machine the writer may rest by chance
    host.wait_text("(?s)console: save-off.*console: save-on")


def test_a_live_minetest_world_restores_with_sound_databases(lab, porthole):
    save = games.minetest_world(lab.dir / "Valley")
    host, invite = porthole.host("a", f"{games.MINETEST_PORT}/udp", "--world", save, "--every", 1,
                                 "--run", games.minetest_command(lab, "a"))
    guest, port = porthole.join("b", invite)
    games.minetest_client(lab, "b", port)
    host.wait_text("VISIT joins=1")
    until(lambda: len(guest.events("synced")) >= 3, "three versions")
    for event in guest.events("synced")[-3:]:
        copy_at(lab, porthole, "b", "--version", event["version"])
        for database in (lab.dir / "out").glob("*.sqlite"):
            assert sqlite3.connect(database).execute("pragma integrity_check").fetchall() == [("ok",)]
    assert (lab.dir / "out/map.sqlite").exists()
