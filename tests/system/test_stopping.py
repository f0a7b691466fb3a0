"""Stopping never costs play."""
import signal
import sys

import pytest
from lab import SERVER
from nodera import Worker
from porthole import BINARY
from process import until
from session import GAME
from worlds import NOTEBOOK, make_world, say

INVITE = "game-a3f9c2-7k4m-q9xw-2hvb"


@pytest.fixture
def save(lab, homes):
    return make_world(lab.dir / "Valley", 1)


def slow_notebook(save):
    return f"export SAVE_AFTER={save}.gate; {NOTEBOOK}"


def await_more_saving(process):
    """By then Porthole has acted on whatever it was sent before."""
    goal = process.stderr.count("saving slowly") + 3
    until(lambda: process.stderr.count("saving slowly") >= goal or not process.running, "the game to go on saving")


def finish_saving(save):
    save.with_suffix(".gate").touch()


def stored_notes(porthole):
    target = porthole.lab.dir / "restored"
    porthole.run("a", "world", "restore", "valley", target)
    return (target / "notes.txt").read_text().split() if (target / "notes.txt").exists() else []


def play(porthole, save, run, *flags):
    host, _ = porthole.host("a", GAME, "--world", save, "--run", run, *flags)
    say(porthole.lab, "a", GAME, "evening")
    return host


def play_in_daemon(porthole, save):
    daemon = Worker(porthole, "a", "--server", SERVER, env={})
    room = daemon.call("host", ports=str(GAME), folder=str(save), run=slow_notebook(save))[0]["room"]
    daemon.process.wait("hosting")
    say(porthole.lab, "a", GAME, "evening")
    return daemon, room


def test_no_number_of_hangups_and_terminations_hurries_a_game_that_is_saving(porthole, save):
    host = play(porthole, save, slow_notebook(save))
    for how in signal.SIGHUP, signal.SIGHUP, signal.SIGTERM, signal.SIGINT, signal.SIGTERM:
        host.send_signal(how)
        await_more_saving(host)
    finish_saving(save)
    assert host.finish() == 0 and stored_notes(porthole) == ["evening"]


def test_a_second_ctrl_c_kills_a_game_that_is_saving(lab, porthole, save):
    host = play(porthole, save, slow_notebook(save))
    host.send_signal(signal.SIGINT)
    await_more_saving(host)
    host.send_signal(signal.SIGINT)
    host.finish()
    assert stored_notes(porthole) == [] and not lab.spaces["a"].pids()


def test_leaving_twice_and_stopping_the_daemon_lets_the_game_save(porthole, save):
    daemon, room = play_in_daemon(porthole, save)
    for _ in range(2):
        daemon.call("leave", room=room)
        await_more_saving(daemon.process)
    daemon.process.send_signal(signal.SIGTERM)
    await_more_saving(daemon.process)
    finish_saving(save)
    assert daemon.process.finish() == 0 and stored_notes(porthole) == ["evening"]


def test_leaving_by_force_kills_the_game(porthole, save):
    daemon, room = play_in_daemon(porthole, save)
    daemon.call("leave", room=room)
    await_more_saving(daemon.process)
    daemon.call("leave", room=room, force=True)
    until(lambda: not porthole.run("a", "status").events("room"), "the room to be left")
    assert stored_notes(porthole) == []


@pytest.mark.parametrize("run", ["setsid -w {}; echo over", "setsid -f env -i PORTHOLE_PORT=$PORTHOLE_PORT "
                                 "PORTHOLE_WORLD=$PORTHOLE_WORLD {}"])
def test_a_game_that_has_detached_itself_is_stopped_and_saved(lab, porthole, save, run):
    host = play(porthole, save, run.format(NOTEBOOK.removeprefix("exec ")))
    host.stop(signal.SIGINT)
    assert not lab.spaces["a"].pids() and stored_notes(porthole) == ["evening"]
    assert not host.events("notice", reason="game_unsaved")


def test_a_game_that_something_else_has_started_is_named_as_still_running(lab, porthole, save):
    host = porthole.start("a", "host", GAME, "--server", SERVER, "--world", save, "--run", "echo asked; exec sleep 99")
    host.wait_text("(?m)^asked$")
    game = lab.start("a", "sh", "-c", NOTEBOOK, env={"PORTHOLE_PORT": GAME, "PORTHOLE_WORLD": save})
    host.wait("hosting")
    host.send_signal(signal.SIGINT)
    assert host.finish() == 1 and f"process {game.popen.pid} still serves" in host.wait("error")["message"]


@pytest.mark.parametrize("wrapper", ["{}", "sh -c '{}'; echo over"])
def test_a_game_that_dies_of_our_signal_may_not_have_saved(porthole, save, wrapper):
    host = play(porthole, save, "export SAVE_ON=SIGINT; " + wrapper.format(NOTEBOOK))
    host.send_signal(signal.SIGINT)
    message = host.wait("notice", reason="game_unsaved")["message"]
    assert "SIGTERM" in message and "may not have saved" in message and "--stop-with" in message


@pytest.mark.parametrize("name", ["INT", "sigint"])
def test_a_signal_is_known_however_it_is_typed(porthole, save, name):
    host = play(porthole, save, f"export SAVE_ON=SIGINT; {NOTEBOOK}", "--stop-with", name)
    host.stop()
    assert stored_notes(porthole) == ["evening"] and "console:" not in host.stderr


def test_a_misspelt_signal_is_refused_before_anything_starts(lab, porthole):
    flags = "--run", f"touch {lab.dir}/ran", "--stop-with", "SIGTREM"
    for command in ("host", GAME), ("join", INVITE):
        refusal = porthole.run("pc", *command, *flags, status=2)
        assert [event["event"] for event in refusal.seen] == ["error"] and "SIGTREM" in refusal.seen[0]["message"]
    assert not (lab.dir / "ran").exists()


def test_a_slow_stop_shows_progress(porthole, save):
    host = play(porthole, save, NOTEBOOK, "--stop-with", "halt")
    host.send_signal(signal.SIGINT)
    slow = host.wait("notice", reason="game_still_stopping")
    assert "python" in slow["running"] and '"halt"' in slow["message"] and "SIGTERM in 11" in slow["message"]
    host.type("stop\n")
    assert host.finish() == 0 and stored_notes(porthole) == ["evening"]


def test_a_game_that_prints_while_it_saves_outlasts_a_killed_porthole(lab, porthole, save):
    host = play(porthole, save, slow_notebook(save))
    host.kill()
    until(lambda: host.stderr.count("saving slowly") >= 3, "the game to go on saving")
    finish_saving(save)
    until(lambda: not lab.spaces["a"].pids(), "the game to end")
    assert (save / "notes.txt").read_text().split() == ["evening"]


def test_a_failed_game_is_quoted(porthole):
    failed = porthole.run("pc", "host", "--run", "seq 1000; echo 'You need to agree to the EULA'; exit 1", status=1)
    assert failed.wait("error")["message"].endswith("\n> 1000\n> You need to agree to the EULA")
    assert "\n500\n" in failed.stderr


def test_a_game_has_a_terminal_where_porthole_has_one(lab):
    """Or it would hold its lines back."""
    in_terminal = sys.executable, "-c", "import pty, sys; pty.spawn(sys.argv[1:])"
    game = "[ -t 1 ] && [ -t 2 ] && echo a terminal"
    assert "> a terminal" in lab.run("pc", *in_terminal, BINARY, "host", GAME, "--run", game).stdout


def test_a_stop_in_the_instant_of_the_games_start_is_not_lost(porthole):
    for _ in range(15):
        host = porthole.start("pc", "host", GAME, "--run", "exec sleep 600", "--dht", "off")
        host.wait("notice", reason="game_starting")
        host.stop()
