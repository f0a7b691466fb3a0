"""Games by name: from a save that is there already to a friend's takeover, and the next evening."""
import shutil
import sys

import games
import pytest
from lab import ROOT, SERVER
from porthole import Porthole, local_port
from process import until
from recipe_games import AS_PLAYER, GAMES, luanti_settings
from worlds import NOTEBOOK, contents, make_world, say

pytestmark = pytest.mark.usefixtures("homes")


@pytest.fixture
def porthole(lab):
    program = Porthole(lab, wrapper=AS_PLAYER)
    yield program
    program.finish()


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def notebook_recipe(lab, machine, program=sys.executable):
    write(lab.dir / machine / ".config/porthole/games/notebook.toml", f"""
        ports = ["5000"]
        saves = ["~/notebooks"]
        recognise = ["notes.txt"]
        programs = ["{program}"]
        arguments = ["-S", "{ROOT}/lab/notebook.py"]
        exclude = ["*.log"]
        stop = "stop"
        connect = "Write to {{address}}:{{port}}."
        """)


@pytest.fixture
def valley(lab):
    for machine in "ab":
        notebook_recipe(lab, machine)
    return write(lab.dir / "a/notebooks/valley/notes.txt", "castle\n").parent


@pytest.mark.parametrize("name", GAMES)
def test_two_commands_take_a_real_game_to_a_friends_takeover(lab, porthole, name):
    game = GAMES[name]
    save = game.make_save(lab, "a")
    listed = porthole.run("a", "games").wait("game", name=name)
    assert listed["installed"] and [each["path"] for each in listed["saves"]] == [str(save)]
    luanti_settings(lab, "b")
    (lab.dir / "b/luantiserver").symlink_to("/usr/lib/minetest/minetestserver")  # Ben has it under its new name
    host, invite = porthole.host("a", "valley")
    heir = porthole.start("b", "join", invite, "--can-host", env={"PATH": f"{lab.dir}/b:/usr/bin"})
    port = local_port(heir.wait("listening"))
    assert game.play(lab, "b", port, host) == game.first
    assert "--can-host" in host.wait("notice", reason="friends_can_host")["message"]
    if name == "freeciv":  # whose own quit does not save
        host.type("quit\n")
        assert host.finish() == 0
    else:
        host.stop()
    assert heir.wait("hosting")["invite"] == invite
    assert game.play(lab, "b", port, heir) == game.carried_on


def test_what_the_game_saved_after_porthole_was_killed_is_not_lost(lab, porthole):
    game = GAMES["openttd"]
    game.make_save(lab, "a")
    host, _ = porthole.host("a", "valley", "--every", 600)
    host.wait("snapshot")
    assert game.play(lab, "a", 3979, host) == game.first
    host.kill()
    assert game.play(lab, "a", 3979, porthole.host("a", "valley")[0]) == game.carried_on


def test_a_save_that_is_open_in_a_game_gets_no_second_server(lab, porthole):
    games.minetest_server(lab, "a", GAMES["luanti"].make_save(lab, "a"), 30001)
    failed = lab.run("a", porthole.binary, "--json", "host", "valley", "--server", SERVER, status=1)
    assert "is open in a game" in failed.wait("error")["message"]


def test_a_save_that_openttd_cannot_load_is_not_replaced_by_its_new_map(lab, porthole):
    save = write(lab.dir / "a/.local/share/openttd/save/valley.sav", "from a later version")
    for _ in range(2):
        failed = porthole.run("a", "host", "valley", "--server", SERVER, status=1)
        assert "could not load" in failed.wait("error", reason="game_failed")["message"]
        assert save.read_text() == "from a later version"


def test_the_next_evening_needs_only_the_name_and_the_guest_may_come_first(lab, porthole, valley):
    write(valley / "debug.log", "noise")
    write(valley / "map.cache", "noise")
    host, invite = porthole.host("a", "valley", "--exclude", "*.cache")
    heir, port = porthole.join("b", invite, "--can-host", "--listen", 6001)
    assert "127.0.0.1:6001" in heir.wait("notice", reason="how_to_connect")["message"]
    say(lab, "b", port, "bridge")
    host.stop()
    heir.wait("hosting")
    say(lab, "b", port, "tower")
    heir.stop()
    here, there = (porthole.run(machine, "world", "list").wait("world") for machine in "ab")
    assert (here["folder"], here["invite"], there["invite"]) == (str(valley), invite, invite)
    assert set(contents(lab.dir / there["folder"])) == {"notes.txt"}

    early = porthole.start("b", "join", "Valley", "--no-can-host")
    early.wait("notice", reason="host_away")
    again = porthole.start("a", "host", "valley")
    assert again.wait("hosting")["invite"] == invite
    assert say(lab, "b", 6001) == ["castle", "bridge", "tower"]
    assert (valley / "debug.log").exists() and (valley / "map.cache").exists()


def test_a_guest_who_only_played_can_host_by_name(lab, porthole, valley):
    host, invite = porthole.host("a", "valley")
    guest = porthole.start("b", f"here you go: {invite}!")
    assert "--can-host" in guest.wait("notice", reason="could_host")["message"]
    say(lab, "b", local_port(guest.wait("listening")), "bridge")
    host.stop()
    guest.stop()
    assert not guest.events("hosting")
    assert porthole.start("b", "host", "valley").wait("hosting")["invite"] == invite
    assert say(lab, "b", 5000) == ["castle", "bridge"]


def test_a_world_that_was_only_stored_is_hosted_by_name_from_its_folder(lab, porthole):
    save = make_world(lab.dir / "a/somewhere/Hill", 1)
    stored = porthole.run("a", "world", "snapshot", save).wait("snapshot")
    porthole.host("a", "hill", 5000, "--run", NOTEBOOK)
    world = porthole.run("a", "world", "list").wait("world")
    assert (world["world"], world["folder"]) == (stored["world"], str(save))


def test_a_command_is_remembered_with_the_folder_that_it_ran_in(lab, porthole):
    write(lab.dir / "a/start.sh", NOTEBOOK)
    host, invite = porthole.host("a", 5000, "--world", make_world(lab.dir / "hills", 1), "--run", "exec sh start.sh")
    host.stop()
    again = lab.start("a", "env", "-C", "/", porthole.binary, "--json", "host", "hills")
    assert again.wait("hosting")["invite"] == invite
    assert say(lab, "a", 5000, "barn") == ["barn"]
    again.stop()


@pytest.mark.parametrize("lacks, told", [("program", "was not found"), ("recipe", "no recipe")])
def test_one_who_lacks_the_game_is_told_on_joining_and_can_still_play(lab, porthole, valley, lacks, told):
    notebook_recipe(lab, "b", "/no/such/program")
    if lacks == "recipe":
        shutil.rmtree(lab.dir / "b/.config")
    _, invite = porthole.host("a", "valley")
    guest, port = porthole.join("b", invite, "--can-host")
    assert told in guest.wait("notice", reason="cannot_host")["message"]
    assert say(lab, "b", port) == ["castle"]


def test_a_name_that_fits_nothing_or_several_says_so(lab, porthole, valley):
    other = GAMES["luanti"].make_save(lab, "a")
    several = porthole.run("a", "host", "VALLEY", status=1).wait("error", reason="ambiguous")["message"]
    assert str(valley) in several and str(other) in several
    none = porthole.run("a", "host", "hills", status=1).wait("error", reason="no_such_world")["message"]
    assert "porthole games" in none
    assert "openttd" in porthole.run("a", "host", "valley", "--game", "tetris", status=1).wait("error")["message"]
    porthole.host("a", "valley", "--game", "Notebook")


def test_papers_nether_goes_along_and_the_rest_of_its_folder_does_not(lab, porthole):
    """Java is a script here, which runs the notebook in the Nether."""
    for machine in "ab":
        java = write(lab.dir / machine / "bin/java", f"""#!/bin/sh
            while [ "$1" != --universe ]; do shift; done
            PORTHOLE_WORLD="$2/$4_nether" {NOTEBOOK}""")
        java.chmod(0o755)
        write(lab.dir / machine / ".config/porthole/games/paper.toml", f'runners = ["{java}"]\nflush = []')
        write(lab.dir / machine / "paper/paper-1.21.jar", machine)
    server = lab.dir / "a/paper"
    for name in "server.properties", "bukkit.yml", "plugins/x.jar", "hills/level.dat", "hills_nether/level.dat":
        write(server / name, "a")
    host, invite = porthole.host("a", "hills")
    heir, port = porthole.join("b", invite, "--can-host")
    say(lab, "b", port, "portal")
    host.stop()
    heir.wait("hosting")
    assert say(lab, "b", port, "fortress") == ["portal", "fortress"]
    copy = lab.dir / porthole.run("b", "world", "list").wait("world")["folder"]
    assert {name.split("/")[0] for name in contents(copy)} == {"hills", "hills_nether"}
    returned = porthole.start("a", "host", "hills")
    until(lambda: returned.events("listening"), "Ana to be a guest")
    heir.stop()
    returned.wait("hosting")
    assert (server / "hills_nether/notes.txt").read_text().split() == ["portal", "fortress"]
    assert [(server / name).read_text() for name in ("paper-1.21.jar", "plugins/x.jar", "bukkit.yml")] == ["a"] * 3
