"""A single-player save changes hands: real saves, and a stand-in for the game."""
import gzip
import shutil
import sys

import pytest
from lab import ROOT, SERVER
from process import until
from recorded import VECTORS
from worlds import contents, say

pytestmark = pytest.mark.usefixtures("homes")

OWNER = "playerdata/28e48387-7d42-4fc5-aea5-f8ac93ab47ca.dat"
PLAYER_TAG = b"\x0a\x00\x06Player"


@pytest.fixture
def save(lab):
    if not VECTORS.is_dir():
        pytest.skip(f"no vectors in {VECTORS}")
    (lab.dir / "b/.minecraft/saves").mkdir(parents=True)
    made = shutil.copytree(VECTORS / "minecraft/1.20.1-no-regions", lab.dir / "a/.minecraft/saves/Valley")
    for path in made, *made.rglob("*"):
        path.chmod(0o755 if path.is_dir() else 0o644)
    return made


def level(folder):
    return gzip.decompress((folder / "level.dat").read_bytes())


def open_save(lab, machine, folder, lan=True):
    name = level(folder).split(b"\x00\x09LevelName")[1]
    game = lab.start(machine, sys.executable, "-S", ROOT / "lab/minecraft.py", folder, name[2:2 + name[1]].decode())
    game.wait_text("open")
    game.type("lan\n" * lan)
    return game


def close(game):
    game.close_input()
    assert game.finish() == 0


def await_built(folder, *notes):
    def is_current():
        try:
            return (folder / "data/built.txt").read_text().split() == list(notes)
        except FileNotFoundError:
            return False

    until(is_current, f"{notes} in {folder}")


def test_whoever_opens_it_to_lan_hosts_and_keeps_their_own_inventory(lab, porthole, save):
    (lab.dir / "b/.minecraft/saves/Valley").mkdir()  # one of Ben's own
    copy = lab.dir / "b/.minecraft/saves/Valley (2)"
    inventory = (save / OWNER).read_bytes()
    ana, invite = porthole.host("a", "Valley")
    ben, port = porthole.join("b", invite, "--can-host")
    ben.wait("restored")
    assert PLAYER_TAG not in level(copy) and PLAYER_TAG in level(save) and (copy / OWNER).read_bytes() == inventory

    game = open_save(lab, "a", save)
    assert ana.wait("hosting")["invite"] == invite
    say(lab, "b", port, "house")
    close(game)
    await_built(copy, "house")
    assert not ben.events("snapshot"), "moving the player is no play"

    game = open_save(lab, "b", copy)
    assert ben.wait("hosting")["invite"] == invite
    assert say(lab, "a", 25565, "tower") == ["house", "tower"]
    own = open_save(lab, "a", save, lan=False)
    ana.wait("notice", reason="copy_open")
    close(game)
    until(lambda: any(each["version"] == ben.events("snapshot")[-1]["version"] for each in ana.events("synced")) and
          ben.events("notice", reason="awaiting_game"), "Ben's version")
    assert (save / "data/built.txt").read_text() == "house", "an open save is left alone"
    own.kill()
    await_built(save, "house", "tower")
    assert PLAYER_TAG not in level(save) and (save / OWNER).read_bytes() == inventory
    assert ana.running and ben.running and not ana.events("fork") and not ben.events("fork")


def test_host_alone_finds_the_open_save_and_ones_own_versions_come_back_whole(lab, porthole, save):
    open_save(lab, "a", save)
    ana = porthole.start("a", "host", "--server", SERVER)
    ben, port = porthole.join("b", ana.wait("hosting")["invite"])
    assert say(lab, "b", port, "house") == ["house"]
    ben.wait("synced")
    assert not any((lab.dir / "b/.minecraft/saves").iterdir()), "a guest who has not offered gets nothing in the game"
    for machine in "ab":
        porthole.run(machine, "world", "restore", "Valley", lab.dir / machine / "out")
    assert contents(lab.dir / "a/out") == {name: sha for name, sha in contents(save).items() if name != "session.lock"}
    assert PLAYER_TAG not in level(lab.dir / "b/out")
