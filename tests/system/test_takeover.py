"""The world outlives its host."""
import os
import signal
import socket
import time

import games
import pytest
from lab import SERVER
from porthole import BINARY
from process import until
from session import GAME
from worlds import NOTEBOOK, make_world, say


class Table:
    """Machine "a" hosts the notebook, "b" offers to take over, and "c" only plays."""

    def __init__(self, porthole, server=SERVER, run=NOTEBOOK):
        self.porthole, self.lab, self.server = porthole, porthole.lab, server
        self.save = make_world(self.lab.dir / "Valley", 2)
        self.a, self.invite = self.host()
        self.b, _ = porthole.join("b", self.invite, "--run", run, "--world", self.lab.dir / "b/save", "--every", 1,
                                  "--name", "Bea")
        self.c, self.port = porthole.join("c", self.invite, "--name", "Cy")
        for guest in self.b, self.c:
            guest.wait("synced")

    def arguments(self):
        return GAME, "--world", self.save, "--run", NOTEBOOK, "--every", 1, *["--server",
                                                                              self.server] * bool(self.server)

    def host(self, *flags):
        return self.porthole.host("a", *self.arguments(), *flags, server=None)

    def say(self, *lines):
        return say(self.lab, "c", self.port, *lines)

    def save_for_all(self, *lines):
        self.b.skip_events()
        self.say(*lines, "save")
        self.b.wait("synced")

    def kill_host(self):
        for pid in self.lab.spaces["a"].pids():
            os.kill(pid, signal.SIGKILL)

    def notes_in(self, machine, version):
        target = self.lab.dir / version
        self.porthole.run(machine, "world", "restore", "valley", target, "--version", version)
        return (target / "notes.txt").read_text().split()


@pytest.fixture
def table(lab, porthole, homes):
    lab.home("c")
    return Table(porthole)


def test_the_host_quits_and_nothing_is_lost_and_it_comes_back_as_a_guest(lab, porthole, table):
    table.say("unsaved")
    table.a.stop(signal.SIGINT)
    assert table.a.events("notice", reason="handed_over") and not lab.spaces["a"].pids()
    assert table.b.wait("hosting")["invite"] == table.invite
    assert table.say("later") == ["unsaved", "later"] and len(table.c.events("listening")) == 1
    back = porthole.start("a", "host", *table.arguments())
    back.wait("listening")
    assert say(lab, "a", GAME, "again") == ["unsaved", "later", "again"]
    table.b.stop()
    back.wait("hosting")
    assert table.say() == ["unsaved", "later", "again"] and not back.events("fork")


def test_the_host_is_killed_and_its_unsaved_work_is_set_aside_when_it_returns(porthole, table):
    table.save_for_all("saved")
    table.a.send_signal(signal.SIGSTOP)
    table.kill_host()
    (table.save / "notes.txt").write_text("saved\nnever-snapshotted\n")
    assert table.say("friend", "save") == ["saved", "friend"]
    table.b.wait("snapshot")
    with table.lab.inside("c"), socket.create_connection(("127.0.0.1", table.port)):  # or either may have more play
        until(lambda: porthole.run("b", "status").wait("room")["players"], "the host to see the player")
        back = porthole.start("a", "host", *table.arguments())
        fork = back.wait("fork")["version"]
    assert table.c.wait("fork")["version"] == fork and table.notes_in("c", fork) == ["saved", "never-snapshotted"]
    table.b.stop()
    back.wait("hosting")
    assert table.say() == ["saved", "friend"]


def test_a_host_that_stands_in_its_save_folder_can_catch_up_and_run_its_script(lab, porthole, homes):
    save = make_world(lab.dir / "Valley", 2)
    (save / "start.sh").write_text(f"#!/bin/sh\n{NOTEBOOK}\n")
    (save / "start.sh").chmod(0o750)

    def host():
        return lab.start("a", "env", "-C", save, BINARY, "--json", "host", GAME, "--server", SERVER, "--world", ".",
                         "--run", "./start.sh")

    first = host()
    friend, _ = porthole.join("b", first.wait("hosting")["invite"], "--run", NOTEBOOK)
    first.stop()
    friend.wait("hosting")
    say(lab, "b", GAME, "meanwhile")
    back = host()
    back.wait("listening")
    friend.stop()
    back.wait("hosting")
    assert say(lab, "a", GAME) == ["meanwhile"] and (save / "start.sh").stat().st_mode & 0o777 == 0o750
    back.stop()


def test_either_line_of_a_fork_can_be_played_on(porthole, table):
    table.save_for_all("early")
    early = table.b.events("synced")[-1]["version"]
    table.save_for_all("griefed")
    table.b.stop()
    table.a.stop()
    porthole.run("a", "world", "restore", "valley", table.save, "--replace", "--version", early)
    table.host()
    assert table.say() == ["early"]
    assert table.notes_in("c", table.c.wait("fork")["version"]) == ["early", "griefed"]


def test_a_game_outlives_no_killed_porthole(lab, table):
    table.say("unsaved")
    table.a.send_signal(signal.SIGKILL)
    until(lambda: not lab.spaces["a"].pids(), "the game to end")
    assert (table.save / "notes.txt").read_text() == "unsaved\n"


def test_the_terminal_is_the_games_console_and_its_end_hands_over(table):
    table.say("note")
    table.a.type("hello\nstop\n")
    assert table.a.finish() == 0 and "console: hello" in table.a.stderr
    assert table.say() == ["note"]


def test_if_the_game_fails_to_start_the_next_in_line_tries(lab, porthole, homes):
    lab.home("c")
    lab.home("d")
    table = Table(porthole, run="exit 3")
    table.a.stop()
    assert "status 3" in table.b.wait("notice", reason="cannot_host")["message"]
    porthole.start("d", "join", table.invite, "--run", NOTEBOOK).wait("hosting")
    assert say(lab, "b", GAME, "served") == ["served"]
    assert porthole.run("pc", "host", "--run", "exit 3", status=1).events("error", reason="game_failed")


def test_a_long_silence_deposes_the_host_and_the_line_with_more_play_goes_on(homes, table):
    table.save_for_all("one")
    homes[0].cut()
    start = time.monotonic()
    say(table.lab, "a", GAME, "alone", "save")
    assert table.b.wait("hosting")["at"] - start > 18
    table.say("together", "save")
    with table.lab.inside("c"), socket.create_connection(("127.0.0.1", table.port)):
        table.b.wait("snapshot")
        time.sleep(3)  # of play
        homes[0].mend()
        table.a.wait("notice", reason="stepping_down")
    assert say(table.lab, "a", table.a.wait("listening")["ports"][0]["port"]) == ["one", "together"]
    assert table.notes_in("c", table.c.wait("fork")["version"]) == ["one", "alone"]


def test_a_hand_over_that_is_cut_rolls_nothing_back(homes, table):
    table.b.stop()
    table.say("last")
    homes[0].cut()
    table.a.send_signal(signal.SIGINT)
    table.a.wait("notice", reason="handing_over")
    table.a.stop(signal.SIGINT)
    assert table.a.events("notice", reason="no_copy")
    homes[0].mend()
    table.host()
    assert table.say() == ["last"]


def test_the_host_dies_while_handing_over(lab, porthole, table):
    table.save_for_all("kept")
    table.b.stop()
    table.a.stop()
    host, _ = table.host("--upload-rate", "100KiB", "--every", 600)
    standby, _ = porthole.join("b", table.invite, "--run", NOTEBOOK)
    make_world(table.save / "more", 8)
    host.send_signal(signal.SIGINT)
    host.wait("notice", reason="handing_over")
    table.kill_host()
    standby.wait("hosting")
    assert table.say() == ["kept"]


@pytest.mark.parametrize("ending", ["quit", "kill"])
def test_with_no_server_the_members_carry_on_and_a_newcomer_finds_them(lab, porthole, ending):
    home = lab.home("a")
    for name in "bcd":
        lab.neighbour(name, home)
    table = Table(porthole, server=None)
    table.save_for_all("one")
    table.a.stop() if ending == "quit" else table.kill_host()
    assert table.say() == ["one"]
    invite = table.b.wait("hosting")["invite"]
    assert invite == table.invite
    newcomer, port = porthole.join("d", invite)
    newcomer.wait("peer", name="Cy")
    assert say(lab, "d", port) == ["one"]
    porthole.start("a", "host", *table.arguments()).wait("notice", reason="joining")


def test_a_room_with_no_world_has_no_takeover(lab, porthole, homes):
    host, invite = porthole.host("a", GAME)
    guest, _ = porthole.join("b", invite, "--run", f"touch {lab.dir}/ran")
    host.stop()
    guest.wait("notice", reason="host_away")
    assert not guest.events("hosting") and not (lab.dir / "ran").exists()


def test_a_folder_that_holds_something_else_is_refused_at_once(lab, porthole, table):
    other = make_world(lab.dir / "other", 1)
    run = porthole.run("c", "join", table.invite, "--run", NOTEBOOK, "--world", other, status=1)
    assert run.events("error", reason="not_empty")


def test_grants_say_who_may_host_and_who_is_banned(lab, porthole, table):
    def role(machine, name):
        return porthole.run(machine, "world", "people", "valley").wait("person", name=name)["role"]

    assert porthole.run("b", "world", "revoke", "valley", "Cy", status=1).events("error", reason="refused")
    porthole.run("a", "world", "revoke", "valley", "bea")
    until(lambda: role("c", "Bea") == "play", "the grant to spread")
    table.a.stop()
    table.c.wait("notice", reason="host_away")
    assert not table.b.events("hosting")
    host, _ = table.host()
    porthole.run("a", "world", "revoke", "valley", "bea", "play")
    assert table.b.finish() == 1 and table.b.events("error", reason="refused")
    assert porthole.run("b", "join", table.invite, status=1).events("error", reason="refused")
    porthole.run("a", "world", "grant", "valley", "Bea")
    until(lambda: role("c", "Bea") == "host", "the grant to spread")
    guest, _ = porthole.join("b", table.invite, "--run", NOTEBOOK)
    host.stop()
    guest.wait("hosting")


def test_a_new_code_shuts_out_the_old_and_keeps_the_history(porthole, table):
    table.save_for_all("one")
    table.b.stop()
    table.a.stop()
    host, invite = table.host("--new-code")
    guest, port = porthole.join("b", invite)
    assert invite != table.invite and say(table.lab, "b", port, "save") == ["one"]
    assert [event["name"] for event in host.events("peer")] == ["root"] and not guest.events("fork")
    assert len(porthole.run("a", "world", "log", "valley").events("version")) >= 2


def test_minetest_goes_on_at_a_guest_after_the_host_is_killed(lab, porthole, homes):
    lab.home("c")
    save = games.minetest_world(lab.dir / "Valley")
    host, invite = porthole.host("a", f"{games.MINETEST_PORT}/udp", "--world", save, "--every", 1,
                                 "--run", games.minetest_command(lab, "a"))
    heir, _ = porthole.join("b", invite, "--run", games.minetest_command(lab, "b"))
    _, port = porthole.join("c", invite)
    client = games.minetest_client(lab, "c", port)
    host.wait_text("VISIT joins=1 found=air")
    time.sleep(7)  # the server writes its map every 5.3 s
    heir.skip_events()
    (save / "mark").touch()
    heir.wait("synced")
    for pid in lab.spaces["a"].pids():
        os.kill(pid, signal.SIGKILL)
    heir.wait("hosting")
    client.kill()
    games.minetest_client(lab, "c", port)
    heir.wait_text("VISIT joins=. found=basenodes:cobble")


@pytest.mark.parametrize("how", ["quit", "kill"])
def test_openttd_goes_on_at_a_guest(lab, porthole, homes, how):
    lab.home("c")
    host, invite = porthole.host("a", games.OPENTTD_PORT, "--world", games.openttd_world(lab.dir / "Valley"),
                                 "--every", 600 if how == "quit" else 1, *games.OPENTTD_RECIPE)
    heir, _ = porthole.join("b", invite, *games.OPENTTD_RECIPE)
    _, port = porthole.join("c", invite)
    heir.wait("synced")
    games.openttd_client(lab, "c", port)
    host.wait_text(r"alice has started a new company \(#1\)")
    if how == "quit":
        host.stop()
    else:
        host.skip_events()
        host.wait("snapshot")  # this one may have begun before the company
        heir.wait("synced", version=host.wait("snapshot")["version"])
        for pid in lab.spaces["a"].pids():
            os.kill(pid, signal.SIGKILL)
    heir.wait("hosting")
    games.openttd_client(lab, "c", port, "bob")
    heir.wait_text(r"bob has started a new company \(#2\)")
