"""`world use`, `handover`, `close` and `status` reach the room wherever it runs, and the daemon holds what is true."""
import signal

import pytest
from lab import SERVER
from nodera import Worker
from process import until
from session import GAME
from worlds import NOTEBOOK, contents, make_world, play, say

EITHER = pytest.mark.parametrize("where", ["terminal", "daemon"])


def start_hosting(porthole, where, save):
    """The process that hosts as Ana, and the invite."""
    if where == "terminal":
        return porthole.host("a", GAME, "--world", save, "--run", NOTEBOOK, "--every", 1, "--name", "Ana")
    daemon = Worker(porthole, "a", "--server", SERVER, "--every", 1, "--name", "Ana", env={})
    assert daemon.call("host", ports=GAME, folder=str(save), run=NOTEBOOK)[-1]["event"] == "done"
    return daemon.process, daemon.process.wait("hosting")["invite"]


def join_as_heir(porthole, invite):
    ben, port = porthole.join("b", invite, "--run", NOTEBOOK, "--world", porthole.lab.dir / "b/save", "--name", "Ben")
    ben.wait("synced")
    return ben, port


def status(porthole, machine, where=bool):
    return until(lambda: next(filter(where, porthole.run(machine, "status").events("room")), None), "a status")


def state(daemon, where=bool):
    return until(lambda: next(filter(where, daemon.call("state")[:1]), None), "the daemon's state")


@EITHER
def test_use_takes_a_running_game_back_to_a_version(lab, porthole, homes, where):
    ana, invite = start_hosting(porthole, where, make_world(lab.dir / "Valley", 1))
    ben, port = join_as_heir(porthole, invite)
    say(lab, "b", port, "house", "save")
    before_the_fire = ben.wait("synced")["label"]
    say(lab, "b", port, "fire", "save")
    ben.wait("synced")
    refusal = porthole.run("a", "world", "use", "valley", "999", status=1).wait("error", reason="no_such_version")
    assert "porthole world log" in refusal["message"]
    assert porthole.run("a", "world", "use", "valley", before_the_fire).events("used")
    ana.wait("hosting")
    assert say(lab, "b", port) == ["house"]


@EITHER
def test_handover_keeps_the_old_host_as_a_guest_and_close_ends_the_evening(lab, porthole, homes, where):
    save = make_world(lab.dir / "Valley", 1)
    ana, invite = start_hosting(porthole, where, save)
    assert "Nobody here has offered" in porthole.run("a", "world", "handover", save, status=1).wait("error")["message"]
    ben, port = join_as_heir(porthole, invite)
    told = status(porthole, "a", lambda room: room["world"]["held_by"] and room["world"]["heirs"])["message"]
    assert "Others here who hold it: Ben" in told and "Could take over: Ben" in told and " ago" in told
    assert "Ana is hosting" in porthole.run("b", "world", "close", "valley", status=1).wait("error")["message"]
    assert porthole.run("a", "world", "handover", "valley", "Cy", status=1).events("error", reason="not_found")
    say(lab, "b", port, "one")
    porthole.run("a", "world", "handover", "valley", "ben")
    ben.wait("hosting")
    assert say(lab, "a", ana.wait("listening")["ports"][0]["port"], "two") == ["one", "two"]
    porthole.run("b", "world", "close", "valley")
    assert ben.finish() == 0
    room = status(porthole, "a", lambda room: room["conditions"] and not room["members"])
    assert room["phase"] == "guest" and "! Ben has ended the evening" in room["message"]
    porthole.run("a", "world", "restore", "valley", lab.dir / "after")
    assert (lab.dir / "after/notes.txt").read_text().split() == ["one", "two"]


def test_with_nothing_running_use_works_and_the_others_say_so(lab, porthole):
    save = make_world(lab.dir / "Valley", 1)
    first, before = porthole.run("pc", "world", "snapshot", save).wait("snapshot"), contents(save)
    play(save)
    porthole.run("pc", "world", "snapshot", save)
    assert porthole.run("pc", "world", "use", "valley", first["label"]).wait("used")["number"] == 3
    porthole.run("pc", "world", "restore", "valley", lab.dir / "newest")
    assert contents(lab.dir / "newest") == before
    for verb in "handover", "close":
        assert "porthole host" in porthole.run("pc", "world", verb, "valley", status=1).wait("error")["message"]
        assert porthole.run("pc", "world", verb, status=2).events("error", reason="usage")


def test_a_warning_is_in_status_for_as_long_as_it_is_true(lab, porthole, homes):
    porthole.host("a", GAME)
    assert "! Nothing listens" in status(porthole, "a", lambda room: room["conditions"])["message"]
    lab.service("a", GAME)
    status(porthole, "a", lambda room: not room["conditions"])


def test_the_daemon_shows_and_steers_a_terminals_room_and_marks_a_frozen_one(lab, porthole, homes):
    ana, _ = start_hosting(porthole, "terminal", make_world(lab.dir / "Valley", 1))
    daemon = Worker(porthole, "a", env={})
    room, = state(daemon, lambda now: now["rooms"])["rooms"]
    assert (room["pid"], room["phase"]) == (ana.popen.pid, "serving")
    ana.send_signal(signal.SIGSTOP)
    state(daemon, lambda now: now["rooms"][0].get("stale"))
    assert porthole.run("a", "world", "use", "valley", "1", status=1).events("error", reason="timed_out")
    ana.send_signal(signal.SIGCONT)
    state(daemon, lambda now: not now["rooms"][0].get("stale"))
    say(lab, "a", GAME, "one")
    assert daemon.call("console", room=room["room"], pid=room["pid"], line="stop")[-1]["event"] == "done"
    assert ana.finish() == 0 and (lab.dir / "Valley/notes.txt").read_text() == "one\n"
    state(daemon, lambda now: not now["rooms"])


def test_rooms_and_outcomes_outlast_the_daemon_and_a_room_that_was_left_stays_closed(lab, porthole, homes):
    daemon = Worker(porthole, "a", "--server", SERVER, env={})
    daemon.call("host", ports=GAME, folder=str(make_world(lab.dir / "Valley", 1)), run=NOTEBOOK, new_code=True)
    invite = daemon.process.wait("hosting")["invite"]
    daemon.call("host", ports=GAME + 1, run="echo no such mod; exit 3")
    daemon.process.wait("error", reason="game_failed")
    for end in daemon.process.stop, lambda: daemon.process.kill():
        end()
        daemon.start()
        assert daemon.process.wait("hosting")["invite"] == invite
    now = state(daemon)
    failure, = [each for each in now["outcomes"] if each["event"] == "error"]
    assert "no such mod" in failure["message"] and len(now["rooms"]) == 1
    daemon.call("dismiss", outcome=failure["outcome"])
    daemon.call("leave", room=now["rooms"][0]["room"])
    daemon.process.stop()
    daemon.start()
    now = state(daemon)
    assert not now["rooms"] and failure["outcome"] not in [each["outcome"] for each in now["outcomes"]]


def test_settings_are_refused_by_name_or_in_force_wherever_they_were_changed(lab, porthole):
    def setting(key):
        return next(each for each in state(daemon)["settings"] if each["key"] == key)

    daemon = Worker(porthole, "pc", env={})
    assert daemon.call("settings", key="dht", value="x!!")[-1]["event"] == "error"
    for key, value in ("stun", "x!!:99999"), ("name", "  "), ("copy_limit", "8"), ("copy_limit", "0.5"):
        refusal = daemon.call("settings", key=key, value=value)[-1]
        assert refusal["event"] == "error" and refusal["message"].startswith(key)
        assert porthole.run("pc", "config", "set", key, value, status=2).events("error", reason="usage")
    daemon.call("settings", key="upload_rate", value="1MB/s")
    assert setting("upload_rate")["bytes"] == 1_000_000
    porthole.run("pc", "config", "set", "name", "Ana")
    until(lambda: setting("name")["value"] == "Ana", "the daemon to notice")
    daemon.call("settings", key="name", value="")
    daemon.call("host", ports=GAME)
    assert state(daemon)["rooms"][0]["name"] not in ("", "Ana")


def test_a_follow_shows_its_true_state_and_raising_the_copy_limit_takes_effect(lab, porthole, homes):
    _, invite = start_hosting(porthole, "terminal", make_world(lab.dir / "Valley", 2))
    porthole.run("b", "config", "set", "copy_limit", "1MiB")
    daemon = Worker(porthole, "b", env={})
    code, server = invite.split("@")
    wrong = f"{code[:-1]}{'2' if code[-1] != '2' else '3'}@{server}"
    daemon.call("follow", invite=wrong)
    assert state(daemon, lambda now: now["follows"] and now["follows"][0]["failure"])["follows"][0]["failure"][
        "reason"] == "wrong_code"
    daemon.call("follow", invite=wrong, stop=True)
    daemon.call("follow", invite=invite)
    state(daemon, lambda now: [each for room in now["rooms"] for each in room["conditions"]
                               if each.get("cause") == "over_budget"])
    daemon.call("settings", key="copy_limit", value="1GiB")
    daemon.process.wait("synced")
    state(daemon, lambda now: not now["rooms"][0]["conditions"] and now["worlds"][0]["versions"])
