"""Save folders as people treat them: copied, moved, put back, emptied, linked, mounted, and in use."""
import mmap
import os
import shutil
import sys
import tarfile
import tempfile
import threading
from pathlib import Path

import pytest
import worlds
from lab import ROOT, SERVER
from porthole import BINARY
from process import until
from session import GAME
from worlds import MIB, NOTEBOOK, contents, make_world, say


@pytest.fixture
def save(lab):
    return make_world(lab.dir / "Valley", 1)


@pytest.fixture
def world(porthole):
    return lambda *args, **how: porthole.run("pc", "world", *args, **how)


def test_a_copy_is_a_world_of_its_own_and_a_moved_folder_is_not(lab, world, save):
    first, before = world("snapshot", save).wait("snapshot"), contents(save)
    creative = shutil.copytree(save, lab.dir / "creative")
    worlds.play(creative)
    run = world("snapshot", creative)
    assert str(save) in run.wait("notice", reason="copied_folder")["message"]
    assert (run.wait("snapshot")["name"], run.events("snapshot")[0]["number"]) == ("creative", 1)
    assert world("log", "valley").wait("version")["version"] == first["version"] and contents(save) == before
    world("restore", "valley", lab.dir / "peek")
    shutil.copytree(save, other_disk := lab.dir / "other/Valley")
    worlds.play(lab.dir / "peek")
    shutil.rmtree(lab.dir / "peek")
    shutil.rmtree(save)
    for place in other_disk, None:
        run = world("snapshot", place or other_disk.rename(lab.dir / "renamed"))
        assert run.wait("snapshot")["version"] == first["version"] and not run.events("notice")


def test_a_backup_that_is_put_back_by_hand_is_the_newest_version(lab, world, save):
    world("snapshot", save)
    backup = shutil.copytree(save, lab.dir / "backup")
    for seed in 1, 2:
        worlds.play(save, seed=seed)
        world("snapshot", save)
    shutil.rmtree(save)
    shutil.copytree(backup, save)
    run = world("snapshot", save)
    assert run.events("notice", reason="backup_found") and run.wait("snapshot")["number"] == 4
    world("restore", "valley", lab.dir / "out")
    assert contents(lab.dir / "out") == contents(backup)


def test_an_emptied_folder_with_no_marker_starts_a_new_world_and_says_so(world, save):
    first = world("snapshot", save).wait("snapshot")
    shutil.rmtree(save)
    save.mkdir()
    run = world("snapshot", save)
    assert run.events("notice", reason="new_world") and run.wait("snapshot")["world"] != first["world"]


def test_a_room_outlives_its_marker_and_everyone_keeps_what_an_emptied_folder_held(lab, porthole, homes, save):
    before = contents(save)
    host, invite = porthole.host("a", GAME, "--world", save, "--every", 1, "--history", 0)
    guest, _ = porthole.join("b", invite, "--history", 0)
    first = guest.wait("synced")
    (save / ".porthole-world").unlink()
    shutil.rmtree(save / "region")
    host.wait("notice", reason="marker_rewritten")
    assert guest.wait("synced")["world"] == first["world"]
    assert host.events("notice", reason="world_shrank") or host.wait("notice", reason="world_shrank")
    assert guest.wait("notice", reason="world_shrank")["version"] == first["version"]
    assert porthole.run("b", "world", "forget", "valley", status=1).events("error", reason="refused")
    guest.stop()
    host.stop()
    for machine in "ab":
        porthole.run(machine, "world", "restore", "valley", folder := lab.dir / f"{machine}-plays")
        for number in range(11):
            (folder / "level.dat").write_bytes(os.urandom(2000))
            porthole.run(machine, "world", "snapshot", folder, "--history", 0)
        porthole.run(machine, "world", "restore", "valley", folder, "--replace", "--version", first["version"])
        assert contents(folder) == before


def test_a_pack_that_is_cut_in_half_is_fetched_again_before_anything_is_vouched_for(lab, porthole, homes, save):
    _, invite = porthole.host("a", GAME, "--world", save, "--every", 1)
    guest, _ = porthole.join("b", invite)
    guest.wait("synced")
    pack = max((lab.dir / "b").glob(".local/share/porthole/store/packs/*"), key=lambda each: each.stat().st_size)
    os.truncate(pack, pack.stat().st_size // 2)
    (save / "level.dat").write_text("played")
    guest.wait("synced", number=2)
    guest.kill()
    porthole.run("b", "world", "restore", "valley", lab.dir / "out")
    assert contents(lab.dir / "out") == contents(save)


def test_a_guest_whose_disk_was_full_for_a_moment_catches_up(lab, porthole, homes, save):
    _, invite = porthole.host("a", GAME, "--world", save)
    (disk := lab.dir / "disk").mkdir()
    guest = lab.start("b", "unshare", "-m", "sh", "-c",
                      f"mount -t tmpfs -o size=12M none {disk}; head -c 11000K /dev/zero > {disk}/ballast;"
                      f"exec {BINARY} --json join {invite}", env={"PORTHOLE_HOME": disk / "home"})
    guest.wait("notice", reason="copy_failed")
    Path(f"/proc/{guest.popen.pid}/root{disk}/ballast").unlink()
    guest.wait("synced")
    guest.stop()


BYSTANDER = "import time; print('up', flush=True); time.sleep(60)"
WRITER = f"file = open('region/r.0.mca', 'r+b'); {BYSTANDER}"
LISTENER = f"import socket; server = socket.create_server(('', 0)); {BYSTANDER}"


@pytest.mark.parametrize("program, is_refused", [(WRITER, True), (LISTENER, True), (BYSTANDER, False)],
                         ids=["has a file open", "has loaded it", "only stands there"])
def test_nothing_is_restored_under_a_game_that_holds_no_lock(lab, world, save, program, is_refused):
    world("snapshot", save)
    worlds.play(save)
    played = contents(save)
    lab.start("pc", "env", "-C", save, sys.executable, "-S", "-c", program).wait_text("up")
    run = world("restore", "valley", save, "--replace", "--version", 1, status=int(is_refused))
    assert bool(run.events("error", reason="refused")) == is_refused == (contents(save) == played)


@pytest.mark.parametrize("mount", ["mount --bind $UNDER $AT", "mount -t tmpfs none $AT; cp -a $UNDER/. $AT",
                                   "mkdir $UNDER.up; mount -t tmpfs none $UNDER.up; cd $UNDER.up; mkdir u w;"
                                   "mount -t overlay -o lowerdir=$UNDER,upperdir=u,workdir=w none $AT"],
                         ids=["bind", "a disk of its own", "overlay"])
def test_a_mount_point_is_restored_into(lab, world, save, mount):
    (save / "old").mkdir()
    (save / "old/file").write_text("x")
    world("snapshot", save)
    under, at = shutil.copytree(save, lab.dir / "under"), lab.dir / "at"
    shutil.rmtree(save / "old")
    worlds.play(save)
    world("snapshot", save)
    at.mkdir()
    lab.run("pc", "unshare", "-m", "sh", "-ec",
            f"{mount}; {BINARY} world restore valley $AT --replace; cp -a $AT $AT.seen", env={"UNDER": under, "AT": at})
    assert contents(lab.dir / "at.seen") == contents(save)


def test_a_folder_whose_parent_cannot_be_written_is_restored_into(lab, world, save):
    world("snapshot", save)
    (target := lab.dir / "locked/w").mkdir(parents=True)
    target.parent.chmod(0o555)
    lab.run("pc", "setpriv", "--bounding-set=-dac_override", BINARY, "world", "restore", "valley", target)
    target.parent.chmod(0o755)
    assert contents(target) == contents(save)


def test_times_and_what_can_be_run_come_back_and_new_times_alone_are_no_version(lab, world, save):
    for number in range(4):
        (slot := save / f"slot{number}.sav").write_text("same")
        os.utime(slot, ns=(0, (1700000000 - number) * 10**9 + 123456789))
    first = world("snapshot", save).wait("snapshot")
    (save / "slot1.sav").chmod(0o755)
    assert world("snapshot", save).wait("snapshot")["number"] == first["number"] + 1
    world("restore", "valley", out := lab.dir / "out")
    for slot in save.glob("slot*"):
        assert (slot.stat().st_mtime_ns, slot.stat().st_mode) == ((out / slot.name).stat().st_mtime_ns,
                                                                  (out / slot.name).stat().st_mode)
    os.utime(out / "slot3.sav")
    assert world("snapshot", out).wait("snapshot")["new_bytes"] == 0


@pytest.mark.parametrize("where", ["/run", None], ids=["tmpfs", "disk"])
def test_a_write_through_a_memory_map_is_noticed(lab, world, where):
    with tempfile.TemporaryDirectory(dir=where) as folder:
        save = make_world(Path(folder) / "Valley", 1)
        with (save / "region/r.0.mca").open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
            for number in range(1, 4):
                mapped[MIB // 2] = (mapped[MIB // 2] + 1) % 256
                assert world("snapshot", save).wait("snapshot")["number"] == number
        world("restore", "valley", lab.dir / "out")
        assert contents(lab.dir / "out") == contents(save)


def test_excluded_files_need_not_rest_survive_a_restore_and_stay_excluded_elsewhere(lab, world, save):
    def log():
        while not done.wait(0.002):
            (save / "region/rotating.log").write_bytes(os.urandom(8))
            (save / "region/rotating.log").unlink()
            (save / "debug.log").write_bytes(os.urandom(8))

    before, done = contents(save), threading.Event()
    (thread := threading.Thread(target=log, daemon=True)).start()
    world("snapshot", save, "--exclude", "*.log", "--exclude", "cache/")
    done.set()
    thread.join()
    world("restore", "valley", out := lab.dir / "out")
    assert contents(out) == before
    (out / "mods/cache").mkdir(parents=True)
    (out / "mods/cache/big").write_text("mine")
    assert world("snapshot", out).wait("snapshot")["number"] == 1
    worlds.play(out)
    world("restore", "valley", out, "--replace", "--version", 1)
    assert (out / "mods/cache/big").read_text() == "mine"
    assert contents(out)["region/r.0.mca"] == before["region/r.0.mca"]


def test_a_linked_folder_is_part_of_the_save_and_stays_a_link(lab, world, save):
    with tempfile.TemporaryDirectory(dir="/run") as other_disk:
        (nether := Path(other_disk) / "nether").mkdir()
        (nether / "r.mca").write_text("first")
        (save / "DIM-1").symlink_to(nether)
        (save / "loop").symlink_to(save)
        (save / "home").symlink_to(lab.dir / "pc")
        run = world("snapshot", save)
        assert "DIM-1" in run.wait("notice", reason="linked_folder")["message"] and run.wait("snapshot")["files"] == 2
        (nether / "r.mca").write_text("second")
        (nether / "more").write_text("second")
        world("restore", "valley", save, "--replace", "--version", 1)
        assert (save / "DIM-1").is_symlink() and (save / "loop").is_symlink()
        assert {each.name: each.read_text() for each in nether.iterdir()} == {"r.mca": "first"}


def test_a_save_that_is_one_file_changes_hands_among_other_saves(lab, porthole, homes):
    for machine in "ab":
        (lab.dir / f"{machine}-saves").mkdir()
        (lab.dir / f"{machine}-saves/other.sav").write_text(machine)
    (notes := lab.dir / "a-saves/notes.txt").write_text("first\n")
    game = f'PORTHOLE_WORLD="${{PORTHOLE_WORLD%/notes.txt}}" {NOTEBOOK}'
    host, invite = porthole.host("a", GAME, "--world", notes, "--run", game)
    heir, port = porthole.join("b", invite, "--world", lab.dir / "b-saves", "--run", game)
    heir.wait("synced")
    say(lab, "b", port, "second")
    host.stop()
    heir.wait("hosting")
    assert say(lab, "b", port, "third") == ["first", "second", "third"]
    porthole.join("a", invite)
    heir.stop()
    until(lambda: porthole.run("a", "world", "restore", notes, notes, "--replace") and "third" in notes.read_text(),
          "the last version")
    assert [(lab.dir / f"{machine}-saves/other.sav").read_text() for machine in "ab"] == ["a", "b"]
    assert porthole.run("a", "world", "snapshot", notes).wait("snapshot")["files"] == 1


def test_a_tilde_is_the_home_folder(lab, world):
    make_world(lab.dir / "pc/Valley", 1)
    world("snapshot", "~/Valley")
    world("restore", "~/Valley", "~/out")
    assert contents(lab.dir / "pc/out") == contents(lab.dir / "pc/Valley")


def test_a_new_save_folder_is_announced_and_a_refusal_leaves_nothing_behind(lab, porthole, homes):
    new = lab.dir / "saves/deep/Valley"
    assert porthole.run("a", "host", GAME, "--world", new, status=1).events("error", reason="not_found")
    refused = porthole.run("a", "host", GAME, "--world", new, "--run", "exit 3", "--server", SERVER, status=1)
    assert str(new) in refused.wait("notice", reason="new_folder")["message"]
    assert not (lab.dir / "saves").exists() and not porthole.run("a", "world", "list").events("world")


def test_a_new_computer_says_that_it_lacks_the_invite_and_gets_it_with_the_identity(lab, porthole, homes, save):
    host, invite = porthole.host("a", GAME, "--world", save)
    host.wait("snapshot")
    host.stop()
    host, plain_invite = porthole.host("a", GAME)
    host.stop()
    file, secret = lab.dir / "me.porthole", {"PORTHOLE_PASSPHRASE": "correct horse"}
    assert porthole.run("a", "identity", "export", file, status=2).events("error", reason="usage")
    assert porthole.run("a", "identity", "export", file, env=secret).wait("exported")["worlds"] == 1
    assert porthole.run("a", "identity", "export", file, env=secret, status=1).events("error", reason="not_empty")
    assert b"Valley" not in file.read_bytes()
    copy = shutil.copytree(save, lab.dir / "b/Valley")
    host, other = porthole.host("b", GAME, "--world", copy)
    host.stop()
    assert host.events("notice", reason="code_elsewhere") and other != invite
    wrong = porthole.run("b", "identity", "import", file, env={"PORTHOLE_PASSPHRASE": "wrong"}, status=1)
    assert wrong.events("error", reason="wrong_password")
    lab.run("b", "sh", "-c", f"printf 'correct horse\\r\\n' | {BINARY} identity import {file}")
    assert (lab.dir / "b/.local/share/porthole/identity.key.before-1").exists()
    host, again = porthole.host("b", GAME, "--world", copy)
    host.stop()
    assert (again, porthole.host("b", GAME)[1]) == (invite, plain_invite)
    porthole.run("b", "world", "grant", "valley", "everyone", "play")
    porthole.run("pc", "world", "snapshot", make_world(lab.dir / "Hill", 1))
    assert porthole.run("pc", "identity", "import", file, env=secret, status=1).events("error", reason="refused")
    porthole.run("pc", "identity", "import", file, "--replace", env=secret)


def test_a_world_is_given_to_a_friend(lab, porthole, homes, save):
    def roles(machine):
        people = porthole.run(machine, "world", "people", "valley").events("person")
        return {each["name"]: each["role"] for each in people}

    _, invite = porthole.host("a", GAME, "--world", save, "--name", "Ana")
    porthole.join("b", invite, "--name", "Ben")[0].wait("synced")
    until(lambda: "Ben" in roles("a"), "Ben to be known")
    assert porthole.run("b", "world", "give", "valley", "ben", status=1).events("error", reason="refused")
    porthole.run("a", "world", "give", "valley", "ben")
    until(lambda: roles("b")["Ana"] == "host", "Ben to learn of it")
    assert porthole.run("a", "world", "grant", "valley", "everyone", "play", status=1).events("error", reason="refused")
    porthole.run("b", "world", "grant", "valley", "everyone", "play")
    until(lambda: roles("a")["everyone"] == "play", "the new owner's word to reach Ana")
    assert roles("a")["Ben"] == "owner"


@pytest.mark.parametrize("first", ["fixture", "creative"])
def test_a_copy_from_before_an_upgrade_leaves_the_world_to_its_original(lab, porthole, first):
    with tarfile.open(ROOT / "tests/fixtures/home-format-1.tar.gz") as archive:
        archive.extractall(lab.dir)
    shutil.copytree(lab.dir / "fixture", lab.dir / "creative")
    numbers = {name: porthole.run("pc", "world", "snapshot", lab.dir / name,
                                  env={"PORTHOLE_HOME": lab.dir / "home"}).wait("snapshot")["number"]
               for name in dict.fromkeys([first, "fixture", "creative"])}
    assert numbers == {"fixture": 2, "creative": 1}


def test_what_this_release_stored_still_opens(lab, porthole, homes):
    """Ana hosted "fixture" without its logs and gave it to Ben. She also stored the file one.sav, and her identity."""
    with tarfile.open(ROOT / "tests/fixtures/home-format-2.tar.gz") as archive:
        archive.extractall(lab.dir)

    def run(*args, home="home"):
        return porthole.run("a", *args, env={"PORTHOLE_HOME": lab.dir / home, "PORTHOLE_PASSPHRASE": "fixture"})

    newest = run("world", "log", "fixture").wait("version")
    run("world", "verify", "fixture")
    assert run("world", "snapshot", lab.dir / "fixture").wait("snapshot")["version"] == newest["version"]
    assert run("world", "snapshot", lab.dir / "one.sav").wait("snapshot")["new_bytes"] == 0
    run("world", "restore", "fixture", out := lab.dir / "out")
    (lab.dir / "fixture/debug.log").unlink()
    assert contents(out) == contents(lab.dir / "fixture") and os.access(out / "start.sh", os.X_OK)
    assert (out / "level.dat").stat().st_mtime == 1700000000
    run("identity", "import", lab.dir / "ana.porthole", home="other")
    for home in "home", "other":
        assert run("world", "people", "fixture", home=home).wait("person", name="Ben")["role"] == "owner"
    host = porthole.start("a", "host", GAME, "--world", lab.dir / "fixture", env={"PORTHOLE_HOME": lab.dir / "home"})
    assert host.wait("hosting")["code"] == (lab.dir / "codes.txt").read_text().strip()
