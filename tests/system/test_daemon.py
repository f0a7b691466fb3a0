"""The always-on member."""
import os
import shutil
import signal

import pytest
from lab import SERVER
from nodera import Worker
from porthole import BINARY
from process import until
from session import GAME
from worlds import NOTEBOOK, make_world, say


def test_a_daemon_keeps_the_world_and_its_room_while_nobody_hosts(lab, porthole, homes):
    lab.home("c")
    lab.home("d")
    host, invite = porthole.host("a", GAME, "--world", make_world(lab.dir / "Valley", 2), "--run", NOTEBOOK)
    assert porthole.run("b", "world", "follow", invite).events("notice", reason="no_daemon")
    daemon = Worker(porthole, "b", env={})
    daemon.process.wait("synced")
    say(lab, "a", GAME, "one")
    host.stop()
    assert porthole.run("b", "world", "log", "valley").events("version")[0]["certified"]
    daemon.process.kill()
    daemon.start()
    until(lambda: [room for room in porthole.run("b", "status").events("room") if room["server_reachable"]], "its room")
    player = porthole.start("c", "join", invite)
    player.wait("synced")
    player.wait_text("Nobody is hosting")
    assert porthole.start("d", "join", invite, "--run", NOTEBOOK).wait("hosting")["invite"] == invite
    assert say(lab, "c", player.wait("listening")["ports"][0]["port"]) == ["one"]
    porthole.run("b", "world", "forget", "valley")
    until(lambda: not porthole.run("b", "status").events("room"), "it to leave the room")


def test_there_is_one_daemon_and_ui_brings_it_back_even_after_an_upgrade(lab, porthole):
    def daemon_pid():
        return next((each["pid"] for each in porthole.run("pc", "status").events("daemon")), None)

    installed = shutil.copy(BINARY, lab.dir)
    ui = lab.start("pc", installed, "--json", "ui", "--no-browser")
    url, first = ui.wait("ready")["dashboard"], daemon_pid()
    assert porthole.run("pc", "daemon", status=1).events("error", reason="busy")
    assert porthole.run("pc", "ui", "--no-browser").wait("ready")["dashboard"] == url
    os.unlink(installed)
    shutil.copy(BINARY, installed)
    os.kill(first, signal.SIGKILL)
    until(lambda: daemon_pid() not in (None, first), "a new daemon")
    ui.stop()
    assert not daemon_pid()


def test_install_writes_a_unit_that_systemd_accepts(lab, porthole):
    """No systemd runs in the lab, so this reaches as far as the unit, and the advice that follows."""
    failed = porthole.run("pc", "daemon", "--install", status=1,
                          env={"NODERA_TRACKER_ENDPOINTS": 'a"b%c', "XDG_DATA_HOME": lab.dir / "data"})
    assert "porthole ui" in failed.wait("error")["message"]
    unit = lab.dir / "pc/.config/systemd/user/porthole.service"
    assert r'"NODERA_TRACKER_ENDPOINTS=a\x22b%%c"' in unit.read_text()
    assert f'"XDG_DATA_HOME={lab.dir}/data"' in unit.read_text()
    lab.run("pc", "systemd-analyze", "verify", "--man=no", unit)
    porthole.run("pc", "daemon", "--uninstall")
    assert not unit.exists()


def test_install_refuses_a_flag_that_the_service_would_not_get(lab, porthole):
    refusal = porthole.run("pc", "daemon", "--install", "--upload-rate", "1MiB", status=2).wait("error")
    assert "config set upload_rate" in refusal["message"] and not (lab.dir / "pc/.config/systemd").exists()


@pytest.mark.parametrize("with_world", [False, True])
def test_sharing_the_same_game_twice_is_refused_and_leaves_the_room_alone(lab, porthole, homes, with_world):
    lab.service("a", GAME)
    daemon = Worker(porthole, "a", "--server", SERVER)
    game = {"ports": str(GAME), "folder": str(make_world(lab.dir / "Valley", 1)) if with_world else ""}
    assert daemon.call("host", **game)[-1]["event"] == "done"
    invite = daemon.process.wait("hosting")["invite"]
    for operation, args in ("host", game), ("join", {"invite": invite}):
        daemon.call(operation, **args)
        assert daemon.process.wait("error")["reason"] == "busy"
    _, port = porthole.join("b", invite)
    assert lab.traffic("b", "ping", port, 0.2)
