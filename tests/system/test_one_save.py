"""A group has one world: which line of play goes on, and what everybody is told. Ana is on "a", and Ben on "b"."""
import fcntl
import re
import shlex
import signal
import socket
import sys
import time
from contextlib import contextmanager

import pytest
from lab import ROOT, SERVER
from porthole import BINARY
from process import until
from session import GAME
from worlds import NOTEBOOK, make_world, say


class Friends:
    def __init__(self, porthole):
        self.porthole, self.lab = porthole, porthole.lab
        self.save = make_world(self.lab.dir / "Valley", 1)
        self.invite = None

    def ana_arguments(self, run=NOTEBOOK):
        return "host", GAME, "--world", self.save, "--name", "Ana", "--server", SERVER, *["--run", run] * bool(run)

    def ana(self, *flags, run=NOTEBOOK):
        return self.porthole.start("a", *self.ana_arguments(run), *flags)

    def ben(self, *flags):
        return self.porthole.start("b", "join", self.invite, "--name", "Ben", "--run", NOTEBOOK,
                                   "--world", self.lab.dir / "b/save", *flags)

    def meet(self, ana=None):
        """Ana hosts, and Ben holds her version."""
        ana = ana or self.ana()
        self.invite = ana.wait("hosting")["invite"]
        ben = self.ben()
        ben.wait("synced")
        return ana, ben

    @contextmanager
    def in_game(self, machine):
        say(self.lab, machine, GAME)
        with self.lab.inside(machine):
            connection = socket.create_connection(("127.0.0.1", GAME))
        with connection:
            yield

    def play(self, machine, note, seconds=0):
        """Returns all that the game holds. The time in it is what is being tested, and not a wait."""
        with self.in_game(machine):
            time.sleep(seconds)
            return say(self.lab, machine, GAME, note, "save")

    def await_notes(self, machine, notes):
        """Watches the folder, since a visit would be play."""
        until(lambda: self.lab.dir.joinpath(machine, "notes.txt").exists()
              and self.lab.dir.joinpath(machine, "notes.txt").read_text().split() == notes, f"{notes} in {machine}")

    def ben_misses_an_evening(self):
        ana, ben = self.meet()
        ben.stop()
        self.play("a", "evening", 6)
        ana.stop()
        ben = self.ben("--verbose")
        ben.wait("hosting")
        return ben


@pytest.fixture
def friends(porthole, homes):
    return Friends(porthole)


def test_an_idle_copy_that_started_first_gives_way_and_the_log_says_why(friends):
    ben = friends.ben_misses_an_evening()
    assert "Ana was still there when you left" in ben.wait("notice", reason="maybe_stale")["message"]
    ana = friends.ana()
    ana.wait("hosting")
    assert friends.play("b", "later") == ["evening", "later"]
    assert ben.events("notice", reason="giving_way") and not ana.events("fork") and not ben.events("fork")
    assert re.search(r"elected for term \d+, since .*\n(.*\n)*.*serving -> stopping_game: a line with more play",
                     ben.stderr)


def test_players_are_not_interrupted_and_everyone_is_told_until_somebody_decides(porthole, friends):
    ben = friends.ben_misses_an_evening()
    with friends.in_game("b"):
        say(friends.lab, "b", GAME, "stale", "save")
        ana = friends.ana()
        fork = ana.wait("fork")
    assert ben.wait("fork")["version"] == fork["version"] and not ben.events("notice", reason="giving_way")
    assert fork["set_aside"]["players"] == ["Ana"] and fork["set_aside"]["played_s"] >= 5
    assert f"world use {fork['world'][:8]} {fork['label']}" in fork["message"]
    assert "fork" in [each["reason"] for each in porthole.run("b", "status").wait("room")["conditions"]]
    ana.stop()
    ana = friends.ana()
    assert ana.wait("fork")["version"] == fork["version"]
    porthole.run("a", "world", "use", "valley", fork["label"])
    ben.wait("notice", reason="switching")
    friends.await_notes("b/save", ["evening"])
    assert friends.play("a", "on") == ["evening", "on"]
    assert not porthole.run("a", "world", "list").wait("world")["undecided"]


def test_a_stale_save_that_is_open_in_the_game_does_not_beat_what_a_daemon_holds(lab, porthole, friends):
    ana, ben = friends.meet()
    porthole.run("a", "world", "follow", friends.invite)
    daemon = porthole.start("a", "daemon")
    ana.stop()
    friends.play("b", "monday")
    ben.stop()
    monday = ben.events("snapshot")[-1]["version"]
    daemon.wait("synced", version=monday)
    (friends.save / "notes.txt").write_text("opened\n")
    game = lab.start("a", sys.executable, ROOT / "lab/notebook.py",
                     env={"PORTHOLE_WORLD": friends.save, "PORTHOLE_PORT": GAME})
    say(lab, "a", GAME)
    ana = friends.ana(run=None)
    ana.wait("notice", reason="folder_open")
    assert ana.wait("fork")["version"] != monday and not ana.events("hosting")
    game.stop()
    ana.wait("hosting")
    assert (friends.save / "notes.txt").read_text() == "monday\n"


def test_a_rollback_that_others_have_played_past_is_a_fork_at_once_and_never_fires(porthole, friends):
    ana, ben = friends.meet()
    early = ben.events("synced")[0]["version"]
    friends.play("a", "fire")
    ana.stop()
    friends.play("b", "evening", 2)
    porthole.run("a", "world", "restore", "valley", friends.save, "--replace", "--version", early)
    ana = friends.ana()
    assert ana.wait("fork", decided=False)["yours"]
    ben.stop()
    ana.wait("hosting")
    assert say(friends.lab, "a", GAME) == ["fire", "evening"]


@pytest.mark.parametrize("answer, notes", [("1", ["evening"]), (" 2 ", ["alone"])])
def test_a_terminal_asks_about_play_with_porthole_off_before_the_folder_is_replaced(lab, friends, answer, notes):
    ana, ben = friends.meet()
    ana.stop()
    friends.play("b", "evening")
    (friends.save / "notes.txt").write_text("alone\n")
    command = shlex.join(map(str, [BINARY, *friends.ana_arguments()]))
    ana = lab.start("a", "script", "-qec", command, "/dev/null")
    ana.wait_text("Which should everyone play on")
    ben.stop()
    ana.wait_text("until somebody decides")
    assert (friends.save / "notes.txt").read_text() == "alone\n"
    ana.type(f"{answer}\n")
    ana.wait_text("You are hosting")
    assert say(lab, "a", GAME) == notes
    ana.type("stop\n")
    assert ana.finish() == 0


def test_a_guest_takes_his_house_along_and_the_log_tells_the_evening(porthole, friends):
    ana, ben = friends.meet(friends.ana("--every", 600))
    friends.play("b", "house")
    ben.stop()
    ana.kill()
    log = porthole.run("b", "world", "log", "valley")
    newest = log.wait("version")
    assert (newest["author_name"], newest["players"]) == ("Ana", ["Ben"]) and newest["played_s"] >= 1
    assert re.search(r"Ana hosted for .*; Ben played for", log.wait("sitting")["message"])
    friends.ben().wait("hosting")
    assert say(friends.lab, "b", GAME) == ["house"]


def test_by_default_play_reaches_a_friend_long_before_the_minute_is_up(friends):
    _, ben = friends.meet()
    friends.play("b", "house")
    assert ben.wait("synced", seconds=50)["number"] == 2


def test_the_games_own_stop_ends_an_heir_too_and_guests_are_told_to_reconnect(lab, porthole, friends):
    lab.home("c")
    ana, ben = friends.meet()
    cy, _ = porthole.join("c", friends.invite)
    ana.stop()
    ben.wait("hosting")
    assert "Ben is hosting now. Reconnect" in cy.wait("notice", reason="host_back")["message"]
    ben.type("stop\n")
    assert ben.finish() == 0 and ben.events("notice", reason="handed_over")


def expect_both_told(ana, ben, status):
    ana.send_signal(signal.SIGINT)
    assert ana.finish() == status
    assert ana.events("notice", reason="play_missing") and "holds the newest" not in ana.stdout
    assert "from Ana" in ben.wait("notice", reason="play_missing")["message"]


def test_a_full_store_at_the_end_is_told_to_host_and_heir(lab, friends):
    (lab.dir / "disk").mkdir()
    small_disk = 'mount -t tmpfs -o size=16m none "$PORTHOLE_HOME" && exec "$@"'
    ana, ben = friends.meet(lab.start("a", "unshare", "-m", "sh", "-c", small_disk, "sh", BINARY, "--json",
                                      *friends.ana_arguments(), env={"PORTHOLE_HOME": lab.dir / "disk"}))
    make_world(friends.save / "evening", 24)
    expect_both_told(ana, ben, 1)
    assert ana.events("error", reason="disk_full")


def test_a_folder_that_never_rests_at_the_end_is_told_to_host_and_heir(lab, friends):
    ana, ben = friends.meet(friends.ana(run=None))
    log = friends.save / "debug.log"
    log.write_bytes(bytes(30 << 20))
    lab.start("a", sys.executable, "-c", f"import os, time\nlog = os.open('{log}', os.O_WRONLY)\n"
              "while True: os.pwrite(log, os.urandom(8), 0); time.sleep(0.002)")
    until(lambda: log.open("rb").read(8) != bytes(8), "the writer")
    expect_both_told(ana, ben, 1)


def test_a_game_that_is_still_open_at_the_end_is_told_to_host_and_heir(friends):
    ana, ben = friends.meet(friends.ana(run=None))
    with (friends.save / "session.lock").open("w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        expect_both_told(ana, ben, 0)


def test_an_heir_hears_at_joining_that_its_command_cannot_run(porthole, friends):
    invite = friends.ana().wait("hosting")["invite"]
    run = porthole.run("b", "join", invite, "--run", "no-such-game --port $PORTHOLE_PORT", status=1)
    assert "no-such-game" in run.wait("error", reason="game_failed")["message"]
