"""`world snapshot`, `restore`, `list`, `log`, `verify` and `forget`, on one machine."""
import fcntl
import os
import random
import shutil
import sqlite3
import tarfile
import threading
import time

import pytest
import worlds
from lab import ROOT
from nodera import Worker
from porthole import BINARY, SANITIZED
from worlds import MIB, contents, make_world


@pytest.fixture
def save(lab):
    return make_world(lab.dir / "Valley", 4)


@pytest.fixture
def store(lab):
    return lab.dir / "pc/.local/share/porthole/store"


@pytest.fixture
def world(porthole):
    return lambda *args, **how: porthole.run("pc", "world", *args, **how)


def restored(lab, world, name, *args):
    target = lab.dir / "restored"
    shutil.rmtree(target, ignore_errors=True)
    world("restore", name, target, *args)
    return contents(target)


def test_a_version_costs_what_changed_and_comes_back_whole(lab, world, save):
    (save / "empty/within").mkdir(parents=True)
    (save / "жёлтый 🌋 \\ name").write_bytes(b"")
    (save / "zeros").write_bytes(bytes(3 * MIB))
    first, before = world("snapshot", save).wait("snapshot"), contents(save)
    assert first["number"] == 1 and 4 * MIB < first["new_bytes"] < 4.2 * MIB
    again = world("snapshot", save).wait("snapshot")
    assert (again["version"], again["new_bytes"]) == (first["version"], 0)
    moved = save.rename(lab.dir / "moved")
    worlds.play(moved)
    second = world("snapshot", moved).wait("snapshot")
    assert (second["world"], second["number"]) == (first["world"], 2) and second["new_bytes"] < MIB / 3
    assert [each["number"] for each in world("log", " vALLey ").events("version")] == [2, 1]
    assert restored(lab, world, moved) == contents(moved)
    assert restored(lab, world, first["world"][:6], "--version", first["version"]) == before
    assert world("restore", "valley", moved, status=1).events("error", reason="not_empty")
    assert world("log", "hill", status=1).events("error", reason="no_such_world")


def test_the_draft_of_a_marker_that_a_kill_left_is_removed(world, save):
    (save / ".porthole-world.draft-YIlTXp").write_bytes(b"half")
    (save / ".porthole-world.backup").write_bytes(b"the user's")
    world("snapshot", save)
    assert {path.name for path in save.glob(".*")} == {".porthole-world", ".porthole-world.backup"}


def test_what_no_version_can_hold_stays_in_a_replaced_folder(world, save):
    first = contents(save)
    world("snapshot", save)
    worlds.play(save)
    (save / "region/dead").symlink_to("nowhere")
    told = world("restore", "valley", f"{save}/", "--replace", "--version", 1)
    assert "region/dead" in told.wait("notice", reason="skipped")["message"]
    assert (save / "region/dead").is_symlink() and contents(save) == first | {"region/dead": ""}


def test_restoring_into_the_current_folder_says_how_to_see_it(lab, world, save):
    world("snapshot", save)
    (lab.dir / "here").mkdir()
    for folder, is_told in ("../her", False), (".", True):
        restore = lab.run("pc", "env", "-C", lab.dir / "here", BINARY, "--json", "world", "restore", "valley", folder)
        assert bool(restore.events("notice", reason="folder_replaced")) == is_told
    assert contents(lab.dir / "here") == contents(save)


def test_old_versions_thin_out_and_forgetting_frees_the_space(lab, world, save, store):
    for _ in range(14):
        worlds.play(save, 0.5, seed=time.time_ns())
        world("snapshot", save, "--history", "6MiB")
    assert 2 <= len(world("log", "valley").events("version")) <= 5
    assert sum(pack.stat().st_size for pack in store.glob("packs/*")) < 16 * MIB
    assert restored(lab, world, "valley") == contents(save)
    world("forget", "valley")
    assert not world("list").events("world") and not list(store.glob("packs/*")) and save.exists()


def test_a_save_that_renames_its_files_is_never_torn(lab, world, save):
    """Each round writes its number to x.tmp, moves x to x_old and x.tmp to x, and last writes it to y."""
    def game():
        number = 0
        while not done.wait(0.15 * (number % 3 == 0)):
            number += 1
            (save / "x.tmp").write_text(str(number))
            (save / "x").replace(save / "x_old")
            (save / "x.tmp").replace(save / "x")
            (save / "y").write_text(str(number))

    for name, text in ("x", "0"), ("y", "0"):
        (save / name).write_text(text)
    done = threading.Event()
    threading.Thread(target=game, daemon=True).start()
    versions = {world("snapshot", save).wait("snapshot")["version"] for _ in range(8)}
    done.set()
    for version in versions:
        restored(lab, world, "valley", "--version", version)
        got = {path.name: int(path.read_text() or -1) for path in (lab.dir / "restored").glob("[xy]*")}
        newest = got.get("x", got.get("x.tmp"))
        assert got["y"] in (newest, newest - 1, -1) and got.get("x_old", -1) in (newest - 1, -1), got


def test_lock_files_are_skipped_and_a_held_lock_stops_a_restore(lab, world, save):
    with (save / "session.lock").open("w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        world("snapshot", save)
        assert "session.lock" not in restored(lab, world, "valley")
        assert world("restore", "valley", save, "--replace", status=1).events("error", reason="refused")


def test_an_unreadable_file_is_named_and_makes_no_version(lab, world, save):
    (save / "secret.db").write_text("x")
    (save / "secret.db").chmod(0)
    run = lab.run("pc", "setpriv", "--bounding-set=-dac_override,-dac_read_search", BINARY, "--json", "world",
                  "snapshot", save, status=1)
    assert "secret.db" in run.wait("error")["message"] and not world("log", "valley").events("version")


def test_a_stale_copy_forks_and_time_stamps_decide_nothing(lab, world, save):
    world("snapshot", save)
    world("restore", "valley", stale := lab.dir / "stale")
    for _ in range(2):
        worlds.play(save)
        newest = world("snapshot", save).wait("snapshot")
    (stale / "level.dat").write_text("opened for a minute")
    run = world("snapshot", stale)
    assert run.wait("fork")["version"] == run.wait("snapshot")["version"]
    assert world("list").wait("world")["version"] == newest["version"]
    assert restored(lab, world, "valley", "--version", run.events("fork")[0]["version"]) == contents(stale)


def test_damage_is_found_stops_a_restore_and_is_mended_from_the_folder(lab, world, save, store):
    world("snapshot", save)
    with next(store.glob("packs/*")).open("r+b") as pack:
        pack.seek(MIB)
        pack.write(b"rot")
    assert world("restore", "valley", lab.dir / "out", status=1).events("error", reason="damaged")
    assert not (lab.dir / "out").exists()
    assert not world("verify", "valley", status=1).wait("verified")["ok"]
    world("snapshot", save)
    assert world("verify", "valley").wait("verified")["ok"]


@pytest.mark.parametrize("keep", [0, 0.5])
def test_each_state_file_cut_short_is_survived_or_named(lab, world, save, store, keep):
    world("snapshot", save)
    files = [path for path in (*store.parent.rglob("*"), save / ".porthole-world") if path.is_file()]
    for path in files:
        whole = {each: each.read_bytes() for each in files}
        path.write_bytes(cut := whole[path][:int(keep * len(whole[path]))])
        for args in ["verify", "valley"], ["snapshot", save]:
            run = world(*args, status=None)
            assert run.popen.returncode == 0 or path.name in run.wait("error")["message"] or path.suffix == ".pack"
        assert path.name != "identity.key" or path.read_bytes() == cut
        shutil.rmtree(store)
        (store / "packs").mkdir(parents=True)
        for each, data in whole.items():
            each.write_bytes(data)


def on_small_disk(lab, size, script):
    """The script has a disk of that size at $DISK."""
    (lab.dir / "disk").mkdir()
    return lab.run("pc", "unshare", "-m", "sh", "-c", f"mount -t tmpfs -o size={size} none $DISK; {script}",
                   env={"DISK": lab.dir / "disk", "P": f"{BINARY} --json"}, status=None)


def test_a_restore_that_fills_the_disk_leaves_the_old_folder(lab, world, save):
    old = world("snapshot", save).wait("snapshot")["version"]
    make_world(save / "more", 12)
    world("snapshot", save)
    run = on_small_disk(lab, "10M", f"$P world restore valley $DISK/w --version {old};"
                                    "$P world restore valley $DISK/w --replace; cd $DISK; find . -type f")
    assert run.events("error", reason="disk_full")
    assert sorted(line for line in run.stdout.split() if line.startswith("./")) == [
        "./w/.porthole-world", "./w/region/r.0.mca"]


def test_snapshots_stop_while_the_game_still_has_room(lab):
    make_world(lab.dir / "big", 40)
    run = on_small_disk(lab, "80M", f"cp -r {lab.dir}/big $DISK/w; PORTHOLE_HOME=$DISK/p $P world snapshot $DISK/w;"
                                    "head -c 20M /dev/zero > $DISK/w/more && echo room")
    assert run.events("error", reason="disk_full") and run.stdout.endswith("room\n")


def test_many_files_and_a_huge_one_take_flat_memory_and_past_the_limit_is_refused(lab, porthole, world):
    save = lab.dir / "huge"
    for number in range(5000):
        (save / str(number // 100)).mkdir(parents=True, exist_ok=True)
        (save / str(number // 100) / str(number)).write_text(str(number))
    (save / "sparse").touch()
    os.truncate(save / "sparse", (300 if SANITIZED else 3072) * MIB)
    limit = [] if SANITIZED else ["prlimit", "--data=200000000"]
    stored = lab.run("pc", *limit, BINARY, "--json", "world", "snapshot", save, seconds=600)  # to hash 3 GiB
    assert stored.wait("snapshot")["files"] == 5001
    os.truncate(save / "sparse", 4096 * MIB)
    assert "sparse" in world("snapshot", save, status=1).wait("error", reason="too_large")["message"]


def test_a_kill_at_any_moment_of_snapshot_clean_up_or_restore_loses_nothing(lab, porthole, world, save, store):
    """With the fetches of test_copies.py, these are the 100 seeded moments."""
    chance, reported = random.Random(7), {}
    start = time.monotonic()
    reported[world("snapshot", save).wait("snapshot")["version"]] = contents(save)
    span = 1.3 * (time.monotonic() - start)
    for moment in range(70):
        worlds.play(save, 0.3, moment)
        before = contents(save)
        restores = moment % 5 == 4
        process = porthole.start("pc", "world", *(["restore", "valley", save, "--replace"] if restores else
                                                  ["snapshot", save, "--history", "8MiB"]))
        time.sleep(chance.uniform(0, span))
        process.kill()
        process.finish()
        reported |= {event["version"]: before for event in process.events("snapshot")}
        assert contents(save) == before or restores
        if moment % 10 == 9:
            world("verify", "valley")
            for version in {each["version"] for each in world("log", "valley").events("version")} & set(reported):
                assert restored(lab, world, "valley", "--version", version) == reported[version]
    assert len(reported) > 1 and world("snapshot", save).events("snapshot")


def test_a_newer_store_is_left_alone(world, save, store):
    world("snapshot", save)
    with sqlite3.connect(store / "index.db") as index:
        index.execute("PRAGMA user_version = 99")
    assert world("list", status=1).events("error", reason="too_new")


def test_what_the_first_release_stored_still_opens(lab, porthole):
    with tarfile.open(ROOT / "tests/fixtures/home-format-1.tar.gz") as archive:
        archive.extractall(lab.dir)
    env = {"PORTHOLE_HOME": lab.dir / "home"}
    versions = porthole.run("pc", "world", "log", "fixture", env=env).events("version")
    assert [each["number"] for each in versions] == [2, 1]
    porthole.run("pc", "world", "verify", "fixture", env=env)
    porthole.run("pc", "world", "restore", "fixture", lab.dir / "out", env=env)
    assert contents(lab.dir / "out") == contents(lab.dir / "fixture")
    assert porthole.run("pc", "world", "snapshot", lab.dir / "fixture", env=env).wait("snapshot")["new_bytes"] == 0
    codes = [porthole.start("pc", "host", *args, env=env).wait("hosting")["code"]
             for args in ([5000], [5001, "--world", lab.dir / "fixture"])]
    assert codes == (lab.dir / "codes.txt").read_text().split()
    daemon = Worker(porthole, "pc", env=env)
    published, = daemon.json("STATE")["connected_worlds"]
    assert (published["name"], published["owned"], published["pieces_held"]) == ("fixture", True, 1)
    daemon.ok("PROVE", published["world_id"], "eA==")
    porthole.run("pc", "world", "follow", codes[1], "--stop", env=env)
