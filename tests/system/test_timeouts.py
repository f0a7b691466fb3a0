"""The long time-outs of docs/limits.md, each tried before and after it is due, on a clock that skips."""
import signal
import time

import pytest
import rooms
from clock import Clock
from lab import SERVER
from porthole import SANITIZED
from process import until
from rooms import Member, Room
from session import GAME
from worlds import NOTEBOOK, make_world

pytestmark = pytest.mark.skipif(SANITIZED, reason="these wait for real seconds, so they run only once")
A_FEW_TICKS_S = 1.5


@pytest.fixture
def clock(lab):
    return Clock(lab.dir)


def test_a_game_that_never_opens_its_port(lab, porthole, clock):
    host = porthole.start("pc", "host", GAME, "--run", f"touch {lab.dir}/started; exec sleep infinity", env=clock.env)
    until((lab.dir / "started").exists, "the game to start")
    time.sleep(A_FEW_TICKS_S)
    clock.skip(540)
    host.wait("notice", reason="game_slow")
    time.sleep(A_FEW_TICKS_S)
    assert host.running
    clock.skip(60)
    assert "10 minutes" in host.wait("error", reason="game_failed")["message"] and host.finish() == 1


def test_a_game_that_never_stops(porthole, clock):
    run = "export SAVE_AFTER=/never PORTHOLE_WORLD=/; " + NOTEBOOK
    host = porthole.start("pc", "host", GAME, "--run", run, "--stop-with", "halt", env=clock.env)
    host.wait("hosting")
    host.send_signal(signal.SIGTERM)
    host.wait_text("console: halt")
    clock.skip(80)
    time.sleep(A_FEW_TICKS_S)
    assert "saving slowly" not in host.stderr
    clock.skip(40)
    host.wait_text("saving slowly")
    clock.skip(80)
    time.sleep(A_FEW_TICKS_S)
    assert host.running
    clock.skip(40)
    assert "killed" in host.wait("notice", reason="game_unsaved")["message"]


def test_a_snapshot_command_that_never_ends(lab, porthole, clock):
    stuck = f"[ -e {lab.dir}/started ] || {{ touch {lab.dir}/started; exec sleep infinity; }}"
    host = porthole.start("pc", "host", GAME, "--world", make_world(lab.dir / "Valley", 1), "--before-snapshot", stuck,
                          env=clock.env)
    until((lab.dir / "started").exists, "the command to start")
    time.sleep(A_FEW_TICKS_S)
    clock.skip(80)
    time.sleep(A_FEW_TICKS_S)
    assert not host.events("notice", reason="snapshot_failed")
    clock.skip(40)
    host.wait("notice", reason="snapshot_failed")
    host.stop()
    assert host.events("snapshot")


def test_a_silent_member(lab, porthole, clock):
    porthole.start("srv", "serve", env=clock.env).wait("ready")
    room = Room()
    with lab.inside("srv"):
        silent, lively = [Member((SERVER, 8080), room, create=True) for _ in range(2)]
    clock.skip(11)
    time.sleep(A_FEW_TICKS_S)
    lively.send(rooms.PING)
    assert lively.next()[0] == rooms.PONG
    clock.skip(9)
    assert lively.expect(rooms.DEPARTED)[:16] == silent.node
