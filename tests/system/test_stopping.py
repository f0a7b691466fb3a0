"""Stopping never costs play."""
import signal

import pytest
from lab import SERVER
from nodera import Worker
from process import until
from session import GAME
from worlds import NOTEBOOK, make_world, say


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
